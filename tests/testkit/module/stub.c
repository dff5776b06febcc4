// SPDX-License-Identifier: GPL-2.0
/*
 * A master port with no hardware, for races in the core and its clients that a real port hits only
 * by chance. It is an agent that discovers one CPS-1848 with no ports. In debugfs, under rio_stub:
 *
 * stall_at	The next read of this offset in the switch takes a second, and zeroes the file.
 * port_write	A write hands the core a port-write from the switch.
 */

#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/rio.h>
#include <linux/rio_drv.h>
#include <linux/rio_ids.h>

#define SERIAL_BLOCK	0x100
#define ERROR_BLOCK	0x1000
#define SWITCH_TAG	0x1ffff
#define ROUTED_PORT	1

static unsigned int routes;
module_param(routes, uint, 0);
MODULE_PARM_DESC(routes, "How many ids the switch routes; above 256, ids have 16 bits");

static bool message_at_open;
module_param(message_at_open, bool, 0);
MODULE_PARM_DESC(message_at_open, "Announce a message as soon as a mailbox has a buffer");

static bool message_at_close;
module_param(message_at_close, bool, 0);
MODULE_PARM_DESC(message_at_close, "Announce a message just before a mailbox closes");

static struct rio_mport port;
static DECLARE_COMPLETION(released);
static struct dentry *folder;
static u32 stall_at;
static u32 selected_route;
static void *mailbox_owner;

static int read_local(struct rio_mport *mport, int index, u32 offset, int len, u32 *data)
{
	switch (offset) {
	case SERIAL_BLOCK + RIO_PORT_GEN_CTL_CSR:
		*data = RIO_PORT_GEN_DISCOVERED;
		break;
	case SERIAL_BLOCK + RIO_PORT_N_ERR_STS_CSR(0, 1):
		*data = RIO_PORT_N_ERR_STS_PORT_OK;
		break;
	default:
		*data = 0;
	}
	return 0;
}

static int write_local(struct rio_mport *mport, int index, u32 offset, int len, u32 data)
{
	return 0;
}

static u32 switch_register(u32 offset)
{
	switch (offset) {
	case RIO_DEV_ID_CAR:
		return RIO_DID_IDTCPS1848 << 16 | RIO_VID_IDT;
	case RIO_ASM_INFO_CAR:
		return SERIAL_BLOCK;
	case RIO_PEF_CAR:
		return RIO_PEF_SWITCH | RIO_PEF_EXT_FEATURES;
	case RIO_COMPONENT_TAG_CSR:
		return SWITCH_TAG;
	case RIO_STD_RTE_CONF_PORT_SEL_CSR:
		return selected_route < routes ? ROUTED_PORT : RIO_INVALID_ROUTE;
	case SERIAL_BLOCK:
		return ERROR_BLOCK << 16 | RIO_EFB_SER_EPF_M1_ID;
	case ERROR_BLOCK:
		return RIO_EFB_ERR_MGMNT;
	default:
		return 0;
	}
}

static int read_switch(struct rio_mport *mport, int index, u16 destid, u8 hops, u32 offset, int len,
		       u32 *data)
{
	if (offset && cmpxchg(&stall_at, offset, 0) == offset)
		ssleep(1);
	*data = switch_register(offset);
	return 0;
}

static int write_switch(struct rio_mport *mport, int index, u16 destid, u8 hops, u32 offset,
			int len, u32 data)
{
	if (offset == RIO_STD_RTE_CONF_DESTID_SEL_CSR)
		selected_route = data;
	return 0;
}

static int open_outbound(struct rio_mport *mport, void *dev_id, int mbox, int entries)
{
	return 0;
}

static void close_outbound(struct rio_mport *mport, int mbox)
{
}

static void announce_message(int mbox)
{
	guard(irqsave)();
	port.inb_msg[mbox].mcback(&port, mailbox_owner, mbox, -1);
}

static int open_inbound(struct rio_mport *mport, void *dev_id, int mbox, int entries)
{
	mailbox_owner = dev_id;
	return 0;
}

static void close_inbound(struct rio_mport *mport, int mbox)
{
	if (message_at_close)
		announce_message(mbox);
}

static int add_buffer(struct rio_mport *mport, int mbox, void *buffer)
{
	if (message_at_open)
		announce_message(mbox);
	return 0;
}

static void *get_message(struct rio_mport *mport, int mbox)
{
	pr_info_once("rio_stub: a client came for its message\n");
	return NULL;
}

static struct rio_ops ops = {
	.lcread = read_local,
	.lcwrite = write_local,
	.cread = read_switch,
	.cwrite = write_switch,
	.open_outb_mbox = open_outbound,
	.close_outb_mbox = close_outbound,
	.open_inb_mbox = open_inbound,
	.close_inb_mbox = close_inbound,
	.add_inb_buffer = add_buffer,
	.get_inb_message = get_message,
};

static int send_port_write(void *data, u64 value)
{
	union rio_pw_msg message = { .em.comptag = SWITCH_TAG };

	return rio_inb_pwrite_handler(&port, &message);
}
DEFINE_DEBUGFS_ATTRIBUTE(port_write_fops, NULL, send_port_write, "%llu\n");

static void release(struct device *dev)
{
	complete(&released);
}

static int __init stub_init(void)
{
	int err = rio_mport_initialize(&port);

	if (err)
		return err;

	strscpy(port.name, KBUILD_MODNAME);
	port.ops = &ops;
	port.host_deviceid = -1;
	port.sys_size = routes > RIO_MAX_ROUTE_ENTRIES(0);
	port.phys_efptr = SERIAL_BLOCK;
	port.phys_rmap = 1;
	port.dev.release = release;
	INIT_LIST_HEAD(&port.dbells);
	rio_init_mbox_res(&port.riores[RIO_INB_MBOX_RESOURCE], 0, RIO_MAX_MBOX - 1);
	rio_init_mbox_res(&port.riores[RIO_OUTB_MBOX_RESOURCE], 0, RIO_MAX_MBOX - 1);
	err = rio_register_mport(&port);
	if (err)
		return err;

	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_u32("stall_at", 0600, folder, &stall_at);
	debugfs_create_file_unsafe("port_write", 0200, folder, NULL, &port_write_fops);
	return 0;
}
module_init(stub_init);

static void __exit stub_exit(void)
{
	debugfs_remove(folder);
	rio_unregister_mport(&port);
	wait_for_completion(&released);
}
module_exit(stub_exit);

MODULE_DESCRIPTION("RapidIO master port without hardware, for tests");
MODULE_LICENSE("GPL");
