// SPDX-License-Identifier: GPL-2.0

//! Captures in words, and settings in text.

use proptest::prelude::*;
use srio_link::{errors, settings::Invalid, Capture, Change, Setting, Settings};
use srio_uapi::Error;

fn physical(capture: [u32; 4]) -> String {
    let capture = Capture(Error {
        port_detect: 1 << 18,
        attributes: 1,
        capture,
        ..Error::default()
    });
    capture.describe(&[]).to_string()
}

#[test]
fn a_captured_packet_is_decoded_with_either_id_size() {
    assert_eq!(
        physical([0x000a_0201, 0x0000_1234, 0, 0]),
        "recoverable: packet_crc; doorbell from 0x1 to 0x2"
    );
    assert_eq!(
        physical([0xf805_0201, 0x4b07_1234, 0x567d_0000, 0]),
        "recoverable: packet_crc; NWRITE from 0x1 to 0x2 at 0x112345678"
    );
    assert_eq!(
        physical([0x0012_0102, 0x0304_4b07, 0x1234_5678, 0]),
        "recoverable: packet_crc; NREAD from 0x304 to 0x102 at 0x12345678"
    );
    assert_eq!(
        physical([0x0016_0102, 0x0304_1234, 0x5678_0000, 0]),
        "recoverable: packet_crc; SWRITE from 0x304 to 0x102 at 0x12345678"
    );
}

#[test]
fn vendor_bits_are_named_or_stay_raw() {
    let capture = Capture(Error {
        lt_detect: 0x80,
        lt_address: 0x0010_0ff8,
        lt_ids: 0x0000_0003,
        lt_control: 0x5500_0000,
        ..Error::default()
    });
    let packet = "NWRITE_R from 0x3 to 0x0 at 0x100ff8";
    assert_eq!(
        capture.describe(errors::FREESCALE).to_string(),
        format!("notification: inbound_window_crossed; {packet}")
    );
    assert_eq!(
        capture.describe(&[]).to_string(),
        format!("notification: lt_detect=0x80; {packet}")
    );
}

#[test]
fn the_worst_error_gives_the_class() {
    let capture = Capture(Error {
        status: 0x0300_0002,
        port_detect: 1,
        ..Error::default()
    });
    assert_eq!(
        capture.describe(&[]).to_string(),
        "fatal: failed_threshold degraded_threshold link_timeout"
    );
}

#[test]
fn settings_that_contradict_each_other_are_refused() {
    let settings = Settings::default();
    assert_eq!(
        settings.with(Setting::FailedThreshold, 64),
        Err(Invalid::ThresholdOrder)
    );
    assert_eq!(
        settings.with(Setting::LinkTimeout, 20_000),
        Err(Invalid::TimeoutOrder)
    );
    assert!(settings.with(Setting::FailedThreshold, 0).is_ok());
}

proptest! {
    #[test]
    fn any_words_are_described_on_one_line(words: [u32; 16]) {
        let text = Capture(Error::from_words(words)).describe(errors::FREESCALE).to_string();
        prop_assert!(text.contains(':') && !text.contains('\n'));
    }

    #[test]
    fn a_change_survives_its_stored_form(state in 0..4u32, cause in 0..15u32, failure in 0..6u32, width in 0..3u32, duration: u32) {
        let mut words = [0; 16];
        words[..5].copy_from_slice(&[state, cause, failure, width, duration]);
        prop_assert_eq!(Change::from_words(words).map(|change| change.to_words()), Some(words));
    }

    #[test]
    fn what_a_setting_shows_can_be_written_back(
        setting in prop::sample::select(Setting::ALL),
        value in prop_oneof![0..16u32, 0..2000u32, any::<u32>()],
    ) {
        let settings = Settings::default().with(setting, value).unwrap_or_default();
        let typed = format!(" {}\r\n", settings.text(setting)).to_uppercase();
        prop_assert_eq!(setting.parse(&typed), Ok(settings.get(setting)));
    }
}
