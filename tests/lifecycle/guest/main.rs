// SPDX-License-Identifier: GPL-2.0

//! The driver comes and goes while it is in use.

mod allocation;
mod removal;

use std::io;
use std::path::PathBuf;
use std::{fs, sync::LazyLock};

use testkit::system::list;

const DRIVER: &str = "/sys/bus/platform/drivers/srio";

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

fn control(file: &str) -> io::Result<()> {
    fs::write(format!("{DRIVER}/{file}"), CONTROLLER.to_str().unwrap())
}

testkit::checks!(
    allocation::probe,
    allocation::mailbox_open,
    removal::with_a_busy_file,
    removal::with_a_mapping,
    removal::under_flood,
);
