// SPDX-License-Identifier: GPL-2.0

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use srio_link::errors;
use srio_uapi as abi;
use srioctl::{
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

/// The line of a record from its kind on, and its JSON without the fields that repeat the line.
fn shown(kind: u32, first: &[u32]) -> (String, serde_json::Value) {
    let mut record = abi::Event {
        kind,
        ..Default::default()
    };
    record.words[..first.len()].copy_from_slice(first);
    let decoder = decoder();
    let event = decoder.decode(&record);
    let mut json = serde_json::to_value(&event.body).unwrap();
    json.as_object_mut().unwrap().remove("text");
    (
        event
            .to_string()
            .split_once(".000000000 ")
            .unwrap()
            .1
            .into(),
        json,
    )
}

#[test]
fn an_undelivered_send_says_whether_it_may_have_arrived() {
    let (line, json) = shown(abi::EVENT_UNDELIVERED, &[1, 1, 2, 3, 40]);
    assert_eq!(
        line,
        "undelivered message 40 of mailbox 3 to id 2: response time-out; it may have arrived"
    );
    assert_eq!(
        json,
        json!({"kind": "undelivered", "what": "message", "reason": "timed-out",
            "may_have_arrived": true, "id": 2, "mailbox": 3, "number": 40, "info": null})
    );
    let (line, json) = shown(abi::EVENT_UNDELIVERED, &[2, 3, 2, 0, 0x21]);
    assert_eq!(
        line,
        "undelivered doorbell 0x0021 to id 2: too many retries"
    );
    assert_eq!(
        json,
        json!({"kind": "undelivered", "what": "doorbell", "reason": "refused",
            "may_have_arrived": false, "id": 2, "mailbox": null, "number": null, "info": 0x21})
    );
    for newer in [[3, 1], [1, 99]] {
        assert_eq!(shown(abi::EVENT_UNDELIVERED, &newer).1["kind"], "unknown");
    }
}

#[test]
fn the_drivers_repairs_are_spelled_out() {
    let (line, json) = shown(abi::EVENT_TAMPERING, &[0x13c, 0, 0x4000_0000]);
    assert_eq!(
        line,
        "tampering  register 0x13c was changed to 0x00000000; the driver put back 0x40000000"
    );
    assert_eq!(
        json,
        json!({"kind": "tampering", "offset": 0x13c, "found": 0, "restored": 0x4000_0000})
    );
    let (line, json) = shown(abi::EVENT_STUCK_PORT, &[3, 0x2]);
    assert_eq!(
        line,
        "stuck-port the driver dropped the packets held for switch port 3; its status was 0x00000002"
    );
    assert_eq!(json, json!({"kind": "stuck-port", "port": 3, "status": 2}));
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
        words in words(), kind in 0..9u32, seq: u64, time_ns: u64, flags: u32,
    ) {
        let decoder = decoder();
        let event = decoder.decode(&abi::Event { seq, time_ns, kind, flags, words });
        prop_assert_eq!(event.to_string().lines().count(), 1);
        let json = serde_json::to_value(&event).unwrap();
        prop_assert_eq!(&json["seq"], seq);
        prop_assert!(json["kind"].is_string());
        if kind == abi::EVENT_PORT_WRITE {
            prop_assert_eq!(&json["words"], &json!(words));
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
