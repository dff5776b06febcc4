// SPDX-License-Identifier: GPL-2.0

//! The module's parameters, as plain values for the layers below.

use kernel::{
    device::Device,
    prelude::*, //
};
use srio_controller::Config;
use srio_hal::Options;
use srio_link::{
    Setting,
    Settings, //
};

use crate::module_parameters as parameters;

/// The value of a numeric parameter that was not given.
const UNSET: i32 = -1;

pub(crate) fn options() -> Options {
    Options {
        accept_all: parameters::accept_all.value(),
        fabric_register_access: parameters::fabric_register_access.value(),
        cpu_read_max: parameters::cpu_read_max.value(),
        cpu_write_max: parameters::cpu_write_max.value(),
    }
}

#[inline(never)]
pub(crate) fn config(dev: &Device) -> Result<KBox<Config>> {
    let config = Config {
        event_records: parameters::event_records.value(),
        settings: [settings(dev, 0)?, settings(dev, 1)?],
    };
    Ok(KBox::new(config, GFP_KERNEL)?)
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
