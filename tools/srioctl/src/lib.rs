// SPDX-License-Identifier: GPL-2.0

//! Decodes the records of `/dev/srioN`. Nothing here touches a device.

#![forbid(unsafe_code)]

mod codes;
pub mod event;
pub mod lines;
pub mod pasted;
pub mod port_write;
pub mod rack_file;
pub mod saved;
