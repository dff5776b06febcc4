/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_FAST_H
#define SRIO_FAST_H

#include <linux/spinlock.h>
#include <linux/types.h>

unsigned long srio_spin_lock_irqsave(spinlock_t *lock);
bool srio_spin_trylock_irqsave(spinlock_t *lock, unsigned long *flags);
void srio_spin_unlock_irqrestore(spinlock_t *lock, unsigned long flags);

void srio_rcu_read_lock(void);
void srio_rcu_read_unlock(void);

u32 srio_ioread32be(const void __iomem *address);
void srio_iowrite32be(u32 value, void __iomem *address);

/* Zeroes 4 KiB of coherent memory that are aligned to that size. */
void srio_clear_4k(void *memory);
/*
 * Fills @size bytes of such memory with @length bytes and then zeroes. More may follow, up to the
 * end of a cache line.
 */
void srio_copy_padded(void *to, const void *from, size_t length, size_t size);

#endif
