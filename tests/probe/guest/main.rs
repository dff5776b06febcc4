// SPDX-License-Identifier: GPL-2.0

//! Two ports on one controller, in `tests/fabrics/two-ports.toml`. They share one id register.

use testkit::client::ENTRIES;
use testkit::mport::ENDPOINT;
use testkit::mport::register::{BASE_ID, COMPONENT_TAG};
use testkit::sim::{count, peek};
use testkit::system::{DEVICES, list, port_ids, try_scan};
use testkit::traffic::echo_message;
use testkit::{Client, Mport, PATIENCE, errno, pattern, simctl};

/// The endpoint behind each port, and its id. They differ, so that a packet on the wrong port
/// reaches nobody.
const NODES: [(&str, u16); 2] = [("node1", 1), ("node-b", 2)];

fn main() {
    assert_eq!(port_ids(), [0, 1]);
    (0..2).for_each(|port| try_scan(port).unwrap());
    simctl(&format!("poke node-b {BASE_ID} 0x20002"));
    simctl("poke switch-b 0x70 2");
    simctl("poke switch-b 0x74 1");
    for (index, (node, id)) in (0..).zip(NODES) {
        let port = Mport::open_id(index).unwrap();
        assert_eq!(port.index().unwrap(), index.into());
        assert_eq!(
            port.read(id, ENDPOINT, COMPONENT_TAG).unwrap(),
            peek(node, COMPONENT_TAG)
        );
        port.doorbell(id, 0x40).unwrap();
        assert_eq!(count(&simctl(&format!("received {node}")), "info"), 0x40);
    }
    assert_eq!(list(DEVICES).len(), 4);

    // A mailbox belongs to the first port that opens it.
    for owner in [0, 1] {
        let [ours, theirs] = [owner, 1 - owner].map(|port| Client::open_id(port).unwrap());
        let open = |client: &Client, mailbox| {
            [
                client.open_rx(mailbox, ENTRIES),
                client.open_tx(mailbox, ENTRIES),
            ]
            .map(errno)
        };
        assert_eq!(open(&ours, 0), [0; 2]);
        assert_eq!(open(&theirs, 0), [libc::EBUSY; 2]);
        assert_eq!(open(&theirs, 1), [0; 2]);
        echo_message(&ours, NODES[usize::from(owner)].1, &pattern(1, 4096));
        echo_message(&theirs, NODES[usize::from(1 - owner)].1, &pattern(2, 4096));
    }

    for (index, (_, id)) in (0..).zip(NODES) {
        let client = Client::open_id(index).unwrap();
        client.listen_for_doorbells(0x41, 0x41).unwrap();
        assert_eq!(client.ring(id, 0x41, 1).unwrap(), [0]);
        assert_eq!(client.next_doorbell(PATIENCE).unwrap().source, id);
    }
}
