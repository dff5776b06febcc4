/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRIO_TRACE_CALLS_H
#define SRIO_TRACE_CALLS_H

#include <linux/device.h>

void srio_trace_link_state(const struct device *dev, u8 port, const char *text);
void srio_trace_link_phase(const struct device *dev, u8 port, const char *text);
void srio_trace_link_error(const struct device *dev, u8 port, u32 status, u32 port_detect,
			   u32 lt_detect);
void srio_trace_message(const struct device *dev, u16 source, u16 length);

#endif
