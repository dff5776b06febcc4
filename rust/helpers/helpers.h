/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_HELPERS_H
#define SRIO_HELPERS_H

#include <linux/interrupt.h>
#include <linux/mutex.h>
#include <linux/rio.h>

/* A Rust static cannot initialise a mutex. */
extern struct mutex srio_ports_lock;

/* The module parameter hdid: the Rust macro has no arrays. */
extern int srio_hdid[RIO_MAX_MPORTS];
extern unsigned int srio_hdid_count;

void srio_mport_init_lock(struct rio_mport *mport);
unsigned int srio_device_references(struct device *dev);
int srio_of_memory(struct fwnode_handle *fwnode, bool is_range, u8 index, struct resource *found);
int srio_interrupt_source(struct fwnode_handle *fwnode, u8 index);
int srio_request_irq(unsigned int irq, irq_handler_t handler, unsigned int flags,
		     const char *name, void *cookie);
bool srio_may_sleep(void);
struct task_struct *srio_running_task(void);
bool srio_is_being_killed(void);
bool srio_irqs_disabled(void);
bool srio_cpu_is_wanted(bool ignore_worker);
bool srio_is_kernel_thread(void);
bool srio_softirqs_are_busy(void);
bool srio_shutdown_resets(void);

#endif
