/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RIO_BENCH_H
#define RIO_BENCH_H

#include <linux/debugfs.h>
#include <linux/rio.h>
#include <linux/rio_drv.h>

/* How long a command waits without seeing any progress. */
#define PATIENCE	msecs_to_jiffies(40)

/**
 * struct reading - the reply to a command
 * @instructions: executed between meter_start() and meter_stop()
 * @interrupts: taken meanwhile, from devices and from the timer
 * @ns: virtual time that passed meanwhile
 * @result: what the command itself counted
 */
struct reading {
	u32 instructions;
	u32 interrupts;
	u64 ns;
	u64 result;
};

extern struct reading bench_reading;
extern struct rio_mport *bench_port;
extern struct rio_dev *bench_peers[];
extern unsigned int bench_peer_count;

int meter_init(struct dentry *folder);
void meter_start(void);
void meter_stop(void);

/* Commands. Each takes two numbers, which are 0 if left out. */
int bench_watch_interrupts(unsigned int period_ns, unsigned int unused);

int bench_open_outbox(unsigned int unused, unsigned int unused2);
int bench_open_inbox(unsigned int unused, unsigned int unused2);
int bench_use_peers(unsigned int count, unsigned int unused);
int bench_send(unsigned int length, unsigned int unused);
int bench_send_stream(unsigned int length, unsigned int count);
int bench_fetch(unsigned int unused, unsigned int unused2);
int bench_receive_stream(unsigned int count, unsigned int unused);
int bench_count_messages(unsigned int unused, unsigned int unused2);
int bench_round_trip(unsigned int length, unsigned int unused);

int bench_read(unsigned int peer, unsigned int interrupts_on);
int bench_write(unsigned int peer, unsigned int interrupts_on);
int bench_ring(unsigned int peer, unsigned int unused);
int bench_receive_doorbells(unsigned int count, unsigned int unused);
int bench_count_doorbells(unsigned int unused, unsigned int unused2);
int bench_count_port_writes(unsigned int unused, unsigned int unused2);

int bench_dma_read(unsigned int size, unsigned int unused);
int bench_dma_write(unsigned int size, unsigned int unacknowledged);
int bench_dma_chain(unsigned int count, unsigned int interrupt_each);

/* Sleeps until @condition holds, or until @progress has stood still for PATIENCE. */
#define bench_wait(queue, condition, progress)					\
({										\
	unsigned int seen;							\
										\
	do {									\
		seen = READ_ONCE(progress);					\
		wait_event_timeout(queue, condition, PATIENCE);			\
	} while (!(condition) && seen != READ_ONCE(progress));			\
	(condition) ? 0 : -ETIMEDOUT;						\
})

#endif
