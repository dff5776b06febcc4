// SPDX-License-Identifier: GPL-2.0
/* What adding and removing a switch needs of macros and of the kernel's configuration. */

#include <linux/module.h>

#include "switch.h"

void srio_switch_init_lock(struct rio_switch *rswitch)
{
	spin_lock_init(&rswitch->lock);
}

/* A scan takes no lock. Its only trace is that the core pins the enumerator, if that is a module. */
bool srio_scan_is_running(struct rio_mport *mport)
{
#ifdef CONFIG_MODULE_UNLOAD
	struct rio_scan *scan = READ_ONCE(mport->nscan);

	return scan && scan->owner && module_refcount(scan->owner) > 0;
#else
	return false;
#endif
}
