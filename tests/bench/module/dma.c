// SPDX-License-Identifier: GPL-2.0
/* Transfers through dmaengine, between the first peer and pages of which no two are adjacent. */

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "bench.h"

#define LARGEST		SZ_16M
#define MOST_AT_ONCE	8

static struct dma_chan *channel;
static u8 *memory;
static u64 issued_at;
static unsigned int expected, succeeded, called;
static DECLARE_COMPLETION(finished);

static int open_channel(void)
{
	channel = channel ?: rio_request_mport_dma(bench_port);
	if (!channel)
		return -ENODEV;
	memory = memory ?: vzalloc(2 * LARGEST);
	return memory ? 0 : -ENOMEM;
}

static int map_pages(struct sg_table *table, unsigned int size)
{
	struct scatterlist *entry;
	int err, i;

	err = sg_alloc_table(table, DIV_ROUND_UP(size, PAGE_SIZE), GFP_KERNEL);
	if (err)
		return err;
	for_each_sgtable_sg(table, entry, i)
		sg_set_page(entry, vmalloc_to_page(memory + 2 * i * PAGE_SIZE),
			    min(size - i * PAGE_SIZE, PAGE_SIZE), 0);

	err = dma_map_sgtable(channel->device->dev, table, DMA_BIDIRECTIONAL, 0);
	if (err)
		sg_free_table(table);
	return err;
}

static void on_end(void *turn, const struct dmaengine_result *result)
{
	if (result->result == DMA_TRANS_NOERROR && (unsigned long)turn == called)
		succeeded++;
	if (++called != expected)
		return;
	bench_reading.result = ktime_get_ns() - issued_at;
	meter_stop();
	complete(&finished);
}

/*
 * Makes @count transfers, each issued while the one before is running, and measures from the first
 * preparation to the last callback. The result is the time from the last issue to that callback.
 */
static int transfer(unsigned int size, unsigned int count, enum dma_transfer_direction direction,
		    enum rio_write_type type, unsigned long flags)
{
	struct rio_dma_data data = { .wr_type = type };
	struct dma_async_tx_descriptor *tx;
	struct sg_table table;
	int err;

	if (!size || size > LARGEST || !count || count > MOST_AT_ONCE)
		return -EINVAL;
	err = open_channel() ?: map_pages(&table, size);
	if (err)
		return err;
	data.sg = table.sgl;
	data.sg_len = table.nents;
	expected = count;
	succeeded = 0;
	called = 0;
	reinit_completion(&finished);

	meter_start();
	for (unsigned long turn = 0; turn < count; turn++) {
		if (turn)
			fsleep(20);
		tx = rio_dma_prep_xfer(channel, bench_peers[0]->destid, &data, direction, flags);
		if (IS_ERR_OR_NULL(tx))
			break;
		tx->callback_result = on_end;
		tx->callback_param = (void *)turn;
		dmaengine_submit(tx);
		issued_at = ktime_get_ns();
		dma_async_issue_pending(channel);
	}
	wait_for_completion_timeout(&finished, HZ);

	dmaengine_terminate_sync(channel);
	dma_unmap_sgtable(channel->device->dev, &table, DMA_BIDIRECTIONAL, 0);
	sg_free_table(&table);
	return succeeded == count && called == count ? 0 : -EIO;
}

int bench_dma_read(unsigned int size, unsigned int unused)
{
	return transfer(size, 1, DMA_DEV_TO_MEM, RDW_DEFAULT, DMA_PREP_INTERRUPT);
}

int bench_dma_write(unsigned int size, unsigned int unacknowledged)
{
	return transfer(size, 1, DMA_MEM_TO_DEV,
			unacknowledged ? RDW_ALL_NWRITE : RDW_DEFAULT, DMA_PREP_INTERRUPT);
}

int bench_dma_chain(unsigned int count, unsigned int interrupt_each)
{
	return transfer(SZ_256K, count, DMA_MEM_TO_DEV, RDW_LAST_NWRITE_R,
			interrupt_each ? DMA_PREP_INTERRUPT : 0);
}
