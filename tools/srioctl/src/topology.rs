// SPDX-License-Identifier: GPL-2.0

//! The fabric as the kernel's scan left it in sysfs.

use crate::{
    device::{mport::Target, read_number},
    failure::usage,
};
use anyhow::Result;
use std::path::Path;

const DEVICES: &str = "/sys/bus/rapidio/devices";

/// The hop count that passes every switch.
pub const TO_ENDPOINT: u8 = 0xff;

pub fn target_of(name: &str) -> Result<Target> {
    let folder = Path::new(DEVICES).join(name);
    if !folder.exists() {
        return Err(usage(format!("there is no device {name} in {DEVICES}")));
    }
    let hops = folder.join("hopcount");
    Ok(Target::Remote {
        id: read_number(&folder.join("destid"))?,
        hops: if hops.exists() {
            read_number(&hops)?
        } else {
            TO_ENDPOINT
        },
    })
}
