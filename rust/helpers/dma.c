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

bool srio_sg_is_direct(struct device *dev, struct scatterlist *sg)
{
	return sg_page(sg) && sg->length == sg_dma_len(sg) &&
	       !dma_need_sync(dev, sg_dma_address(sg));
}

void srio_sg_leak(struct scatterlist *sg)
{
	struct sg_page_iter pages;

	if (!sg_page(sg))
		return;
	for_each_sg_page(sg, &pages, 1, 0)
		folio_try_get(page_folio(sg_page_iter_page(&pages)));
}
