/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls of /dev/rio_client. ../src/client.rs is their user. */
#ifndef RIO_CLIENT_ABI_H
#define RIO_CLIENT_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

struct rio_client_mailbox {
	__u32 number;
	__u32 entries;
};

/* Sends @count copies. The first word goes up by one from each to the next. */
struct rio_client_send {
	__u64 buffer;
	__u32 destid;
	__u32 len;
	__u32 count;
	__u32 timeout_ms;
};

/* Fetches one item into @buffer, or fails with EAGAIN after @timeout_ms. */
struct rio_client_fetch {
	__u64 buffer;
	__u32 timeout_ms;
	__u32 reserved;
};

/* Rings @first_info and upwards. @results takes an __s32 for each doorbell. */
struct rio_client_ring {
	__u64 results;
	__u16 destid;
	__u16 interrupts_off;
	__u16 first_info;
	__u16 count;
};

struct rio_client_range {
	__u16 low;
	__u16 high;
};

struct rio_client_doorbell {
	__u16 source;
	__u16 destination;
	__u16 info;
};

/* @value is what the driver stored, also where @result is an errno. */
struct rio_client_read {
	__u16 destid;
	__u16 hops;
	__u32 offset;
	__u32 value;
	__s32 result;
};

struct rio_client_status {
	__u32 sent;
	__u32 completed;
	__u32 largest_step;
	__u32 tx_callbacks;
	__u32 rx_callbacks;
	__u32 events_dropped;
};

#define RIO_CLIENT_ATTACH		_IOW('t', 1, __u32)
#define RIO_CLIENT_OPEN_TX		_IOW('t', 2, struct rio_client_mailbox)
#define RIO_CLIENT_OPEN_RX		_IOW('t', 3, struct rio_client_mailbox)
#define RIO_CLIENT_SEND			_IOW('t', 4, struct rio_client_send)
#define RIO_CLIENT_FLUSH		_IOW('t', 5, __u32)
#define RIO_CLIENT_RECEIVE		_IOW('t', 6, struct rio_client_fetch)
#define RIO_CLIENT_STATUS		_IOR('t', 7, struct rio_client_status)
#define RIO_CLIENT_RING			_IOW('t', 8, struct rio_client_ring)
#define RIO_CLIENT_LISTEN_DOORBELLS	_IOW('t', 9, struct rio_client_range)
#define RIO_CLIENT_NEXT_DOORBELL	_IOW('t', 10, struct rio_client_fetch)
#define RIO_CLIENT_LISTEN_PORT_WRITES	_IO('t', 11)
#define RIO_CLIENT_NEXT_PORT_WRITE	_IOW('t', 12, struct rio_client_fetch)
#define RIO_CLIENT_READ			_IOWR('t', 13, struct rio_client_read)
#define RIO_CLIENT_WARN			_IO('t', 14)

#endif
