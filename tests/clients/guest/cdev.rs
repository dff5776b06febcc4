// SPDX-License-Identifier: GPL-2.0

//! rio_mport_cdev, on a scanned backplane.

use std::path::Path;
use std::time::Duration;

use testkit::mport::register::{BASE_ID, COMPONENT_TAG};
use testkit::mport::{ENDPOINT, Event};
use testkit::sim::peek;
use testkit::system::{DEVICES, attribute, endpoint, number};
use testkit::{Mport, PATIENCE, errno, simctl};

pub fn properties() {
    const GBAUD_3_125: u8 = 3;
    const FOUR_LANES: u8 = 2;
    let port = Mport::open();
    let found = port.properties().unwrap();
    assert_eq!(
        (found.hdid, found.id, found.index, found.sys_size),
        (0, 0, 0, 0)
    );
    assert_eq!(
        (found.link_speed, found.link_width),
        (GBAUD_3_125, FOUR_LANES)
    );
    assert_eq!(port.index().unwrap(), 0);

    let mut block = [0; 8];
    port.read_block(2, ENDPOINT, 0, &mut block).unwrap();
    assert_eq!(
        block,
        std::array::from_fn(|word| peek("node2", 4 * word as u32))
    );
}

pub fn events() {
    let port = Mport::open();
    port.enable_doorbells(0x100, 0x1ff).unwrap();
    port.enable_port_writes().unwrap();

    port.doorbell(2, 0x1ab).unwrap();
    assert_eq!(
        port.next_event(PATIENCE),
        Some(Event::Doorbell {
            source: 2,
            info: 0x1ab
        })
    );
    simctl("port-writes 1 0 port=3");
    let mut report = [0; 16];
    (report[0], report[2]) = (peek("switch", COMPONENT_TAG), 3);
    assert_eq!(port.next_event(PATIENCE), Some(Event::PortWrite(report)));

    port.disable_doorbells(0x100, 0x1ff).unwrap();
    port.disable_port_writes().unwrap();
    port.doorbell(2, 0x1ab).unwrap();
    simctl("port-writes 1 0");
    assert_eq!(port.next_event(Duration::from_millis(100)), None);
}

pub fn devices_come_and_go() {
    let port = Mport::open();
    let scanned = endpoint(3);
    port.delete_device(scanned.file_name().unwrap().to_str().unwrap())
        .unwrap();
    assert!(!scanned.exists());

    let card = Path::new(DEVICES).join("card");
    port.add_device(3, ENDPOINT, 0x77, "card").unwrap();
    assert_eq!(endpoint(3), card);
    assert_eq!(
        number(&attribute(card.join("did"))),
        (peek("node3", 0) >> 16).into()
    );
    assert_eq!(
        errno(port.add_device(99, ENDPOINT, 0x78, "absent")),
        libc::EIO
    );
    port.delete_device("card").unwrap();
    assert!(!card.exists());
}

/// The new id must be the one on the wire, or the answers would go astray.
pub fn id_and_tag() {
    const ROUTE_SELECT: u32 = 0x70;
    const ROUTE_PORT: u32 = 0x74;
    let port = Mport::open();
    port.set_component_tag(0xfeed).unwrap();
    assert_eq!(peek("host", COMPONENT_TAG), 0xfeed);

    port.write(1, 0, ROUTE_SELECT, 0x42).unwrap();
    port.write(1, 0, ROUTE_PORT, 0).unwrap();
    port.set_host_id(0x42).unwrap();
    assert_eq!(peek("host", BASE_ID) >> 16, 0x42);
    assert_eq!(port.properties().unwrap().hdid, 0x42);
    simctl("received node1");
    port.doorbell(1, 5).unwrap();
    assert_eq!(
        testkit::sim::count(&simctl("received node1"), "source"),
        0x42
    );
}
