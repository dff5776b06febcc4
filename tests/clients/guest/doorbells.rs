// SPDX-License-Identifier: GPL-2.0

//! Doorbells between two guests.

use testkit::{Client, PATIENCE, sh};

use crate::pair::peer_id;

/// Both guests run this. A C645x takes these 16 values, though not in their order.
pub fn exchange() {
    let client = Client::open();
    client.listen_for_doorbells(0, 15).unwrap();
    for _ in 0..4 {
        sh("barrier");
        assert_eq!(client.ring(peer_id(), 0, 16).unwrap(), [0; 16]);
        let mut arrived = [(); 16].map(|()| client.next_doorbell(PATIENCE).unwrap().info);
        arrived.sort_unstable();
        assert!(arrived.into_iter().eq(0..16), "{arrived:?}");
    }
}
