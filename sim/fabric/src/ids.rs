// SPDX-License-Identifier: GPL-2.0

//! The names of devices, ports and commands.

/// A device's place in the fabric file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(pub(crate) usize);

/// One port of one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct End {
    pub device: DeviceId,
    pub port: usize,
}

/// Names a command until its reply is taken.
pub type Ticket = u64;
