// SPDX-License-Identifier: GPL-2.0
/*
 * A page of registers with which a guest under -icount counts its own
 * instructions and samples its program counter. Samples are taken from outside,
 * so they cost the guest nothing and reach code that runs with interrupts off.
 */
#include "qemu/osdep.h"
#include "exec/icount.h"
#include "hw/core/cpu.h"
#include "qemu/timer.h"
#include "system/address-spaces.h"
#include "system/memory.h"
#include "meter.h"

#define METER_BASE 0xf0001000
#define METER_SIZE 0x1000

enum {
    /* Read: instructions executed so far, modulo 2^32. */
    METER_INSTRUCTIONS = 0,
    /* Write: the mean number of instructions between samples; 0 stops. */
    METER_SAMPLE_PERIOD = 4,
    /* Read: takes one sampled address, or 0 when none is left. */
    METER_NEXT_SAMPLE = 8,
    /* Read: how often that address was sampled. */
    METER_SAMPLE_HITS = 12,
};

static struct {
    MemoryRegion region;
    QEMUTimer *timer;
    GRand *random;
    GHashTable *hits;
    uint32_t period;
    uint32_t taken_hits;
} meter;

/* A fixed period could fall into step with a loop. */
static void schedule_sample(int64_t delay)
{
    delay += g_rand_int_range(meter.random, 1, 2 * meter.period);
    timer_mod(meter.timer, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + delay);
}

static void take_sample(void *unused)
{
    CPUState *cpu = first_cpu;
    gpointer address = GUINT_TO_POINTER(cpu->cc->get_pc(cpu));
    guint hits = GPOINTER_TO_UINT(g_hash_table_lookup(meter.hits, address));

    if (cpu->halted) {
        /* Only another timer can wake it. */
        schedule_sample(MAX(qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL,
                                                       QEMU_TIMER_ATTR_ALL), 0));
        return;
    }
    g_hash_table_insert(meter.hits, address, GUINT_TO_POINTER(hits + 1));
    schedule_sample(0);
}

static uint32_t next_sample(void)
{
    GHashTableIter samples;
    gpointer address, hits;

    g_hash_table_iter_init(&samples, meter.hits);
    if (!g_hash_table_iter_next(&samples, &address, &hits)) {
        return 0;
    }
    g_hash_table_iter_remove(&samples);
    meter.taken_hits = GPOINTER_TO_UINT(hits);
    return GPOINTER_TO_UINT(address);
}

static uint64_t meter_read(void *unused, hwaddr offset, unsigned size)
{
    switch (offset) {
    case METER_INSTRUCTIONS:
        return (uint32_t)icount_get_raw();
    case METER_NEXT_SAMPLE:
        return next_sample();
    case METER_SAMPLE_HITS:
        return meter.taken_hits;
    default:
        return 0;
    }
}

static void meter_write(void *unused, hwaddr offset, uint64_t value,
                        unsigned size)
{
    if (offset != METER_SAMPLE_PERIOD) {
        return;
    }
    meter.period = MIN(value, UINT16_MAX);
    if (meter.period) {
        schedule_sample(0);
    } else {
        timer_del(meter.timer);
    }
}

static const MemoryRegionOps meter_ops = {
    .read = meter_read,
    .write = meter_write,
    .endianness = DEVICE_BIG_ENDIAN,
    .valid = { .min_access_size = 4, .max_access_size = 4 },
};

void meter_add(Object *owner)
{
    meter.timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, take_sample, NULL);
    meter.random = g_rand_new_with_seed(1);
    meter.hits = g_hash_table_new(NULL, NULL);
    memory_region_init_io(&meter.region, owner, &meter_ops, NULL, "meter",
                          METER_SIZE);
    memory_region_add_subregion(get_system_memory(), METER_BASE, &meter.region);
}
