// SPDX-License-Identifier: GPL-2.0

//! The link's files in sysfs, its uevents and its trace events.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::fd::AsRawFd;

use testkit::system::{attribute, list, logged};
use testkit::{errno, host, sh, simctl, wait_for};

use crate::link::*;

/// Each setting, with values at the edges of its range and values just outside.
const RANGES: [(&str, &[&str], &[&str]); 18] = [
    ("auto_recovery", &["0", "1"], &["2", "on"]),
    (
        "counted_errors",
        &["0x00000000", "0x007e0037"],
        &["0x8", "0xffffffff"],
    ),
    ("degraded_threshold", &["0", "254"], &["255", "256"]),
    (
        "failed_policy",
        &["keep-trying", "drop", "stop", "drain"],
        &["0", "12", "dro"],
    ),
    ("failed_threshold", &["0", "65", "255"], &["1", "64", "256"]),
    (
        "interrupt_errors",
        &["0x00000000", "0xffc000ff"],
        &["0x100", "0xffffffff"],
    ),
    (
        "leak_period_ms",
        &["0", "1", "10000000"],
        &["2", "100000000"],
    ),
    (
        "link_timeout_us",
        &["10", "19999"],
        &["0", "9", "20000", "50001"],
    ),
    (
        "partner_block",
        &["0x100", "0xfffc", "unknown"],
        &["0xfc", "0x102", "0x10000", "0xffffffff"],
    ),
    ("partner_map", &["1", "2", "unknown"], &["0", "3"]),
    (
        "partner_port",
        &["0", "255", "unknown"],
        &["256", "4294967295"],
    ),
    ("poll_interval_ms", &["1", "1000"], &["0", "1001"]),
    (
        "response_timeout_us",
        &["100", "100000"],
        &["0", "99", "100001"],
    ),
    ("retrain_limit", &["0", "8"], &["9"]),
    ("retry_threshold", &["0", "255"], &["256"]),
    (
        "switch_time_to_live_us",
        &["0", "100", "100000"],
        &["99", "100001"],
    ),
    ("time_to_live_us", &["51", "100000"], &["0", "50", "100001"]),
    (
        "width_override",
        &["lane0", "lane2", "auto"],
        &["2", "lane1", "4x"],
    ),
];

const NEVER_VALID: [&[u8]; 9] = [
    b"\n",
    b"-1",
    b"0x",
    b"1 1",
    b"1.0",
    b"4294967296",
    b"1\x001",
    b"\xff\xfe",
    &[b'9'; 4096],
];

/// The registers that the settings program.
fn registers() -> Vec<String> {
    let offsets = [
        0x120, 0x124, 0x15c, 0x60c, 0x644, 0x668, 0x66c, 0x10080, 0x10124, 0x10140,
    ];
    let host = offsets
        .map(host::register)
        .into_iter()
        .map(|offset| simctl(&format!("peek host {offset}")));
    pause(1000);
    host.chain([simctl("peek switch 0x102c")]).collect()
}

