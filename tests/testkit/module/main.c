// SPDX-License-Identifier: GPL-2.0
/*
 * A RapidIO client for tests. It gives user space the core's kernel-only interfaces, calls the
 * master port from the worst context that a stock client does, and warns when the port's driver
 * breaks a rule that those clients rely on.
 */

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "client.h"

union argument {
	u32 number;
	struct rio_client_mailbox mailbox;
	struct rio_client_send send;
	struct rio_client_fetch fetch;
	struct rio_client_ring ring;
	struct rio_client_range range;
	struct rio_client_read read;
	struct rio_client_status status;
};

/* Guards @ports and @clients. */
static DEFINE_MUTEX(registry_lock);
static struct rio_mport *ports[RIO_MAX_MPORTS];
static LIST_HEAD(clients);

static int attach(struct client *client, u32 id)
{
	guard(mutex)(&registry_lock);
	if (id >= RIO_MAX_MPORTS || !ports[id])
		return -ENODEV;
	if (client->mport || client->leaving)
		return -EBUSY;

	guard(rwsem_write)(&client->attachment);
	client->mport = ports[id];
	return 0;
}

static void detach(struct client *client)
{
	WRITE_ONCE(client->leaving, true);
	wake_up_all(&client->wait);

	guard(rwsem_write)(&client->attachment);
	mailbox_close(client);
	events_close(client);
	client->mport = NULL;
}

static int read_with_interrupts_off(struct client *client, struct rio_client_read *read)
{
	guard(irqsave)();
	read->result = rio_mport_read_config_32(client->mport, read->destid, read->hops,
						read->offset, &read->value);
	return 0;
}

static int use_port(struct client *client, unsigned int command, union argument *argument)
{
	guard(rwsem_read)(&client->attachment);
	if (!client->mport)
		return -ENODEV;

	switch (command) {
	case RIO_CLIENT_SEND:
		return mailbox_send(client, &argument->send);
	case RIO_CLIENT_FLUSH:
		return mailbox_flush(client, argument->number);
	case RIO_CLIENT_RECEIVE:
		return mailbox_receive(client, &argument->fetch);
	case RIO_CLIENT_RING:
		return events_ring(client, &argument->ring);
	case RIO_CLIENT_NEXT_DOORBELL:
		return events_next_doorbell(client, &argument->fetch);
	case RIO_CLIENT_NEXT_PORT_WRITE:
		return events_next_port_write(client, &argument->fetch);
	case RIO_CLIENT_READ:
		return read_with_interrupts_off(client, &argument->read);
	default:
		return -ENOTTY;
	}
}

static int claim(struct client *client, unsigned int command, union argument *argument)
{
	guard(rwsem_write)(&client->attachment);
	if (!client->mport)
		return -ENODEV;

	switch (command) {
	case RIO_CLIENT_OPEN_TX:
		return mailbox_open_tx(client, &argument->mailbox);
	case RIO_CLIENT_OPEN_RX:
		return mailbox_open_rx(client, &argument->mailbox);
	case RIO_CLIENT_LISTEN_DOORBELLS:
		return events_listen_doorbells(client, &argument->range);
	default:
		return events_listen_port_writes(client);
	}
}

static int dispatch(struct client *client, unsigned int command, union argument *argument)
{
	switch (command) {
	case RIO_CLIENT_ATTACH:
		return attach(client, argument->number);
	case RIO_CLIENT_OPEN_TX:
	case RIO_CLIENT_OPEN_RX:
	case RIO_CLIENT_LISTEN_DOORBELLS:
	case RIO_CLIENT_LISTEN_PORT_WRITES:
		return claim(client, command, argument);
	case RIO_CLIENT_STATUS:
		scoped_guard(spinlock_irqsave, &client->tx.lock)
			argument->status = client->status;
		return 0;
	case RIO_CLIENT_WARN:
		WARN(1, "rio_client: a warning on request\n");
		return 0;
	default:
		return use_port(client, command, argument);
	}
}

static long client_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(command);
	union argument argument = {};
	int err;

	if (size > sizeof(argument))
		return -ENOTTY;
	if (copy_from_user(&argument, user, size))
		return -EFAULT;

	err = dispatch(file->private_data, command, &argument);
	if (!err && (_IOC_DIR(command) & _IOC_READ) && copy_to_user(user, &argument, size))
		return -EFAULT;
	return err;
}

static int client_open(struct inode *inode, struct file *file)
{
	struct client *client = kzalloc_obj(*client);

	if (!client)
		return -ENOMEM;

	init_rwsem(&client->attachment);
	init_waitqueue_head(&client->wait);
	mutex_init(&client->tx.sender);
	spin_lock_init(&client->tx.lock);
	mutex_init(&client->rx.receiver);
	spin_lock_init(&client->event_lock);
	file->private_data = client;

	guard(mutex)(&registry_lock);
	list_add(&client->node, &clients);
	return 0;
}

static int client_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;

	guard(mutex)(&registry_lock);
	list_del(&client->node);
	detach(client);
	kfree(client);
	return 0;
}

static int add_port(struct device *dev)
{
	struct rio_mport *mport = to_rio_mport(dev);

	guard(mutex)(&registry_lock);
	ports[mport->id] = mport;
	return 0;
}

static void remove_port(struct device *dev)
{
	struct rio_mport *mport = to_rio_mport(dev);
	struct client *client;

	guard(mutex)(&registry_lock);
	ports[mport->id] = NULL;
	list_for_each_entry(client, &clients, node)
		if (client->mport == mport)
			detach(client);
}

static const struct file_operations client_fops = {
	.owner = THIS_MODULE,
	.open = client_open,
	.release = client_release,
	.unlocked_ioctl = client_ioctl,
};

static struct miscdevice client_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rio_client",
	.fops = &client_fops,
};

static struct class_interface port_interface = {
	.class = &rio_mport_class,
	.add_dev = add_port,
	.remove_dev = remove_port,
};

static int __init client_init(void)
{
	int err = class_interface_register(&port_interface);

	if (err)
		return err;

	err = misc_register(&client_device);
	if (err)
		class_interface_unregister(&port_interface);
	return err;
}
module_init(client_init);

static void __exit client_exit(void)
{
	misc_deregister(&client_device);
	class_interface_unregister(&port_interface);
}
module_exit(client_exit);

MODULE_DESCRIPTION("RapidIO client for tests");
MODULE_LICENSE("GPL");
