/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/srioN: the event log of the port behind
 * /dev/rio_mportN, remote atomic operations, and the kernel's list of switches.
 *
 * Every structure has one layout for 32- and 64-bit users: fields have fixed
 * widths and natural alignment, and none is a pointer. Values are in CPU order.
 */

#ifndef _UAPI_LINUX_SRIO_H
#define _UAPI_LINUX_SRIO_H

#include <linux/ioctl.h>
#include <linux/types.h>

/*
 * Changes only if an existing field changes its meaning. New event kinds, flags
 * and ioctls, and new uses of reserved words, keep the version.
 */
#define SRIO_ABI_VERSION	1

/* srio_event.kind */
#define SRIO_EVENT_PORT_WRITE	1
#define SRIO_EVENT_GAP		2
#define SRIO_EVENT_LINK		3
#define SRIO_EVENT_ERROR	4
#define SRIO_EVENT_UNDELIVERED	5
#define SRIO_EVENT_TAMPERING	6
#define SRIO_EVENT_STUCK_PORT	7

/* srio_event.flags: the port-write was found by polling during a burst. */
#define SRIO_EVENT_POLLED	0x1

#define SRIO_EVENT_WORDS	16

/* srio_gap.cause */
#define SRIO_GAP_DISCARDED	1	/* the controller's buffer was full */
#define SRIO_GAP_OVERWRITTEN	2	/* the log overtook this reader */

/**
 * struct srio_gap - events are missing here
 * @missed: how many, or 0 if the controller does not tell
 * @cause: SRIO_GAP_*
 * @reserved: 0
 */
struct srio_gap {
	__aligned_u64 missed;
	__u32 cause;
	__u32 reserved;
};

/* srio_link_change.state */
#define SRIO_LINK_DOWN		0
#define SRIO_LINK_RECOVERING	1
#define SRIO_LINK_UP		2
#define SRIO_LINK_FAILED	3

/* srio_link_change.cause */
#define SRIO_CAUSE_NONE			0
#define SRIO_CAUSE_PROBE		1
#define SRIO_CAUSE_LINK_DOWN		2
#define SRIO_CAUSE_PORT_ERROR		3
#define SRIO_CAUSE_ACKID_MISMATCH	4
#define SRIO_CAUSE_INPUT_STOPPED	5
#define SRIO_CAUSE_OUTPUT_STOPPED	6
#define SRIO_CAUSE_DRAINED		7
#define SRIO_CAUSE_FAILED_THRESHOLD	8
#define SRIO_CAUSE_RETRY_THRESHOLD	9
#define SRIO_CAUSE_NO_RESPONSE		10
#define SRIO_CAUSE_NARROW		11
#define SRIO_CAUSE_LOCAL_RESET		12
#define SRIO_CAUSE_REQUEST		13
#define SRIO_CAUSE_PARTNER_RESET	14

/* srio_link_change.failure */
#define SRIO_FAILURE_NONE		0
#define SRIO_FAILURE_RECOVERY_OFF	1
#define SRIO_FAILURE_PARTNER_UNKNOWN	2
#define SRIO_FAILURE_NO_LINK_RESPONSE	3
#define SRIO_FAILURE_ACKID_REFUSED	4
#define SRIO_FAILURE_PARTNER_SILENT	5

/* srio_link_change.width */
#define SRIO_WIDTH_1X		0
#define SRIO_WIDTH_1X_LANE2	1
#define SRIO_WIDTH_4X		2
#define SRIO_WIDTH_2X		3
#define SRIO_WIDTH_8X		4
#define SRIO_WIDTH_16X		5
#define SRIO_WIDTH_NONE		0xffffffff

/**
 * struct srio_link_change - the port's link changed its state
 * @state: the new state, SRIO_LINK_*
 * @cause: what started the recovery, SRIO_CAUSE_*
 * @failure: why the link is not up, SRIO_FAILURE_*
 * @width: SRIO_WIDTH_*
 * @duration_us: with SRIO_LINK_UP, how long the recovery took
 */
