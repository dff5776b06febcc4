// SPDX-License-Identifier: GPL-2.0
/*
 * The RapidIO client with which the benchmark measures either driver. It uses only what the core
 * exports. Write "COMMAND [A [B]]" to rio_bench/command in debugfs, and read the same file for
 * what the command cost.
 *
 * It serves one program on one CPU for the life of one guest, so it has no lock around its
 * commands and cannot be unloaded.
 */

#include <linux/module.h>
#include <linux/uaccess.h>

#include "bench.h"

#define MOST_PEERS	64

struct reading bench_reading;
struct rio_mport *bench_port;
struct rio_dev *bench_peers[MOST_PEERS];
unsigned int bench_peer_count;

static int bench_start(unsigned int unused, unsigned int unused2)
{
	meter_start();
	return 0;
}

static int bench_stop(unsigned int unused, unsigned int unused2)
{
	meter_stop();
	return 0;
}

static const struct command {
	const char *name;
	int (*run)(unsigned int a, unsigned int b);
	bool before_scan;
} commands[] = {
	{ "start", bench_start, true },
	{ "stop", bench_stop, true },
	{ "watch-interrupts", bench_watch_interrupts, true },
	{ "open-outbox", bench_open_outbox },
	{ "open-inbox", bench_open_inbox },
	{ "use-peers", bench_use_peers },
	{ "send", bench_send },
	{ "send-stream", bench_send_stream },
	{ "fetch", bench_fetch },
	{ "receive-stream", bench_receive_stream },
	{ "count-messages", bench_count_messages },
	{ "round-trip", bench_round_trip },
	{ "read", bench_read },
	{ "write", bench_write },
	{ "ring", bench_ring },
	{ "receive-doorbells", bench_receive_doorbells },
	{ "count-doorbells", bench_count_doorbells },
	{ "count-port-writes", bench_count_port_writes },
	{ "dma-read", bench_dma_read },
	{ "dma-write", bench_dma_write },
	{ "dma-chain", bench_dma_chain },
};

static int add_peer(struct device *dev, void *unused)
{
	struct rio_dev *rdev = to_rio_dev(dev);

	if (!(rdev->pef & RIO_PEF_SWITCH) && bench_peer_count < MOST_PEERS) {
		bench_peers[bench_peer_count++] = rio_dev_get(rdev);
		bench_port = rdev->net->hport;
	}
	return 0;
}

static int run(const struct command *command, unsigned int a, unsigned int b)
{
	if (!command->before_scan) {
		if (!bench_port)
			bus_for_each_dev(&rio_bus_type, NULL, NULL, add_peer);
		if (!bench_port)
			return -ENODEV;
	}
	bench_reading = (struct reading){};
	return command->run(a, b);
}

static ssize_t command_write(struct file *file, const char __user *user, size_t size, loff_t *at)
{
	char line[64] = "", name[sizeof(line)];
	unsigned int a = 0, b = 0;

	if (size >= sizeof(line))
		return -EINVAL;
	if (copy_from_user(line, user, size))
		return -EFAULT;
	if (sscanf(line, "%s %u %u", name, &a, &b) < 1)
		return -EINVAL;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return run(&commands[i], a, b) ?: size;
	return -EINVAL;
}

static ssize_t command_read(struct file *file, char __user *user, size_t size, loff_t *at)
{
	char text[128];
	int length;

	length = scnprintf(text, sizeof(text), "instructions=%u interrupts=%u ns=%llu result=%llu\n",
			   bench_reading.instructions, bench_reading.interrupts, bench_reading.ns,
			   bench_reading.result);
	return simple_read_from_buffer(user, size, at, text, length);
}

static const struct file_operations command_fops = {
	.owner = THIS_MODULE,
	.read = command_read,
	.write = command_write,
	.llseek = default_llseek,
};

static int __init bench_init(void)
{
	struct dentry *folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	int err = meter_init(folder);

	if (err)
		debugfs_remove(folder);
	else
		debugfs_create_file("command", 0600, folder, NULL, &command_fops);
	return err;
}
module_init(bench_init);

MODULE_DESCRIPTION("RapidIO client for the benchmark");
MODULE_LICENSE("GPL");
