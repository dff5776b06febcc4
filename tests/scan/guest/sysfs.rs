// SPDX-License-Identifier: GPL-2.0

//! The files that every device has.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;

use testkit::sim::peek;
use testkit::system::{attribute, number};

pub fn common_attributes_match(device: &Path, node: &str) {
    let read = |name| number(&attribute(device.join(name))) as u32;
    let [identity, revision, assembly, information] =
        [0, 4, 8, 12].map(|offset| peek(node, offset));
    assert_eq!(read("did") << 16 | read("vid"), identity, "{node}");
    assert_eq!(read("device_rev"), revision, "{node}");
    assert_eq!(read("asm_did") << 16 | read("asm_vid"), assembly, "{node}");
    assert_eq!(read("asm_rev"), information >> 16, "{node}");
    let [vendor, model, assembler, board] = ["vid", "did", "asm_vid", "asm_did"].map(read);
    assert_eq!(
        attribute(device.join("modalias")),
        format!("rapidio:v{vendor:04X}d{model:04X}av{assembler:04X}ad{board:04X}")
    );

    let mut config = [0; 16];
    fs::File::open(device.join("config"))
        .unwrap()
        .read_exact_at(&mut config, 0)
        .unwrap();
    assert_eq!(
        config[..],
        [identity, revision, assembly, information]
            .map(u32::to_be_bytes)
            .concat()
    );
}
