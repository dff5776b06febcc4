// SPDX-License-Identifier: GPL-2.0

//! Any record, and any pasted text, decodes to one line and to JSON.

#![no_main]

use srio_uapi as abi;
use srioctl::event::{Decoder, Sender};
use srioctl::pasted;

libfuzzer_sys::fuzz_target!(|input: (u8, u32, u64, abi::Words, &str)| {
    let (kind, flags, time_ns, words, text) = input;
    let switch = Sender {
        name: "switch".into(),
        has_profile: true,
    };
    let decoder = Decoder {
        senders: [(1, switch)].into(),
        controller_errors: srio_link::errors::FREESCALE,
    };
    let event = decoder.decode(&abi::Event {
        seq: 0,
        time_ns,
        kind: kind.into(),
        flags,
        words: pasted::parse(text).unwrap_or(words),
    });
    assert_eq!(event.to_string().lines().count(), 1);
    assert!(serde_json::to_value(&event).unwrap()["kind"].is_string());
});
