// SPDX-License-Identifier: GPL-2.0

//! Tells the kernel of a device on the first port, as a fabric manager in user space does.

use testkit::Mport;
use testkit::system::number;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [id, hops, tag, name] = &arguments[..] else {
        panic!("usage: add-device ID HOPS TAG NAME");
    };
    let (id, hops, tag) = (number(id) as u16, number(hops) as u8, number(tag) as u32);
    Mport::open().add_device(id, hops, tag, name).unwrap();
}
