// SPDX-License-Identifier: GPL-2.0
/* Doorbells and port-writes, with queues far deeper than rio_mport_cdev's 14 events. */

#include <linux/uaccess.h>

#include "client.h"

#define QUEUED_DOORBELLS	32768
#define QUEUED_PORT_WRITES	4096

static int ring_one(struct client *client, const struct rio_client_ring *ring, u16 info)
{
	if (!ring->interrupts_off)
		return rio_mport_send_doorbell(client->mport, ring->destid, info);

	/* As rionet does. */
	guard(irqsave)();
	return rio_mport_send_doorbell(client->mport, ring->destid, info);
}

int events_ring(struct client *client, const struct rio_client_ring *ring)
{
	s32 __user *results = u64_to_user_ptr(ring->results);

	for (u16 i = 0; i < ring->count; i++) {
		s32 result = ring_one(client, ring, ring->first_info + i);

		if (put_user(result, results + i))
			return -EFAULT;
		cond_resched();
	}
	return 0;
}

static void on_doorbell(struct rio_mport *mport, void *context, u16 source, u16 destination,
			u16 info)
{
	struct rio_client_doorbell doorbell = { source, destination, info };
	struct client *client = context;

	guard(spinlock_irqsave)(&client->event_lock);
	if (!kfifo_put(&client->doorbells, doorbell))
		client->status.events_dropped++;
	wake_up_all(&client->wait);
}

int events_listen_doorbells(struct client *client, const struct rio_client_range *range)
{
	int err;

	if (kfifo_initialized(&client->doorbells))
		return -EBUSY;

	err = kfifo_alloc(&client->doorbells, QUEUED_DOORBELLS, GFP_KERNEL);
	if (err)
		return err;

	client->doorbell_range = *range;
	err = rio_request_inb_dbell(client->mport, client, range->low, range->high, on_doorbell);
	if (err)
		kfifo_free(&client->doorbells);
	return err;
}

static int hand_over(const struct rio_client_fetch *fetch, const void *event, size_t size)
{
	return copy_to_user(u64_to_user_ptr(fetch->buffer), event, size) ? -EFAULT : 0;
}

int events_next_doorbell(struct client *client, const struct rio_client_fetch *fetch)
{
	struct rio_client_doorbell doorbell;
	int err;

	err = client_wait(client,
			  kfifo_out_spinlocked(&client->doorbells, &doorbell, 1,
					       &client->event_lock),
			  fetch->timeout_ms);
	return err ?: hand_over(fetch, &doorbell, sizeof(doorbell));
}

static int on_port_write(struct rio_mport *mport, void *context, union rio_pw_msg *message,
			 int step)
{
	struct client *client = context;

	guard(spinlock_irqsave)(&client->event_lock);
	if (!kfifo_in(&client->port_writes, message, 1))
		client->status.events_dropped++;
	wake_up_all(&client->wait);
	return 0;
}

int events_listen_port_writes(struct client *client)
{
	int err;

	if (kfifo_initialized(&client->port_writes))
		return -EBUSY;

	err = kfifo_alloc(&client->port_writes, QUEUED_PORT_WRITES, GFP_KERNEL);
	if (err)
		return err;

	err = rio_add_mport_pw_handler(client->mport, client, on_port_write);
	if (err)
		kfifo_free(&client->port_writes);
	else
		rio_pw_enable(client->mport, 1);
	return err;
}

int events_next_port_write(struct client *client, const struct rio_client_fetch *fetch)
{
	union rio_pw_msg message;
	int err;

	err = client_wait(client,
			  kfifo_out_spinlocked(&client->port_writes, &message, 1,
					       &client->event_lock),
			  fetch->timeout_ms);
	return err ?: hand_over(fetch, &message, sizeof(message));
}

void events_close(struct client *client)
{
	if (kfifo_initialized(&client->doorbells)) {
		rio_release_inb_dbell(client->mport, client->doorbell_range.low,
				      client->doorbell_range.high);
		kfifo_free(&client->doorbells);
	}
	if (kfifo_initialized(&client->port_writes)) {
		rio_pw_enable(client->mport, 0);
		rio_del_mport_pw_handler(client->mport, client, on_port_write);
		kfifo_free(&client->port_writes);
	}
}
