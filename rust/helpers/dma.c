// SPDX-License-Identifier: GPL-2.0
/* Macros and inline functions of dmaengine and of the DMA API. */

#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/scatterlist.h>

#include "dma.h"

void srio_dma_device_init(struct dma_device *device, struct device *dev)
{
	device->dev = dev;
	INIT_LIST_HEAD(&device->channels);
	dma_cap_set(DMA_SLAVE, device->cap_mask);
	dma_cap_set(DMA_PRIVATE, device->cap_mask);
	dma_set_max_seg_size(dev, UINT_MAX);
}

void srio_dma_descriptor_init(struct dma_async_tx_descriptor *tx, struct dma_chan *chan)
{
	if (IS_ENABLED(CONFIG_RAPIDIO_DMA_ENGINE))
		dma_async_tx_descriptor_init(tx, chan);
}

bool srio_sg_has_pages(struct scatterlist *sg)
{
	return sg_page(sg) && sg->length == sg_dma_len(sg);
}

bool srio_sg_copy(struct device *dev, struct scatterlist *sg, size_t skip, void *buffer,
		  size_t size, bool to_buffer)
{
	if (!srio_sg_has_pages(sg) || sg_copy_buffer(sg, 1, buffer, size, skip, to_buffer) != size)
		return false;
	/* Unmapping will discard the cache, or copy a bounce buffer over the pages. */
	if (!to_buffer && dma_need_sync(dev, sg_dma_address(sg)))
		dma_sync_single_for_device(dev, sg_dma_address(sg) + skip, size, DMA_TO_DEVICE);
	return true;
}

/* Only a user's pages or our own will do: another owner may reuse memory without freeing it. */
bool srio_sg_leak(struct device *dev, struct scatterlist *list, bool is_own)
{
	struct sg_page_iter pages;

	for (struct scatterlist *sg = list; sg; sg = sg_next(sg))
		if (!srio_sg_has_pages(sg) || dma_need_sync(dev, sg_dma_address(sg)))
			return false;
	for_each_sg_page(list, &pages, sg_nents(list), 0)
		if (!is_own && !folio_maybe_dma_pinned(page_folio(sg_page_iter_page(&pages))))
			return false;
	for_each_sg_page(list, &pages, sg_nents(list), 0)
		get_page(sg_page_iter_page(&pages));
	return true;
}
