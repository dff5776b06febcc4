// SPDX-License-Identifier: GPL-2.0
/* The instruments: the emulator's instruction counter and profiler, and a watch on interrupts. */

#include <linux/hrtimer.h>
#include <linux/io.h>
#include <linux/kernel_stat.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>

#include "bench.h"

/* sim/qemu/device/meter.c describes these. */
#define METER_BASE	0xf0001000

struct meter {
	u32 instructions;
	u32 sample_period;
	u32 next_sample;
	u32 sample_hits;
};

static unsigned int sample_period;
module_param(sample_period, uint, 0444);
MODULE_PARM_DESC(sample_period, "Instructions between the profiler's samples, or 0 for none");

static struct meter __iomem *meter;
static struct reading at_start;
/* What measuring nothing costs. */
static u32 overhead;

static u32 interrupts_taken(void)
{
	return kstat_cpu_irqs_sum(0) + per_cpu(irq_stat, 0).timer_irqs_event;
}

noinline void meter_start(void)
{
	at_start.interrupts = interrupts_taken();
	at_start.ns = ktime_get_ns();
	__raw_writel(sample_period, &meter->sample_period);
	at_start.instructions = __raw_readl(&meter->instructions);
}

noinline void meter_stop(void)
{
	u32 instructions = __raw_readl(&meter->instructions);

	__raw_writel(0, &meter->sample_period);
	bench_reading.ns = ktime_get_ns() - at_start.ns;
	bench_reading.instructions = instructions - at_start.instructions - overhead;
	bench_reading.interrupts = interrupts_taken() - at_start.interrupts;
}

static struct hrtimer watch;
static u64 watch_period, last_tick, longest_gap;

static enum hrtimer_restart on_tick(struct hrtimer *timer)
{
	u64 now = ktime_get_ns();

	longest_gap = max(longest_gap, now - last_tick);
	last_tick = now;
	hrtimer_set_expires(timer, now + watch_period);
	return HRTIMER_RESTART;
}

/*
 * Gives the longest time between two ticks of a timer since the last call, and sets the timer's
 * period; 0 stops it. Interrupts were never off for longer than that time.
 */
int bench_watch_interrupts(unsigned int period_ns, unsigned int unused)
{
	hrtimer_cancel(&watch);
	bench_reading.result = longest_gap;
	longest_gap = 0;
	watch_period = period_ns;
	last_tick = ktime_get_ns();
	if (period_ns)
		hrtimer_start(&watch, period_ns, HRTIMER_MODE_REL_HARD);
	return 0;
}

static int profile_show(struct seq_file *file, void *unused)
{
	unsigned long address;

	while ((address = __raw_readl(&meter->next_sample)))
		seq_printf(file, "%u %ps\n", __raw_readl(&meter->sample_hits), (void *)address);
	return 0;
}

/* A sample can be taken only once, so the first buffer must hold them all. */
static int profile_open(struct inode *inode, struct file *file)
{
	return single_open_size(file, profile_show, NULL, SZ_8M);
}

static const struct file_operations profile_fops = {
	.owner = THIS_MODULE,
	.open = profile_open,
	.read = seq_read,
	.release = single_release,
};

int meter_init(struct dentry *folder)
{
	meter = ioremap(METER_BASE, sizeof(*meter));
	if (!meter)
		return -ENOMEM;

	hrtimer_setup(&watch, on_tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	debugfs_create_file("profile", 0400, folder, NULL, &profile_fops);

	guard(irqsave)();
	meter_start();
	meter_stop();
	overhead = bench_reading.instructions;
	return 0;
}
