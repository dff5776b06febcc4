// SPDX-License-Identifier: GPL-2.0

//! Any bytes with a good CRC are refused, or are a packet that can be shown, answered and forwarded.

#![no_main]

use sim_fabric::{Body, Frame, Packet, Status};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let frame = Frame::seal(bytes.into());
    // The link refuses a frame that is too short or too long.
    if !frame.is_intact() || frame.is_too_long() {
        return;
    }
    if let Some(packet) = Packet::decode(&frame) {
        assert_eq!(packet.to_string().lines().count(), 1);
        if let Some(answer) = packet.answer(Status::Error, &[]) {
            assert!(answer.encode().is_intact());
        }
        let forwarded = Packet::decode(&packet.encode()).unwrap();
        assert_eq!(
            (forwarded.dest, forwarded.source),
            (packet.dest, packet.source)
        );
        // Only a packet's format tells its CRC and padding from its fields.
        if !matches!(packet.body, Body::Malformed { .. }) {
            assert_eq!(forwarded, packet);
        }
    }
});