struct srio_link_change {
	__u32 state;
	__u32 cause;
	__u32 failure;
	__u32 width;
	__u32 duration_us;
};

/**
 * struct srio_error - the port's error registers, saved before being cleared
 * @status: the Port n Error and Status CSR
 * @port_detect: the Port n Error Detect CSR
 * @attributes: the Port n Attributes Capture CSR
 * @capture: the Port n Capture 0 to 3 CSRs
 * @lt_detect: the Logical/Transport Layer Error Detect CSR
 * @lt_address: the Logical/Transport Layer Address Capture CSR
 * @lt_ids: the Logical/Transport Layer Device ID Capture CSR
 * @lt_control: the Logical/Transport Layer Control Capture CSR
 * @retry_alarm: 1 if the limit on consecutive link retries was reached
 */
struct srio_error {
	__u32 status;
	__u32 port_detect;
	__u32 attributes;
	__u32 capture[4];
	__u32 lt_detect;
	__u32 lt_address;
	__u32 lt_ids;
	__u32 lt_control;
	__u32 retry_alarm;
};

/* srio_undelivered.what */
#define SRIO_UNDELIVERED_MESSAGE	1
#define SRIO_UNDELIVERED_DOORBELL	2

/* srio_undelivered.reason */
#define SRIO_REASON_TIMED_OUT	1	/* no response; it may have arrived */
#define SRIO_REASON_REJECTED	2	/* an ERROR response */
#define SRIO_REASON_REFUSED	3	/* RETRY responses for too long */
#define SRIO_REASON_CONGESTED	4	/* it never got its turn */
#define SRIO_REASON_LINK_DOWN	5	/* not sent: the link was not up */
#define SRIO_REASON_HARDWARE	6	/* a fault or reset; it may have arrived */
#define SRIO_REASON_CLOSED	7	/* its sender left; it may have arrived */
#define SRIO_REASON_INVALID	8	/* not sent: a bad length or id */
#define SRIO_REASON_PEER_DEAD	9	/* not sent: the peer takes nothing */
#define SRIO_REASON_ABANDONED	10	/* cut off in a try; it may have arrived */

/**
 * struct srio_undelivered - a message or a queued doorbell has failed
 * @what: SRIO_UNDELIVERED_*
 * @reason: SRIO_REASON_*
 * @destid: the device that it was for
 * @mailbox: of a message, otherwise 0
 * @number: how many sends took a slot of that mailbox before this message,
 *	    since it was opened; or the doorbell's information
 */
struct srio_undelivered {
	__u32 what;
	__u32 reason;
	__u32 destid;
	__u32 mailbox;
	__u32 number;
};

/**
 * struct srio_tampering - a register was changed behind the driver's back
 * @offset: in the controller's configuration space; the first one noticed
 * @found: what it held
 * @restored: what the driver has put back
 */
struct srio_tampering {
	__u32 offset;
	__u32 found;
	__u32 restored;
};

/**
 * struct srio_stuck_port - the driver dropped the packets that the
 *	neighbouring switch held for a port that had taken none for 100 ms
 * @port: the switch's number for it
 * @status: its Error and Status CSR before that
 */
struct srio_stuck_port {
	__u32 port;
	__u32 status;
};

/**
 * struct srio_event - one record, as read() returns it
 * @seq: counts from 0 at probe; for SRIO_GAP_OVERWRITTEN, the first one missed
 * @time_ns: CLOCK_MONOTONIC when the record was stored
 * @kind: SRIO_EVENT_*; skip kinds that you do not know
 * @flags: SRIO_EVENT_POLLED
 * @words: the payload of a port-write; unused words of other kinds are 0
 * @gap: for SRIO_EVENT_GAP
 * @link: for SRIO_EVENT_LINK
 * @error: for SRIO_EVENT_ERROR
 * @undelivered: for SRIO_EVENT_UNDELIVERED
 * @tampering: for SRIO_EVENT_TAMPERING
 * @stuck_port: for SRIO_EVENT_STUCK_PORT
 */
