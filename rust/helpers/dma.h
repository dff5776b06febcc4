/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_DMA_H
#define SRIO_DMA_H

#include <linux/dmaengine.h>

/* Makes a zeroed device a private slave provider for dev, with no channels yet. */
void srio_dma_device_init(struct dma_device *device, struct device *dev);
void srio_dma_descriptor_init(struct dma_async_tx_descriptor *tx, struct dma_chan *chan);

/* Whether the CPU may use the pages of a mapped entry in the place of dev. */
bool srio_sg_is_direct(struct device *dev, struct scatterlist *sg);

/* Keeps the pages of an entry from ever being reused, as far as they are counted. */
void srio_sg_leak(struct scatterlist *sg);

#endif
