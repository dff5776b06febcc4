// SPDX-License-Identifier: GPL-2.0
/*
 * Mailbox 0, used as rionet uses it: a thread sends with interrupts off until the ring is full, and
 * the inbound callback fetches until none is left.
 */

#include "bench.h"

#define MAILBOX		0
#define ENTRIES		128
#define LARGEST		4096
/* Mainline's driver cannot tell a full ring from an empty one. */
#define WINDOW		(ENTRIES - 1)

static DECLARE_WAIT_QUEUE_HEAD(sender);
static DECLARE_WAIT_QUEUE_HEAD(receiver);

static u8 payload[LARGEST] __aligned(L1_CACHE_BYTES);
static u8 buffers[ENTRIES][LARGEST] __aligned(L1_CACHE_BYTES);

static unsigned int peers_used = 1, next_peer;
static unsigned int sent, completed;
static unsigned int received, awaited;
static bool sender_waits, stop_at_arrival;

static void on_completion(struct rio_mport *mport, void *context, int mailbox, int slot)
{
	WRITE_ONCE(completed, completed + (slot - completed) % ENTRIES);
	if (READ_ONCE(sender_waits))
		wake_up(&sender);
}

int bench_open_outbox(unsigned int unused, unsigned int unused2)
{
	memset(payload, 0x5a, sizeof(payload));
	return rio_request_outb_mbox(bench_port, NULL, MAILBOX, ENTRIES, on_completion);
}

/* Streams go to the first @count peers in turn. */
int bench_use_peers(unsigned int count, unsigned int unused)
{
	if (!count || count > bench_peer_count)
		return -EINVAL;
	peers_used = count;
	next_peer = 0;
	return 0;
}

static int wait_until_in_flight(unsigned int most)
{
	int err;

	WRITE_ONCE(sender_waits, true);
	err = bench_wait(sender, sent - READ_ONCE(completed) <= most, completed);
	WRITE_ONCE(sender_waits, false);
	return err;
}

static __always_inline int send(struct rio_dev *peer, unsigned int length)
{
	return rio_add_outb_message(bench_port, peer, MAILBOX, payload, length);
}

/* One call, once the mailbox has fallen idle. */
int bench_send(unsigned int length, unsigned int unused)
{
	int err = wait_until_in_flight(0);

	if (err)
		return err;

	guard(irqsave)();
	sent++;
	meter_start();
	err = send(bench_peers[0], length);
	meter_stop();
	return err;
}

/* The result is the number of messages whose completion never came. */
int bench_send_stream(unsigned int length, unsigned int count)
{
	int err = 0;

	meter_start();
	while (count--) {
		if (sent - READ_ONCE(completed) >= WINDOW)
			err = wait_until_in_flight(WINDOW - 1);
		if (err)
			return err;

		guard(irqsave)();
		sent++;
		err = send(bench_peers[next_peer], length);
		if (++next_peer == peers_used)
			next_peer = 0;
	}
	wait_until_in_flight(0);
	meter_stop();
	bench_reading.result = sent - completed;
	return err;
}

static void on_arrival(struct rio_mport *mport, void *context, int mailbox, int slot)
{
	void *buffer;

	while ((buffer = rio_get_inb_message(mport, MAILBOX))) {
		if (unlikely(stop_at_arrival))
			meter_stop();
		rio_add_inb_buffer(mport, MAILBOX, buffer);
		if (++received == awaited)
			wake_up(&receiver);
	}
}

int bench_open_inbox(unsigned int unused, unsigned int unused2)
{
	int err = rio_request_inb_mbox(bench_port, NULL, MAILBOX, ENTRIES, on_arrival);

	for (int i = 0; i < ENTRIES && !err; i++)
		err = rio_add_inb_buffer(bench_port, MAILBOX, buffers[i]);
	return err;
}

/* Fetches a message that waits in the controller, whose interrupts the caller holds back. */
int bench_fetch(unsigned int unused, unsigned int unused2)
{
	void *buffer;
	int err;

	guard(irqsave)();
	meter_start();
	buffer = rio_get_inb_message(bench_port, MAILBOX);
	err = buffer ? rio_add_inb_buffer(bench_port, MAILBOX, buffer) : -ENODATA;
	meter_stop();
	return err;
}

int bench_receive_stream(unsigned int count, unsigned int unused)
{
	int err;

	WRITE_ONCE(awaited, received + count);
	meter_start();
	err = bench_wait(receiver, READ_ONCE(received) == awaited, received);
	meter_stop();
	return err;
}

int bench_count_messages(unsigned int unused, unsigned int unused2)
{
	bench_reading.result = READ_ONCE(received);
	return 0;
}

/* From the call that sends a message until its echo has been fetched. */
int bench_round_trip(unsigned int length, unsigned int unused)
{
	unsigned long deadline = jiffies + PATIENCE;
	int err;

	scoped_guard(irqsave) {
		awaited = received + 1;
		stop_at_arrival = true;
		sent++;
		meter_start();
		err = send(bench_peers[0], length);
	}
	/* Going to sleep would keep interrupts off just when the echo comes. */
	while (!err && READ_ONCE(received) != awaited)
		if (time_after(jiffies, deadline))
			err = -ETIMEDOUT;
	stop_at_arrival = false;
	return err;
}
