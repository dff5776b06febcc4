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

/* Big-endian loads that give -EIO for a bus error. They need an aperture, and interrupts off. */
int srio_checked_load8(const void __iomem *address, u32 *value);
int srio_checked_load16(const void __iomem *address, u32 *value);
int srio_checked_load32(const void __iomem *address, u32 *value);

#endif
