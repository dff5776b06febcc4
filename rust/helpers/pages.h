/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_PAGES_H
#define SRIO_PAGES_H

#include <linux/dma-mapping.h>
#include <linux/mm.h>

/* Zeroed pages for free_pages_exact(), charged to the caller. */
void *srio_pages_alloc(size_t size);
int srio_pages_insert(struct vm_area_struct *area, unsigned long address, void *start, size_t size);
bool srio_pages_from_user(void *to, const void __user *from, size_t size);
bool srio_pages_to_user(void __user *to, const void *from, size_t size);

/* Fails unless dev and the CPU then see the same bytes with no further call. */
int srio_pages_lend(struct device *dev, void *start, size_t size, dma_addr_t *address);
void srio_pages_take_back(struct device *dev, dma_addr_t address, size_t size);

#endif