struct srio_event {
	__aligned_u64 seq;
	__aligned_u64 time_ns;
	__u32 kind;
	__u32 flags;
	union {
		__u32 words[SRIO_EVENT_WORDS];
		struct srio_gap gap;
		struct srio_link_change link;
		struct srio_error error;
		struct srio_undelivered undelivered;
		struct srio_tampering tampering;
		struct srio_stuck_port stuck_port;
	};
};

/**
 * struct srio_info - the log's extent and counters, taken at one instant
 * @version: SRIO_ABI_VERSION
 * @capacity: how many records the log holds
 * @next_seq: the sequence number that the next record will get
 * @overwritten: records that newer ones replaced; also the oldest stored number
 * @by_interrupt: port-writes taken on their own interrupt
 * @by_polling: port-writes taken by polling during a burst
 * @discards: SRIO_GAP_DISCARDED records stored
 * @core_dropped: port-writes logged, but kept from the busy RapidIO core
 * @core_rejected: port-writes logged, but kept from the core as malformed
 * @reserved: 0
 */
struct srio_info {
	__u32 version;
	__u32 capacity;
	__aligned_u64 next_seq;
	__aligned_u64 overwritten;
	__aligned_u64 by_interrupt;
	__aligned_u64 by_polling;
	__aligned_u64 discards;
	__aligned_u64 core_dropped;
	__aligned_u64 core_rejected;
	__aligned_u64 reserved[4];
};

/* srio_atomic.op */
#define SRIO_ATOMIC_INCREMENT		1
#define SRIO_ATOMIC_DECREMENT		2
#define SRIO_ATOMIC_SET			3	/* to all ones */
#define SRIO_ATOMIC_CLEAR		4
#define SRIO_ATOMIC_TEST_AND_SWAP	5	/* store @value if the old one is 0 */

/**
 * struct srio_atomic - an atomic operation on another device's memory
 * @address: RapidIO address, a multiple of @size
 * @destid: the device
 * @op: SRIO_ATOMIC_*
 * @size: 1, 2 or 4 bytes
 * @value: in: the operand of test-and-swap, otherwise 0; out: the old value
 */
struct srio_atomic {
	__aligned_u64 address;
	__u16 destid;
	__u8 op;
	__u8 size;
	__u32 value;
};

/**
 * struct srio_switch - a switch, as a device in /sys/bus/rapidio/devices
 * @destid: an id whose route leads to the switch
 * @hopcount: how many switches lie before it
 * @reserved: 0
 * @name: the device's name, padded with NULs; it need not end in one
 */
struct srio_switch {
	__u16 destid;
	__u8 hopcount;
	__u8 reserved;
	char name[20];
};

#define SRIO_IOC_MAGIC		0xB9

#define SRIO_IOC_INFO		_IOR(SRIO_IOC_MAGIC, 0x40, struct srio_info)
/* Moves this reader to a sequence number, at most srio_info.next_seq. */
#define SRIO_IOC_SEEK		_IOW(SRIO_IOC_MAGIC, 0x41, __u64)
/* The rest need a file that is open for writing. */
#define SRIO_IOC_ATOMIC		_IOWR(SRIO_IOC_MAGIC, 0x42, struct srio_atomic)
#define SRIO_IOC_ADD_SWITCH	_IOW(SRIO_IOC_MAGIC, 0x43, struct srio_switch)
/* Uses only srio_switch.name. */
#define SRIO_IOC_REMOVE_SWITCH	_IOW(SRIO_IOC_MAGIC, 0x44, struct srio_switch)

#endif /* _UAPI_LINUX_SRIO_H */
