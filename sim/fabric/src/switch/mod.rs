// SPDX-License-Identifier: GPL-2.0

//! Switches. Each family has its own registers, routes and events around the same [`Core`].

mod burst;
mod congestion;
mod cps;
mod crossbar;
mod generic;
mod multicast;
mod rxs;
mod shared;

use std::any::Any;

use crate::Device;
pub(crate) use cps::Cps;
pub(crate) use generic::StandardSwitch;
pub(crate) use rxs::Rxs;
pub(crate) use shared::Burst;
use shared::Core;

/// The core of `device`, if that is a switch.
pub(crate) fn core_of(device: &mut dyn Device) -> Option<&mut Core> {
    let device: &mut dyn Any = device;
    if device.is::<Rxs>() {
        return device.downcast_mut::<Rxs>().map(|switch| &mut switch.core);
    }
    if device.is::<StandardSwitch>() {
        return device
            .downcast_mut::<StandardSwitch>()
            .map(|switch| &mut switch.core);
    }
    device.downcast_mut::<Cps>().map(|switch| &mut switch.core)
}
