// SPDX-License-Identifier: GPL-2.0

//! Serial RapidIO master-port driver: its parameters, and the buses on which it finds controllers.

#![forbid(unsafe_code)]

mod platform;

use srio_controller::Config;
use srio_hal::{
    prelude::*,
    Options, //
};
use srio_link::{
    Setting,
    Settings, //
};

use self::module_parameters as parameters;

srio_support::module_platform_driver! {
    type: platform::Driver<LocalModule>,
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
        dma_staging: bool {
            default: true,
            description: "Freescale: pass long transfers of scattered pages through contiguous buffers",
        },
        fabric_register_access: bool {
            default: true,
            description: "Freescale: let other devices access the registers, as discovery needs",
        },
        keep_firmware_windows: bool {
            default: true,
            description: "Freescale: keep the inbound windows that firmware has opened outside RAM",
        },
        messages_by_port: bool {
            default: false,
            description: "Freescale: the chip chooses the unit for a message by its port, not its mailbox",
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

/// The value of a numeric parameter that was not given.
const UNSET: i32 = -1;

impl platform::Module for LocalModule {
    fn options() -> Options {
        Options {
            accept_all: parameters::accept_all.value(),
            fabric_register_access: parameters::fabric_register_access.value(),
            keep_firmware_windows: parameters::keep_firmware_windows.value(),
            messages_by_port: parameters::messages_by_port.value(),
            dma_staging: parameters::dma_staging.value(),
            cpu_read_max: parameters::cpu_read_max.value(),
            cpu_write_max: parameters::cpu_write_max.value(),
        }
    }

    #[inline(never)]
    fn config(dev: &Device) -> Result<KBox<Config>> {
        let config = Config {
            event_records: parameters::event_records.value(),
            settings: [settings(dev, 0)?, settings(dev, 1)?],
        };
        Ok(KBox::new(config, GFP_KERNEL)?)
    }
}

/// The settings with which port `index` starts.
fn settings(dev: &Device, index: u8) -> Result<Settings> {
    // Two links never end at the same port of the same partner.
    let partner_port = if index == 0 {
        parameters::partner_port.value()
    } else {
        parameters::second_partner_port.value()
    };
    let given = [
        (
            Setting::AutoRecovery,
            (parameters::auto_recovery.value()).into(),
        ),
        (Setting::RetrainLimit, parameters::retrain_limit.value()),
        (
            Setting::ResponseTimeout,
            parameters::response_timeout_us.value(),
        ),
        (
            Setting::SwitchTimeToLive,
            parameters::switch_time_to_live_us.value(),
        ),
        (Setting::PartnerPort, partner_port),
        (Setting::PartnerBlock, parameters::partner_block.value()),
        (Setting::PartnerMap, parameters::partner_map.value()),
    ];

    let mut settings = Settings::default();
    for (setting, value) in given.into_iter().filter(|(_, value)| *value != UNSET) {
        // CAST: No setting takes what the other negative values become.
        settings = settings.with(setting, value as u32).map_err(|_| {
            dev_err!(
                dev,
                "parameter {}={value} is out of range\n",
                setting.name()
            );
            EINVAL
        })?;
    }
    Ok(settings)
}
