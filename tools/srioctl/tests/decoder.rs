// SPDX-License-Identifier: GPL-2.0

use proptest::{prelude::*, test_runner::RngSeed};
use srio_link::errors;
use srioctl::{
    abi,
    event::{Decoder, Sender},
    pasted,
    port_write::{PORTS, PortWrite},
};

fn decoder() -> Decoder {
    let sender = |name: &str, has_profile| Sender {
        name: name.into(),
        has_profile,
    };
    Decoder {
        senders: [(1, sender("known", true)), (2, sender("strange", false))].into(),
        controller_errors: errors::FREESCALE,
    }
}

fn line(pasted: &str) -> String {
    let record = abi::Event {
        kind: abi::EVENT_PORT_WRITE,
        words: pasted::parse(pasted).unwrap(),
        ..Default::default()
    };
    let text = decoder().decode(&record).to_string();
    text.split_once("port-write ").unwrap().1.into()
}

#[test]
fn each_class_is_named() {
    assert_eq!(
        line("1 80000000 00338503 0"),
        "known port 3: link_initialised"
    );
    assert_eq!(
        line("1 00040001 00298101 0"),
        "known port 1: packet_crc link_timeout"
    );
    assert_eq!(
        line("1 0 001e3600 00400000"),
        "known lt: bad_transaction unsupported_transaction"
    );
    assert_eq!(line("1 0 00005400 0"), "known cfg: force_local");
    assert_eq!(line("1 0 00001400 0"), "known i2c: checksum");
    assert_eq!(line("1 0 00002000 0"), "known jtag: unfinished_write");
    assert_eq!(line("1 0 00456100 0"), "known lane 5: ready_lost");
}

#[test]
fn what_is_not_known_stays_raw() {
    let raw = "80000000 00338503 00000000";
    assert_eq!(
        line(&format!("2 {raw}")),
        format!("strange: raw 00000002 {raw}")
    );
    assert_eq!(
        line(&format!("9 {raw}")),
        format!("tag 0x9: raw 00000009 {raw}")
    );
    assert_eq!(
        line("1 0 ee02 0 7"),
        "known port 2: raw 00000001 00000000 0000ee02 00000000 00000007"
    );
    assert_eq!(
        line("1 0 81ff 0"),
        "known port: packet_crc raw 00000001 00000000 000081ff 00000000"
    );
}

#[test]
fn pasted_words_may_come_in_any_dress() {
    let clean = pasted::parse("1 a 2a8500 0");
    for text in [
        "\u{feff}0X1, 0xA, 0x002A8500, 0\r",
        "[  3.25] 0x00: 00000001 0000000a 002a8500 00000000",
        "7 1.5 port-write 00:s:0001: raw 1 a 2a8500 0",
    ] {
        assert_eq!(pasted::parse(text), clean, "{text}");
    }
    let error = |text: &str| pasted::parse(text).unwrap_err();
    assert!(error("1 2 3").contains("at least 4"));
    assert!(error(&"1 ".repeat(17)).contains("at most 16"));
    assert!(error("1 2 3 100000000").contains("\"100000000\""));
}

/// Mostly small words, so that known tags, causes and states come up.
fn words() -> impl Strategy<Value = abi::Words> {
    prop::array::uniform16(prop_oneof![0..4u32, any::<u32>()])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4096,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_record_gives_one_line_and_valid_json(
        words in words(), kind in 0..6u32, seq: u64, time_ns: u64, flags: u32,
    ) {
        let decoder = decoder();
        let event = decoder.decode(&abi::Event { seq, time_ns, kind, flags, words });
        prop_assert_eq!(event.to_string().lines().count(), 1);
        let json = serde_json::to_value(&event).unwrap();
        prop_assert_eq!(&json["seq"], seq);
        prop_assert!(json["kind"].is_string());
        if kind == abi::EVENT_PORT_WRITE {
            prop_assert_eq!(&json["words"], &serde_json::json!(words));
        }
    }

    #[test]
    fn a_decoded_port_exists(words: abi::Words) {
        prop_assert!(PortWrite::decode(words, None).port.is_none_or(|port| port < PORTS));
    }

    #[test]
    fn a_raw_line_can_be_pasted_back(words in words()) {
        prop_assert_eq!(pasted::parse(&PortWrite::raw(words, None).to_string()), Ok(words));
    }
}
