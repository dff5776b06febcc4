/* SPDX-License-Identifier: GPL-2.0 */
/* Headers that the kernel's own bindings leave out. Kbuild adds those in rust/helpers. */

#include <linux/anon_inodes.h>
#include <linux/dmaengine.h>
#include <linux/rio.h>
#include <linux/rio_drv.h>
