// SPDX-License-Identifier: GPL-2.0
/* Macros and inline functions, which Rust cannot call. */

#include <linux/irq.h>
#include <linux/kexec.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/of_address.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>

#include "helpers.h"

DEFINE_MUTEX(srio_ports_lock);

int srio_hdid[RIO_MAX_MPORTS];
unsigned int srio_hdid_count;
module_param_array_named(hdid, srio_hdid, int, &srio_hdid_count, 0444);
MODULE_PARM_DESC(hdid, "Host id for each mport, or -1 for an agent; overrides rapidio.hdid");

void srio_mport_init_lock(struct rio_mport *mport)
{
	mutex_init(&mport->lock);
}

unsigned int srio_device_references(struct device *dev)
{
	return kref_read(&dev->kobj.kref);
}

int srio_of_memory(struct fwnode_handle *fwnode, bool is_range, u8 index, struct resource *found)
{
	struct device_node *node = to_of_node(fwnode);
	int error;

	if (!node)
		return -ENODEV;
	error = is_range ? of_range_to_resource(node, index, found) :
			   of_address_to_resource(node, index, found);
	if (error)
		return error;
	/* A phandle can also lead to reserved RAM. */
	if (resource_type(found) != IORESOURCE_MEM ||
	    region_intersects(found->start, resource_size(found), IORESOURCE_SYSTEM_RAM,
			      IORES_DESC_NONE) != REGION_DISJOINT)
		return -EINVAL;
	return 0;
}

int srio_interrupt_source(struct fwnode_handle *fwnode, u8 index)
{
	int irq = fwnode_irq_get(fwnode, index);
	struct irq_data *data = irq > 0 ? irq_get_irq_data(irq) : NULL;

	return data ? irqd_to_hwirq(data) : -ENXIO;
}

int srio_request_irq(unsigned int irq, irq_handler_t handler, unsigned int flags,
		     const char *name, void *cookie)
{
	int error = request_irq(irq, handler, flags, name, cookie);

	/* Masked lazily, the line would fire once more each time. */
	if (!error && !(flags & IRQF_SHARED))
		irq_set_status_flags(irq, IRQ_DISABLE_UNLAZY);
	return error;
}

bool srio_may_sleep(void)
{
	return preemptible() && !rcu_preempt_depth();
}

struct task_struct *srio_running_task(void)
{
	return in_task() ? current : NULL;
}

bool srio_is_being_killed(void)
{
	return fatal_signal_pending(current);
}

bool srio_irqs_disabled(void)
{
	return irqs_disabled();
}

bool srio_cpu_is_wanted(bool ignore_worker)
{
	if (is_idle_task(current))
		return need_resched();
	return !(ignore_worker && (current->flags & PF_WQ_WORKER) && single_task_running());
}

bool srio_is_kernel_thread(void)
{
	return current->flags & PF_KTHREAD;
}

bool srio_softirqs_are_busy(void)
{
	guard(preempt)();
	return in_softirq() || local_softirq_pending();
}

bool srio_shutdown_resets(void)
{
	return system_state != SYSTEM_HALT && !kexec_is_in_progress();
}
