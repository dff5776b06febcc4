// SPDX-License-Identifier: GPL-2.0
/* The sample's client: what the kernel would do to its port, at the moments that a check chooses. */

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/dmaengine.h>
#include <linux/irq.h>
#include <linux/irqdesc.h>
#include <linux/rio.h>
#include <linux/rio_drv.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "client.h"

static struct rio_mport *port(void)
{
	struct device *dev = class_find_device(&rio_mport_class, NULL, NULL, device_match_any);

	/* The caller keeps it registered. */
	put_device(dev);
	return to_rio_mport(dev);
}

int client_open_mailbox(bool inbound)
{
	return inbound ? rio_request_inb_mbox(port(), NULL, 1, 8, NULL) :
			 rio_request_outb_mbox(port(), NULL, 1, 8, NULL);
}

int client_send_doorbell(void)
{
	return rio_mport_send_doorbell(port(), 1, 0);
}

int client_claim_doorbells(void)
{
	return rio_request_inb_dbell(port(), NULL, 0x2000, 0x2000, NULL);
}

int client_map_outbound(u32 size)
{
	dma_addr_t local;

	return rio_map_outb_region(port(), 1, 0, size, 0, &local);
}

static DECLARE_COMPLETION(port_write_begun);
static DECLARE_COMPLETION(port_write_ended);

static int linger(struct rio_mport *mport, void *context, union rio_pw_msg *report, int step)
{
	complete(&port_write_begun);
	msleep(1000);
	complete(&port_write_ended);
	return 0;
}

int client_linger_over_port_writes(bool on)
{
	return on ? rio_add_mport_pw_handler(port(), NULL, linger) :
		    rio_del_mport_pw_handler(port(), NULL, linger);
}

bool client_await_port_write(void)
{
	return wait_for_completion_timeout(&port_write_begun, 10 * HZ);
}

bool client_port_write_has_ended(void)
{
	return completion_done(&port_write_ended);
}

static struct dma_chan *channel;
static struct scatterlist memory[2];
static dma_cookie_t cookies[2];
static unsigned int callbacks;

static void note_callback(void *number)
{
	callbacks = callbacks * 10 + (uintptr_t)number;
}

bool client_start_two_reads(void)
{
	channel = rio_request_mport_dma(port());
	if (!channel)
		return false;
	for (uintptr_t n = 0; n < 2; n++) {
		struct rio_dma_data read = { .sg = &memory[n], .sg_len = 1 };
		struct dma_async_tx_descriptor *tx;

		sg_init_one(read.sg, kmalloc(SZ_256, GFP_KERNEL | __GFP_NOFAIL), SZ_256);
		if (!dma_map_sg(channel->device->dev, read.sg, 1, DMA_FROM_DEVICE))
			return false;
		tx = rio_dma_prep_xfer(channel, 1, &read, DMA_DEV_TO_MEM, DMA_PREP_INTERRUPT);
		if (IS_ERR_OR_NULL(tx))
			return false;
		tx->callback = note_callback;
		tx->callback_param = (void *)(n + 1);
		cookies[n] = dmaengine_submit(tx);
	}
	dma_async_issue_pending(channel);
	return true;
}

bool client_read_is_pending(unsigned int n)
{
	return dma_async_is_tx_complete(channel, cookies[n % 2], NULL, NULL) == DMA_IN_PROGRESS;
}

/* A digit for each callback so far, in their order: 1 for the first read, and 2 for the second. */
unsigned int client_callbacks(void)
{
	return callbacks;
}

void client_end_reads(void)
{
	struct device *dev = channel->device->dev;

	rio_release_dma(channel);
	for (int n = 0; n < 2; n++) {
		dma_unmap_sg(dev, &memory[n], 1, DMA_FROM_DEVICE);
		kfree(sg_virt(&memory[n]));
	}
}

/* Returns how many of the line's interrupts nobody has owned up to. */
unsigned int client_raise(unsigned int irq)
{
	generic_handle_irq_safe(irq);
	return irq_data_to_desc(irq_get_irq_data(irq))->irqs_unhandled;
}
