// SPDX-License-Identifier: GPL-2.0
/* Maintenance, doorbells and port-writes. */

#include "bench.h"

static DECLARE_WAIT_QUEUE_HEAD(listener);
static unsigned int doorbells, awaited, port_writes;

/*
 * The core makes its requests under a spinlock, with interrupts on. A call whose instructions are
 * counted has them off, so that no handler's are.
 */
static unsigned long begin_request(bool interrupts_on)
{
	unsigned long flags = 0;

	preempt_disable();
	if (!interrupts_on)
		local_irq_save(flags);
	return flags;
}

static void end_request(bool interrupts_on, unsigned long flags)
{
	if (!interrupts_on)
		local_irq_restore(flags);
	preempt_enable();
}

int bench_read(unsigned int peer, unsigned int interrupts_on)
{
	struct rio_dev *rdev;
	unsigned long flags;
	u32 tag;
	int err;

	if (peer >= bench_peer_count)
		return -EINVAL;
	rdev = bench_peers[peer];

	flags = begin_request(interrupts_on);
	meter_start();
	err = rio_read_config_32(rdev, RIO_COMPONENT_TAG_CSR, &tag);
	meter_stop();
	end_request(interrupts_on, flags);
	return err ?: (tag == rdev->comp_tag ? 0 : -EBADMSG);
}

int bench_write(unsigned int peer, unsigned int interrupts_on)
{
	struct rio_dev *rdev;
	unsigned long flags;
	int err;

	if (peer >= bench_peer_count)
		return -EINVAL;
	rdev = bench_peers[peer];

	flags = begin_request(interrupts_on);
	meter_start();
	err = rio_write_config_32(rdev, RIO_COMPONENT_TAG_CSR, rdev->comp_tag);
	meter_stop();
	end_request(interrupts_on, flags);
	return err;
}

int bench_ring(unsigned int peer, unsigned int unused)
{
	struct rio_dev *rdev;
	int err;

	if (peer >= bench_peer_count)
		return -EINVAL;
	rdev = bench_peers[peer];

	guard(irqsave)();
	meter_start();
	err = rio_send_doorbell(rdev, 0);
	meter_stop();
	return err == -EINPROGRESS ? 0 : err;
}

static void on_doorbell(struct rio_mport *mport, void *context, u16 source, u16 destination,
			u16 info)
{
	if (++doorbells == awaited)
		wake_up(&listener);
}

/* The result is the number that have arrived since the first call. */
int bench_count_doorbells(unsigned int unused, unsigned int unused2)
{
	static bool listening;
	int err = listening ? 0 : rio_request_inb_dbell(bench_port, NULL, 0, U16_MAX, on_doorbell);

	listening = !err;
	bench_reading.result = READ_ONCE(doorbells);
	return err;
}

int bench_receive_doorbells(unsigned int count, unsigned int unused)
{
	int err = bench_count_doorbells(0, 0);

	if (err)
		return err;

	WRITE_ONCE(awaited, doorbells + count);
	meter_start();
	err = bench_wait(listener, READ_ONCE(doorbells) == awaited, doorbells);
	meter_stop();
	return err;
}

static int on_port_write(struct rio_mport *mport, void *context, union rio_pw_msg *message,
			 int step)
{
	port_writes++;
	return 0;
}

/* The result is the number that have reached an mport handler since the first call. */
int bench_count_port_writes(unsigned int unused, unsigned int unused2)
{
	static bool listening;
	int err = listening ? 0 : rio_add_mport_pw_handler(bench_port, NULL, on_port_write);

	listening = !err;
	bench_reading.result = READ_ONCE(port_writes);
	return err;
}
