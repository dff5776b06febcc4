// SPDX-License-Identifier: GPL-2.0
//! The properties of the QEMU device.

use std::borrow::Cow;
use std::path::Path;

pub struct Settings<'a> {
    pub fabric: &'a Path,
    pub node: Cow<'a, str>,
    pub hub: Option<&'a Path>,
    pub trace: Option<&'a Path>,
}
