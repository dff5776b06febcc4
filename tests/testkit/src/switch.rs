// SPDX-License-Identifier: GPL-2.0

//! Adding and removing switches through `/dev/srioN`.

use std::fs::File;
use std::io;

use srio_uapi::{IOC_ADD_SWITCH, IOC_REMOVE_SWITCH, Switch};

use crate::device::ioctl;

pub fn argument(destid: u16, hopcount: u8, name: &str) -> Switch {
    let mut switch = Switch {
        destid,
        hopcount,
        ..Switch::default()
    };
    switch.name[..name.len()].copy_from_slice(name.as_bytes());
    switch
}

pub fn call(file: &File, request: u32, mut switch: Switch) -> io::Result<()> {
    assert!([IOC_ADD_SWITCH, IOC_REMOVE_SWITCH].contains(&request));
    // SAFETY: Both requests take this type, which holds no address.
    unsafe { ioctl(file, request, &mut switch) }.map(drop)
}

pub fn add(file: &File, id: u16, hops: u8, name: &str) -> io::Result<()> {
    call(file, IOC_ADD_SWITCH, argument(id, hops, name))
}

pub fn remove(file: &File, name: &str) -> io::Result<()> {
    call(file, IOC_REMOVE_SWITCH, argument(0, 0, name))
}
