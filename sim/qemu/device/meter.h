/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_METER_H
#define SRIO_METER_H

/* Maps the instruction counter and the profiler. Needs -icount. */
void meter_add(Object *owner);

#endif
