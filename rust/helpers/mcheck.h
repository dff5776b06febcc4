/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_MCHECK_H
#define SRIO_MCHECK_H

#include <linux/types.h>

/* A range of physical addresses in which a load can end in a bus error. */
struct srio_aperture {
	struct list_head node;
	phys_addr_t start;
	phys_addr_t size;
};

int srio_aperture_add(struct srio_aperture *aperture);
void srio_aperture_remove(struct srio_aperture *aperture);

/* A big-endian load of 1, 2 or 4 bytes that gives -EIO for a bus error. It needs an aperture. */
int srio_checked_load(const void __iomem *address, size_t size, u32 *value);

#endif
