// SPDX-License-Identifier: GPL-2.0
/*
 * On e500v1 and e500v2 a load that the fabric does not answer is a machine check. A module cannot
 * search the exception tables, so this hook recognises its own load instructions by address.
 *
 * It stands in for a kernel patch that would move fsl_rio_mcheck_exception() out of fsl_rio, so
 * that machine_check_e500() applies any driver's exception-table entry to a bus error.
 */

#include <linux/cpuhotplug.h>
#include <linux/errno.h>
#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>

#include "mcheck.h"

#if defined(CONFIG_PPC_E500) && !defined(CONFIG_PPC_E500MC)

#include <asm/cputable.h>
#include <asm/machdep.h>
#include <asm/reg.h>

/* The hook resumes two instructions on, which leaves the error in place. */
#define CHECKED_LOAD(bits, insn)						\
static noinline __noclone int load##bits(const void __iomem *address,		\
					 u32 *value)				\
{										\
	int error = -EIO;							\
										\
	asm volatile("sync\n"							\
		     ".globl srio_load_site" #bits "\n"				\
		     "srio_load_site" #bits ": " insn " %0,0(%2)\n"		\
		     "li %1,0\n"						\
		     "twi 0,%0,0\n"						\
		     "isync"							\
		     : "=&r" (*value), "+r" (error) : "b" (address) : "memory");	\
	return error;								\
}										\
extern const char srio_load_site##bits[]

CHECKED_LOAD(8, "lbz");
CHECKED_LOAD(16, "lhz");
CHECKED_LOAD(32, "lwz");

int srio_checked_load(const void __iomem *address, size_t size, u32 *value)
{
	/* An error interrupt could come first, and the machine check would land in its handler. */
	guard(irqsave)();

	if (size == 4 && IS_ALIGNED((unsigned long)address, 4))
		return load32(address, value);
	if (size == 2 && IS_ALIGNED((unsigned long)address, 2))
		return load16(address, value);
	return size == 1 ? load8(address, value) : -EINVAL;
}

static DEFINE_MUTEX(hook_lock);
static LIST_HEAD(apertures);
static int (*chained_hook)(struct pt_regs *regs);
static int hotplug_state;
static DEFINE_PER_CPU(struct task_struct *, faulted_task);

/* If another task runs by now, the first one repeats its load and comes back here. */
static void signal_faulted_task(struct irq_work *work)
{
	if (this_cpu_xchg(faulted_task, NULL) == current)
		force_sig(SIGBUS);
}

static DEFINE_PER_CPU(struct irq_work, signal_work) = IRQ_WORK_INIT_HARD(signal_faulted_task);

static bool is_checked_load(unsigned long address)
{
	const char *site = (const char *)address;

	return site == srio_load_site32 || site == srio_load_site16 || site == srio_load_site8;
}

static bool fault_is_in_aperture(void)
{
	struct srio_aperture *aperture;
	u64 address = mfspr(SPRN_MCAR);

	if (IS_ENABLED(CONFIG_PHYS_64BIT))
		address |= (u64)mfspr(SPRN_MCARU) << 32;

	list_for_each_entry_lockless(aperture, &apertures, node)
		if (address - aperture->start < aperture->size)
			return true;
	return false;
}

/* Runs as an NMI, so it takes no lock and leaves the signal to an irq_work. */
static bool claim_bus_error(struct pt_regs *regs)
{
	if (!user_mode(regs)) {
		if (!is_checked_load(regs->nip))
			return false;
		regs_add_return_ip(regs, 8);
		return true;
	}

	if (!fault_is_in_aperture())
		return false;
	this_cpu_write(faulted_task, current);
	irq_work_queue(this_cpu_ptr(&signal_work));
	return true;
}

static int machine_check_hook(struct pt_regs *regs)
{
	if ((mfspr(SPRN_MCSR) & MCSR_BUS_RBERR) && claim_bus_error(regs)) {
		mtspr(SPRN_MCSR, MCSR_BUS_RBERR);
		regs_set_recoverable(regs);
		return 1;
	}

	if (chained_hook)
		return chained_hook(regs);
	return cur_cpu_spec->machine_check ? cur_cpu_spec->machine_check(regs) : 0;
}

/* Without RFXE a failed load never ends. The kernel sets it only for FSL_PCI or FSL_RIO. */
static int enable_read_faults(unsigned int cpu)
{
	if (!(mfspr(SPRN_HID1) & HID1_RFXE)) {
		mtspr(SPRN_HID1, mfspr(SPRN_HID1) | HID1_RFXE);
		isync();
	}
	return 0;
}

int srio_aperture_add(struct srio_aperture *aperture)
{
	guard(mutex)(&hook_lock);

	if (list_empty(&apertures)) {
		hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "rapidio/srio:online",
						  enable_read_faults, NULL);
		if (hotplug_state < 0)
			return hotplug_state;
		chained_hook = ppc_md.machine_check_exception;
		/* A machine check on another CPU must find chained_hook set. */
		smp_store_release(&ppc_md.machine_check_exception, machine_check_hook);
	}
	list_add_rcu(&aperture->node, &apertures);
	return 0;
}

void srio_aperture_remove(struct srio_aperture *aperture)
{
	int cpu;

	guard(mutex)(&hook_lock);

	list_del_rcu(&aperture->node);
	if (list_empty(&apertures)) {
		WRITE_ONCE(ppc_md.machine_check_exception, chained_hook);
		cpuhp_remove_state_nocalls(hotplug_state);
	}

	/* A grace period outlasts every NMI handler that had started. */
	synchronize_rcu_expedited();
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&signal_work, cpu));
}

#else /* Other CPUs get no aperture, and so never reach the loads. */

int srio_aperture_add(struct srio_aperture *aperture)
{
	return -EOPNOTSUPP;
}

void srio_aperture_remove(struct srio_aperture *aperture)
{
}

int srio_checked_load(const void __iomem *address, size_t size, u32 *value)
{
	return -EOPNOTSUPP;
}

#endif
