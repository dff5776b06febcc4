// SPDX-License-Identifier: GPL-2.0

//! Any bytes with a good CRC are refused, or are a packet that can be shown, answered and forwarded.

#![no_main]

use sim_fabric::{Frame, Packet, Status};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(packet) = Packet::decode(&Frame::seal(bytes.into())) {
        assert_eq!(packet.to_string().lines().count(), 1);
        if let Some(answer) = packet.answer(Status::Error, &[]) {
            assert!(answer.encode().is_intact());
        }
        assert_eq!(Packet::decode(&packet.encode()), Some(packet));
    }
});
