/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_DMA_H
#define SRIO_DMA_H

#include <linux/dmaengine.h>

/* Makes a zeroed device a private slave provider for dev, with no channels yet. */
void srio_dma_device_init(struct dma_device *device, struct device *dev);
void srio_dma_descriptor_init(struct dma_async_tx_descriptor *tx, struct dma_chan *chan);

/* Whether the pages of a mapped entry are the bytes that its device would reach. */
bool srio_sg_has_pages(struct scatterlist *sg);

/* Copies to or from those pages in the place of dev, and returns whether that succeeded. */
bool srio_sg_copy(struct device *dev, struct scatterlist *sg, size_t skip, void *buffer,
		  size_t size, bool to_buffer);

/* Keeps the kernel from ever reusing the memory of a list, or returns false if it cannot. */
bool srio_sg_leak(struct device *dev, struct scatterlist *list, bool is_own);

#endif
