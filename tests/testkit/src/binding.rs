// SPDX-License-Identifier: GPL-2.0

//! Binding and unbinding the controller.

use std::io;
use std::path::PathBuf;
use std::{fs, sync::LazyLock};

use crate::system::{DRIVER, list};

/// The controller's name on the platform bus. The first use must find it bound.
static CONTROLLER: LazyLock<PathBuf> = LazyLock::new(|| {
    let device = list(DRIVER)
        .into_iter()
        .find(|entry| entry.join("of_node").exists());
    device
        .expect("srio is not bound")
        .file_name()
        .unwrap()
        .into()
});

pub fn control(file: &str) -> io::Result<()> {
    fs::write(format!("{DRIVER}/{file}"), CONTROLLER.to_str().unwrap())
}