pub fn settings() {
    let files = list(port_file("link_settings"));
    let names: Vec<_> = files.iter().map(|file| file.file_name().unwrap()).collect();
    assert_eq!(names, RANGES.map(|range| range.0));

    for (file, (name, good, bad)) in files.iter().zip(RANGES) {
        wait_for_link("up");
        let (default, programmed) = (attribute(file), registers());
        for value in bad.iter().map(|text| text.as_bytes()).chain(NEVER_VALID) {
            let shown = String::from_utf8_lossy(value);
            assert_eq!(
                errno(fs::write(file, value)),
                libc::EINVAL,
                "{name} took {shown:?}"
            );
        }
        assert_eq!(
            (attribute(file), registers()),
            (default.clone(), programmed.clone())
        );

        let mut effects = Vec::new();
        for value in good {
            set(name, format!(" {}\r\n", value.to_uppercase()));
            assert_eq!(attribute(file), *value);
            wait_for_link("up");
            effects.push(registers());
        }
        let in_software = ["auto_", "partner_", "poll_", "retrain_"];
        let programs = !in_software.iter().any(|prefix| name.starts_with(prefix));
        assert_eq!(
            effects[0] != effects[1],
            programs,
            "the registers after setting {name}"
        );
        set(name, default);
        wait_for_link("up");
        assert_eq!(registers(), programmed);
    }
    assert!(logged(&["auto_recovery", "out of range"]));

    for value in NEVER_VALID.into_iter().chain([&b"reset"[..]]) {
        assert_eq!(
            errno(fs::write(port_file("link/request"), value)),
            libc::EINVAL
        );
    }
    request("Recover\r\n").unwrap();
    for file in [list(port_file("link")), list(port_file("link_counters"))].concat() {
        let (readable, writable) = (
            fs::read(&file).is_ok(),
            File::options().write(true).open(&file).is_ok(),
        );
        let is_request = file.ends_with("request");
        assert_eq!(
            (readable, writable),
            (!is_request, is_request || file.ends_with("partner_record")),
            "{file:?}"
        );
    }

    sh("rmmod srio");
    for parameter in [
        "partner_port=256",
        "partner_block=0x102",
        "retrain_limit=-2",
        "response_timeout_us=99",
    ] {
        sh(&format!(
            "modprobe srio {parameter}; test -z \"$(ls /sys/class/rapidio_port)\"; rmmod srio"
        ));
        assert!(logged(&[
            parameter.split('=').next().unwrap(),
            "parameter",
            "out of range"
        ]));
    }
    sh("modprobe srio");
}

/// Waits for sysfs to signal a change of `file`, and reads it again.
fn next_value(file: &mut File) -> String {
    let mut entry = libc::pollfd {
        fd: file.as_raw_fd(),
        events: libc::POLLPRI,
        revents: 0,
    };
    // SAFETY: The array has the one entry that the count says.
    assert_eq!(
        unsafe { libc::poll(&mut entry, 1, 10_000) },
        1,
        "poll did not wake"
    );
    let mut text = String::new();
    file.rewind()
        .and_then(|()| file.read_to_string(&mut text))
        .unwrap();
    text
}

pub fn notifications() {
    const TRACING: &str = "/sys/kernel/tracing";
    sh(&format!(
        "mount -t tracefs none {TRACING} 2>/dev/null || true; echo 1 >{TRACING}/events/srio/enable"
    ));
    sh(
        "uevent sh -c 'echo $ACTION $SRIO_LINK_STATE $SRIO_LINK_CAUSE >>/tmp/uevents' >/dev/null & usleep 200000",
    );
    let trained = format!("up at {}x", lanes());
    let mut state = File::open(port_file("link/state")).unwrap();
    state.read_to_end(&mut Vec::new()).unwrap();

    simctl("link OUR_END down");
    assert_eq!(next_value(&mut state), "down\n");
    assert_eq!((show("width"), counter("link_downs")), ("none".into(), 1));
    simctl("link OUR_END up");
    while next_value(&mut state) != "up\n" {}
    assert!((1..10_000).contains(&testkit::system::number(&show("last_duration_us"))));

    let expected = "change down link-down\nchange recovering link-down\nchange up link-down\n";
    wait_for("the uevents", || {
        fs::read_to_string("/tmp/uevents").is_ok_and(|text| text == expected)
    });

    simctl("unsolicited node1 0");
    wait_for("the error", || {
        Tally::Shared.counter("unsolicited_response") == 1
    });
    let trace = attribute(format!("{TRACING}/trace"));
    let mut rest = trace.as_str();
    for event in [
        "watch -> down",
        "down (link-down)",
        "compare -> verify",
        &trained,
        "lt_detect=0x00800000",
    ] {
        rest = rest
            .split_once(event)
            .unwrap_or_else(|| panic!("no {event:?} in order in {trace}"))
            .1;
    }
    sh(&format!("echo 0 >{TRACING}/events/srio/enable"));
}
