// SPDX-License-Identifier: GPL-2.0
/*
 * What the paths that run for each message use. The kernel's own helpers for Rust are missing, or
 * are beyond a module's branch range and so cost a stub for every call.
 */

#include <linux/cache.h>
#include <linux/interrupt_rc.h>
#include <linux/io.h>
#include <linux/rcupdate.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include "fast.h"

#if defined(CONFIG_SMP) && !defined(CONFIG_PREEMPT_RT) && !defined(CONFIG_DEBUG_SPINLOCK)

static noinline unsigned long wait_for_lock(spinlock_t *lock, unsigned long flags)
{
	local_irq_restore(flags);
	preempt_enable();
	spin_lock_irqsave(lock, flags);
	return flags;
}

/* A free lock is taken here, since the kernel's function would cost half as much again. */
unsigned long srio_spin_lock_irqsave(spinlock_t *lock)
{
	unsigned long flags;

	local_irq_save(flags);
	preempt_disable();
	if (likely(do_raw_spin_trylock(&lock->rlock)))
		return flags;
	return wait_for_lock(lock, flags);
}

#define unlock(lock)			__raw_spin_unlock(&(lock)->rlock)
#define unlock_irqrestore(lock, flags)	__raw_spin_unlock_irqrestore(&(lock)->rlock, flags)

#else

unsigned long srio_spin_lock_irqsave(spinlock_t *lock)
{
	unsigned long flags;

	spin_lock_irqsave(lock, flags);
	return flags;
}

#define unlock			spin_unlock
#define unlock_irqrestore	spin_unlock_irqrestore

#endif

bool srio_spin_trylock_irqsave(spinlock_t *lock, unsigned long *flags)
{
	return spin_trylock_irqsave(lock, *flags);
}

/* Leaves it to the last local_interrupt_enable() to restore the flags. */
static noinline void unlock_and_hand_over(spinlock_t *lock, unsigned long flags)
{
	_local_interrupt_save_state(flags);
	spin_unlock(lock);
}

/* Rust may drop guards in any order, so this must not undo a later local_interrupt_disable(). */
void srio_spin_unlock_irqrestore(spinlock_t *lock, unsigned long flags)
{
	if (likely(irqs_disabled_flags(flags)))
		unlock(lock);
	else if (likely(!(preempt_count() & HARDIRQ_DISABLE_MASK)))
		unlock_irqrestore(lock, flags);
	else
		unlock_and_hand_over(lock, flags);
}

void srio_rcu_read_lock(void)
{
	rcu_read_lock();
}

void srio_rcu_read_unlock(void)
{
	rcu_read_unlock();
}

u32 srio_ioread32be(const void __iomem *address)
{
	return ioread32be(address);
}

void srio_iowrite32be(u32 value, void __iomem *address)
{
	iowrite32be(value, address);
}

#if defined(CONFIG_PPC32) && !defined(CONFIG_NOT_COHERENT_CACHE)

static __always_inline void zero_line(void *base, unsigned int line)
{
	asm volatile("dcbz %0,%1" : : "b" (base), "r" (line * L1_CACHE_BYTES) : "memory");
}

/* memset() uses the same instruction, but spends two more on its loop for each line. */
void srio_clear_4k(void *memory)
{
	for (void *end = memory + SZ_4K; memory != end; memory += 8 * L1_CACHE_BYTES) {
		zero_line(memory, 0);
		zero_line(memory, 1);
		zero_line(memory, 2);
		zero_line(memory, 3);
		zero_line(memory, 4);
		zero_line(memory, 5);
		zero_line(memory, 6);
		zero_line(memory, 7);
	}
}

/* Both pointers are a word before the next, so that a load and a store can advance them. */
#define PIECE_SIZE 16
#define COPY_PIECE								\
	"lwz %2,4(%1); lwz %3,8(%1); lwz %4,12(%1); lwzu %5,16(%1)\n"		\
	"stw %2,4(%0); stw %3,8(%0); stw %4,12(%0); stwu %5,16(%0)\n"

/* Copies @count whole cache lines, without reading those of the destination. */
#define copy_lines(count, to, from) do {						\
	u32 a, b, c, d;									\
											\
	asm volatile(".rept %6\ndcbz %0,%8\n.rept %7\n" COPY_PIECE ".endr\n.endr"	\
		     : "+&b" (to), "+&b" (from),					\
		       "=&r" (a), "=&r" (b), "=&r" (c), "=&r" (d)			\
		     : "i" (count), "i" (L1_CACHE_BYTES / PIECE_SIZE),			\
		       "r" (sizeof(u32))						\
		     : "memory");							\
} while (0)

/* The compiler would copy bytes, since it does not know the alignment. */
static __always_inline void copy_piece(void *to, const void *from)
{
	u32 a, b, c, d;

	asm volatile(COPY_PIECE
		     : "+&b" (to), "+&b" (from), "=&r" (a), "=&r" (b), "=&r" (c), "=&r" (d)
		     : : "memory");
}

/* memcpy() and memset() would spend a twentieth more on loops and on alignment. */
void srio_copy_padded(void *to, const void *from, size_t length, size_t size)
{
	size_t lines = length / L1_CACHE_BYTES, rest = length % L1_CACHE_BYTES;
	size_t padded_lines = DIV_ROUND_UP(size, L1_CACHE_BYTES) - lines;

	to -= sizeof(u32);
	from -= sizeof(u32);
	/* The compiler takes this for short, and would unroll it by kilobytes. */
#pragma GCC unroll 1
	for (size_t left = lines / 16; left; left--)
		copy_lines(16, to, from);
	if (lines & 8)
		copy_lines(8, to, from);
	if (lines & 4)
		copy_lines(4, to, from);
	if (lines & 2)
		copy_lines(2, to, from);
	if (lines & 1)
		copy_lines(1, to, from);
	if (!padded_lines)
		return;

#pragma GCC unroll 1
	for (void *line = to + sizeof(u32); padded_lines; padded_lines--, line += L1_CACHE_BYTES)
		zero_line(line, 0);
	/* A short rest goes in one piece with the bytes before it. */
	if (lines && rest <= PIECE_SIZE)
		copy_piece(to + rest - PIECE_SIZE, from + rest - PIECE_SIZE);
	else
		memcpy(to + sizeof(u32), from + sizeof(u32), rest);
}

#else

void srio_clear_4k(void *memory)
{
	memset(memory, 0, SZ_4K);
}

void srio_copy_padded(void *to, const void *from, size_t length, size_t size)
{
	memcpy_and_pad(to, size, from, length, 0);
}

#endif
