/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_SWITCH_H
#define SRIO_SWITCH_H

#include <linux/rio.h>

/* The core exports these, but keeps their header in its own folder. */
struct rio_net *rio_alloc_net(struct rio_mport *mport);
int rio_add_net(struct rio_net *net);
void rio_free_net(struct rio_net *net);
void rio_attach_device(struct rio_dev *rdev);
int rio_add_device(struct rio_dev *rdev);
void rio_del_device(struct rio_dev *rdev, enum rio_device_state state);

void srio_switch_init_lock(struct rio_switch *rswitch);
bool srio_scan_is_running(struct rio_mport *mport);

#endif
