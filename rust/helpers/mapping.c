// SPDX-License-Identifier: GPL-2.0

#include <linux/highmem.h>

#include "mapping.h"

void srio_vma_init_io(struct vm_area_struct *vma, const struct vm_operations_struct *ops,
		      void *data)
{
	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	vma->vm_private_data = data;
	vma->vm_ops = ops;
}

vm_fault_t srio_vmf_insert_io(struct vm_area_struct *vma, unsigned long address, phys_addr_t page)
{
	return vmf_insert_pfn(vma, address, PHYS_PFN(page));
}

bool srio_page_is_reserved(struct page *page)
{
	return folio_test_reserved(page_folio(page));
}

void srio_page_copy(struct page *to, struct page *from)
{
	copy_highpage(to, from);
}
