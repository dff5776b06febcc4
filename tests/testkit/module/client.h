/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RIO_CLIENT_H
#define RIO_CLIENT_H

#include <linux/kfifo.h>
#include <linux/rio.h>
#include <linux/rio_drv.h>
#include <linux/rwsem.h>
#include <linux/wait.h>

#include "abi.h"

struct outbox {
	struct rio_client_mailbox mailbox;
	struct mutex sender;	/* guards @staging and @peer */
	void *staging;
	struct rio_dev *peer;
	spinlock_t lock;	/* guards the transmit side of the status */
};

struct inbox {
	struct rio_client_mailbox mailbox;
	struct mutex receiver;	/* guards @oldest and @draining */
	void **buffers;
	u32 oldest;
	bool draining;
	atomic_t signalled;
};

/* One open file. */
struct client {
	struct list_head node;
	/* Written to claim or release a resource of @mport, and read to use one. */
	struct rw_semaphore attachment;
	struct rio_mport *mport;
	bool leaving;
	wait_queue_head_t wait;
	struct rio_client_status status;
	struct outbox tx;
	struct inbox rx;

	spinlock_t event_lock;	/* guards both queues */
	struct rio_client_range doorbell_range;
	DECLARE_KFIFO_PTR(doorbells, struct rio_client_doorbell);
	DECLARE_KFIFO_PTR(port_writes, union rio_pw_msg);
};

static inline int client_wait_result(struct client *client, long left)
{
	if (READ_ONCE(client->leaving))
		return -ENODEV;
	return left ? min(left, 0L) : -EAGAIN;
}

/* Returns 0 once @condition holds, or else the errno for the user. */
#define client_wait(client, condition, timeout_ms) ({				\
	struct client *c_ = (client);						\
	client_wait_result(c_, wait_event_killable_timeout(c_->wait,		\
		READ_ONCE(c_->leaving) || (condition), msecs_to_jiffies(timeout_ms))); \
})

int mailbox_open_tx(struct client *client, const struct rio_client_mailbox *mailbox);
int mailbox_open_rx(struct client *client, const struct rio_client_mailbox *mailbox);
int mailbox_send(struct client *client, const struct rio_client_send *send);
int mailbox_flush(struct client *client, u32 timeout_ms);
int mailbox_receive(struct client *client, const struct rio_client_fetch *fetch);
void mailbox_close(struct client *client);

int events_ring(struct client *client, const struct rio_client_ring *ring);
int events_listen_doorbells(struct client *client, const struct rio_client_range *range);
int events_next_doorbell(struct client *client, const struct rio_client_fetch *fetch);
int events_listen_port_writes(struct client *client);
int events_next_port_write(struct client *client, const struct rio_client_fetch *fetch);
void events_close(struct client *client);

#endif
