// SPDX-License-Identifier: GPL-2.0
/* Macros and inline functions for the pages that a program shares with a device. */

#include <linux/uaccess.h>

#include "pages.h"

void *srio_pages_alloc(size_t size)
{
	/* A program that asks for too much gets an error, and no other is killed for it. */
	gfp_t flags = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;

	return alloc_pages_exact(size, flags);
}

int srio_pages_insert(struct vm_area_struct *area, unsigned long address, void *start, size_t size)
{
	int error = 0;

	for (size_t done = 0; done < size && !error; done += PAGE_SIZE)
		error = vm_insert_page(area, address + done, virt_to_page(start + done));
	return error;
}

bool srio_pages_from_user(void *to, const void __user *from, size_t size)
{
	return !copy_from_user(to, from, size);
}

bool srio_pages_to_user(void __user *to, const void *from, size_t size)
{
	return !copy_to_user(to, from, size);
}

int srio_pages_lend(struct device *dev, void *start, size_t size, dma_addr_t *address)
{
	*address = dma_map_single(dev, start, size, DMA_BIDIRECTIONAL);
	if (dma_mapping_error(dev, *address))
		return -ENOMEM;
	if (!dma_need_sync(dev, *address) && IS_ALIGNED(*address, size))
		return 0;

	srio_pages_take_back(dev, *address, size);
	return -EOPNOTSUPP;
}

void srio_pages_take_back(struct device *dev, dma_addr_t address, size_t size)
{
	dma_unmap_single(dev, address, size, DMA_BIDIRECTIONAL);
}
