/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM srio

#if !defined(SRIO_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SRIO_TRACE_H

#include <linux/device.h>
#include <linux/tracepoint.h>

DECLARE_EVENT_CLASS(srio_link,
	TP_PROTO(const struct device *dev, u8 port, const char *text),
	TP_ARGS(dev, port, text),
	TP_STRUCT__entry(
		__string(device, dev_name(dev))
		__field(u8, port)
		__string(text, text)
	),
	TP_fast_assign(
		__assign_str(device);
		__entry->port = port;
		__assign_str(text);
	),
	TP_printk("%s port %u: %s", __get_str(device), __entry->port, __get_str(text))
);

/* The link has changed its state. */
DEFINE_EVENT(srio_link, srio_link_state,
	TP_PROTO(const struct device *dev, u8 port, const char *text),
	TP_ARGS(dev, port, text)
);

/* Recovery has entered another phase. */
DEFINE_EVENT(srio_link, srio_link_phase,
	TP_PROTO(const struct device *dev, u8 port, const char *text),
	TP_ARGS(dev, port, text)
);

/* Errors were captured. */
TRACE_EVENT(srio_link_error,
	TP_PROTO(const struct device *dev, u8 port, u32 status, u32 port_detect, u32 lt_detect),
	TP_ARGS(dev, port, status, port_detect, lt_detect),
	TP_STRUCT__entry(
		__string(device, dev_name(dev))
		__field(u8, port)
		__field(u32, status)
		__field(u32, port_detect)
		__field(u32, lt_detect)
	),
	TP_fast_assign(
		__assign_str(device);
		__entry->port = port;
		__entry->status = status;
		__entry->port_detect = port_detect;
		__entry->lt_detect = lt_detect;
	),
	TP_printk("%s port %u: status=%#010x port_detect=%#010x lt_detect=%#010x",
		  __get_str(device), __entry->port, __entry->status, __entry->port_detect,
		  __entry->lt_detect)
);

/* A client has fetched a message, from a controller that gives its source and length. */
TRACE_EVENT(srio_message,
	TP_PROTO(const struct device *dev, u16 source, u16 length),
	TP_ARGS(dev, source, length),
	TP_STRUCT__entry(
		__string(device, dev_name(dev))
		__field(u16, source)
		__field(u16, length)
	),
	TP_fast_assign(
		__assign_str(device);
		__entry->source = source;
		__entry->length = length;
	),
	TP_printk("%s source=%u length=%u", __get_str(device), __entry->source, __entry->length)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
