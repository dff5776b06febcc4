// SPDX-License-Identifier: GPL-2.0
/* One outbound and one inbound mailbox for each client. */

#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>
#include <linux/vmalloc.h>

#include "client.h"

/* Room for a message that is too long. */
#define STAGING_SIZE	(2 * RIO_MAX_MSG_SIZE)

/* Shows any byte of a receive buffer that the driver leaves unwritten. */
#define UNWRITTEN	0xa5

static void check_callback_context(void)
{
	WARN_ONCE(!in_interrupt(), "rio_client: mailbox callback outside interrupt context\n");
}

static u32 outstanding(struct client *client)
{
	return READ_ONCE(client->status.sent) - READ_ONCE(client->status.completed);
}

static void on_sent(struct rio_mport *mport, void *context, int mailbox, int slot)
{
	struct client *client = context;
	struct rio_client_status *status = &client->status;
	u32 entries = client->tx.mailbox.entries;
	u32 step;

	check_callback_context();

	/* Like the stock clients, this leaves interrupts as the driver has them. */
	guard(spinlock)(&client->tx.lock);
	step = (slot + entries - status->completed % entries) % entries;
	WARN_ONCE(!step || step > outstanding(client),
		  "rio_client: %u slots completed with %u outstanding\n",
		  step, outstanding(client));
	status->completed += step;
	status->largest_step = max(status->largest_step, step);
	status->tx_callbacks++;
	wake_up_all(&client->wait);
}

static void free_outbox(struct outbox *tx)
{
	vfree(tx->staging);
	kfree(tx->peer);
	tx->staging = NULL;
	tx->peer = NULL;
}

int mailbox_open_tx(struct client *client, const struct rio_client_mailbox *mailbox)
{
	struct outbox *tx = &client->tx;
	int err = -ENOMEM;

	if (tx->staging)
		return -EBUSY;

	tx->mailbox = *mailbox;
	tx->staging = vmalloc(STAGING_SIZE);
	/* A driver reads only the id, so any destination can be tried without a scan. */
	tx->peer = kzalloc_obj(*tx->peer);
	if (tx->staging && tx->peer)
		err = rio_request_outb_mbox(client->mport, client, mailbox->number,
					    mailbox->entries, on_sent);
	if (err)
		free_outbox(tx);
	return err;
}

static int send_one(struct client *client, void *message, u32 len, u32 timeout_ms)
{
	struct outbox *tx = &client->tx;
	int err = client_wait(client, outstanding(client) < tx->mailbox.entries, timeout_ms);

	if (err)
		return err;

	guard(spinlock_irqsave)(&tx->lock);
	/* The stock clients count a slot whatever the result. */
	client->status.sent++;
	return rio_add_outb_message(client->mport, tx->peer, tx->mailbox.number, message, len);
}

int mailbox_send(struct client *client, const struct rio_client_send *send)
{
	struct outbox *tx = &client->tx;
	void *message;
	int err = 0;

	if (!tx->staging || send->len > STAGING_SIZE)
		return -EBADF;

	guard(mutex)(&tx->sender);
	/* The message ends at vmalloc's guard page, so a read past it is an oops. */
	message = tx->staging + STAGING_SIZE - send->len;
	if (copy_from_user(message, u64_to_user_ptr(send->buffer), send->len))
		return -EFAULT;

	tx->peer->destid = send->destid;
	for (u32 i = 0; i < send->count && !err; i++) {
		err = send_one(client, message, send->len, send->timeout_ms);
		if (send->len >= sizeof(u32))
			put_unaligned_be32(get_unaligned_be32(message) + 1, message);
		cond_resched();
	}
	return err;
}

int mailbox_flush(struct client *client, u32 timeout_ms)
{
	return client_wait(client, !outstanding(client), timeout_ms);
}

static void on_arrival(struct rio_mport *mport, void *context, int mailbox, int slot)
{
	struct client *client = context;

	check_callback_context();
	client->status.rx_callbacks++;
	atomic_set(&client->rx.signalled, 1);
	wake_up_all(&client->wait);
}

static int post(struct client *client, void *buffer)
{
	memset(buffer, UNWRITTEN, RIO_MAX_MSG_SIZE);
	return rio_add_inb_buffer(client->mport, client->rx.mailbox.number, buffer);
}

static void free_inbox(struct inbox *rx)
{
	for (u32 i = 0; i < rx->mailbox.entries; i++)
		kfree(rx->buffers[i]);
	kfree(rx->buffers);
	rx->buffers = NULL;
}

static int allocate_inbox(struct inbox *rx)
{
	rx->buffers = kcalloc(rx->mailbox.entries, sizeof(*rx->buffers), GFP_KERNEL);
	if (!rx->buffers)
		return -ENOMEM;

	for (u32 i = 0; i < rx->mailbox.entries; i++) {
		rx->buffers[i] = kmalloc(RIO_MAX_MSG_SIZE, GFP_KERNEL);
		if (!rx->buffers[i]) {
			free_inbox(rx);
			return -ENOMEM;
		}
	}
	return 0;
}

int mailbox_open_rx(struct client *client, const struct rio_client_mailbox *mailbox)
{
	struct inbox *rx = &client->rx;
	int err;

	if (rx->buffers)
		return -EBUSY;

	rx->mailbox = *mailbox;
	err = allocate_inbox(rx);
	if (err)
		return err;

	err = rio_request_inb_mbox(client->mport, client, mailbox->number, mailbox->entries,
				   on_arrival);
	if (err) {
		free_inbox(rx);
		return err;
	}

	for (u32 i = 0; i < mailbox->entries && !err; i++)
		err = post(client, rx->buffers[i]);
	return err;
}

/* Asks the driver only between a callback and the next NULL, so a lost wake-up loses messages. */
static void *next_message(struct client *client, u32 timeout_ms)
{
	struct inbox *rx = &client->rx;
	void *message = NULL;

	while (!message) {
		if (!rx->draining) {
			int err = client_wait(client, atomic_read(&rx->signalled), timeout_ms);

			if (err)
				return ERR_PTR(err);
			atomic_xchg(&rx->signalled, 0);
		}
		message = rio_get_inb_message(client->mport, rx->mailbox.number);
		rx->draining = message;
	}
	return message;
}

int mailbox_receive(struct client *client, const struct rio_client_fetch *fetch)
{
	struct inbox *rx = &client->rx;
	unsigned long uncopied;
	void *message;
	int err;

	if (!rx->buffers)
		return -EBADF;

	guard(mutex)(&rx->receiver);
	message = next_message(client, fetch->timeout_ms);
	if (IS_ERR(message))
		return PTR_ERR(message);
	if (WARN_ONCE(message != rx->buffers[rx->oldest], "rio_client: not the oldest buffer\n"))
		return -EPROTO;

	rx->oldest = (rx->oldest + 1) % rx->mailbox.entries;
	uncopied = copy_to_user(u64_to_user_ptr(fetch->buffer), message, RIO_MAX_MSG_SIZE);
	err = post(client, message);
	return uncopied ? -EFAULT : err;
}

void mailbox_close(struct client *client)
{
	if (client->tx.staging) {
		rio_release_outb_mbox(client->mport, client->tx.mailbox.number);
		free_outbox(&client->tx);
	}
	if (client->rx.buffers) {
		rio_release_inb_mbox(client->mport, client->rx.mailbox.number);
		free_inbox(&client->rx);
	}
}
