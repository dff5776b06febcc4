/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_MAPPING_H
#define SRIO_MAPPING_H

#include <linux/mm.h>

/* Makes a new area one of uncached, guarded I/O memory, which ops->fault() fills. */
void srio_vma_init_io(struct vm_area_struct *vma, const struct vm_operations_struct *ops,
		      void *data);

/* Answers a fault in such an area with the page at that physical address. */
vm_fault_t srio_vmf_insert_io(struct vm_area_struct *vma, unsigned long address, phys_addr_t page);

/* Whether the page may be part of the kernel's image, as the zero page and the vDSO are. */
bool srio_page_is_reserved(struct page *page);
void srio_page_copy(struct page *to, struct page *from);

#endif
