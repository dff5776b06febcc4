// SPDX-License-Identifier: GPL-2.0

//! Any file gives a fabric that can run, or a message.

#![no_main]

use sim_fabric::{Description, Fabric};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Description::parse(bytes).and_then(|file| Fabric::without_controllers(&file)) {
        Ok(mut fabric) => (0..1000).take_while(|_| fabric.step()).for_each(drop),
        Err(mistake) => assert!(!mistake.to_string().is_empty()),
    }
});
