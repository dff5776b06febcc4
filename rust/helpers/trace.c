// SPDX-License-Identifier: GPL-2.0
/* The trace events, and functions through which Rust can reach them. */

#include "trace_calls.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

void srio_trace_link_state(const struct device *dev, u8 port, const char *text)
{
	trace_srio_link_state(dev, port, text);
}

void srio_trace_link_phase(const struct device *dev, u8 port, const char *text)
{
	trace_srio_link_phase(dev, port, text);
}

void srio_trace_link_error(const struct device *dev, u8 port, u32 status, u32 port_detect,
			   u32 lt_detect)
{
	trace_srio_link_error(dev, port, status, port_detect, lt_detect);
}

void srio_trace_message(const struct device *dev, u16 source, u16 length)
{
	trace_srio_message(dev, source, length);
}
