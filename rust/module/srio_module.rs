// SPDX-License-Identifier: GPL-2.0

//! Serial RapidIO master-port driver: its parameters, and the buses on which it finds controllers.

#![forbid(unsafe_code)]

mod parameters;
mod platform;

srio_support::module_platform_driver! {
    type: platform::Driver,
    name: "srio",
    description: "Serial RapidIO master-port driver",
    license: "GPL",
    params: {
        event_records: u32 {
            default: 131072,
            description: "Records in each port's event log, from 16 to 1048576",
        },
        cpu_read_max: u16 {
            default: 0,
            description: "Freescale: the CPU makes reads of up to this many bytes; at most 256",
        },
        cpu_write_max: u16 {
            default: 64,
            description: "Freescale: the same, for writes that need no response",
        },
        fabric_register_access: bool {
            default: true,
            description: "Freescale: let other devices access the registers, as discovery needs",
        },
        accept_all: bool {
            default: false,
            description: "Accept packets for any id, the port's own that a switch sends back included",
        },
        auto_recovery: bool {
            default: true,
            description: "Recover the link without being asked",
        },
        retrain_limit: i32 {
            default: -1,
            description: "Attempts to retrain a link that comes up narrow; -1 for the default",
        },
        partner_port: i32 {
            default: -1,
            description: "The link partner's port number; -1 to learn it",
        },
        second_partner_port: i32 {
            default: -1,
            description: "The same, for a controller's second port",
        },
        partner_block: i32 {
            default: -1,
            description: "Offset of the link partner's LP-Serial block; -1 to learn it",
        },
        partner_map: i32 {
            default: -1,
            description: "Register map of that block, 1 or 2; -1 to learn it",
        },
        switch_time_to_live_us: i32 {
            default: -1,
            description: "Time-to-live for a neighbouring switch that has none; 0, the default, leaves it alone",
        },
        response_timeout_us: i32 {
            default: -1,
            description: "Time allowed for a response, in microseconds; -1 for the default",
        },
    },
}
