// SPDX-License-Identifier: GPL-2.0

//! `srio.h` says what the Rust definitions say, to a 64-bit and to a 32-bit compiler.

use srio_link::{Cause, Failure, Reason, State, Width};
use srioctl::abi::*;
use std::{
    io::Write,
    mem::offset_of,
    process::{Command, Stdio},
};

macro_rules! layout {
    ($c:literal, $rust:ty: $($field:ident)*) => {
        [$((
            format!("offsetof(struct {}, {})", $c, stringify!($field)),
            offset_of!($rust, $field),
        )),*]
    };
}

macro_rules! constants {
    ($($name:ident)*) => { [$((format!("SRIO_{}", stringify!($name)), $name as usize)),*] };
}

/// C expressions, each with the value that it must have.
fn facts() -> Vec<(String, usize)> {
    let mut facts = Vec::new();
    facts.extend(layout!("srio_event", Event: seq time_ns kind flags words));
    facts.extend(layout!("srio_gap", Gap: missed cause));
    facts.extend(layout!("srio_atomic", Atomic: address destid op size value));
    facts.extend(
        layout!("srio_info", Info: version capacity next_seq overwritten by_interrupt
        by_polling discards core_dropped core_rejected reserved),
    );
    facts.extend(
        constants!(EVENT_PORT_WRITE EVENT_GAP EVENT_LINK EVENT_ERROR EVENT_POLLED
        GAP_DISCARDED GAP_OVERWRITTEN ATOMIC_INCREMENT ATOMIC_DECREMENT ATOMIC_SET ATOMIC_CLEAR
        ATOMIC_TEST_AND_SWAP IOC_MAGIC EVENT_UNDELIVERED EVENT_TAMPERING EVENT_STUCK_PORT
        UNDELIVERED_MESSAGE UNDELIVERED_DOORBELL),
    );
    // The decoder takes these records word by word.
    for (member, fields) in [
        ("undelivered", "what reason destid mailbox number"),
        ("tampering", "offset found restored"),
        ("stuck_port", "port status"),
    ] {
        facts.extend(fields.split(' ').enumerate().map(|(word, field)| {
            (
                format!("offsetof(struct srio_event, {member}.{field})"),
                offset_of!(Event, words) + 4 * word,
            )
        }));
    }
    let others = [
        ("SRIO_ABI_VERSION", VERSION as usize),
        ("sizeof(struct srio_event)", size_of::<Event>()),
        ("_IOC_SIZE(SRIO_IOC_INFO)", size_of::<Info>()),
        ("_IOC_SIZE(SRIO_IOC_ATOMIC)", size_of::<Atomic>()),
        ("_IOC_NR(SRIO_IOC_INFO)", IOC_INFO.into()),
        ("_IOC_NR(SRIO_IOC_SEEK)", IOC_SEEK.into()),
        ("_IOC_NR(SRIO_IOC_ATOMIC)", IOC_ATOMIC.into()),
    ];
    facts.extend(others.map(|(expression, value)| (expression.into(), value)));

    let name =
        |prefix, name: &str| format!("SRIO_{prefix}_{}", name.to_uppercase().replace('-', "_"));
    facts.extend(
        State::ALL
            .iter()
            .map(|&it| (name("LINK", it.name()), it as usize)),
    );
    facts.extend(
        Cause::ALL
            .iter()
            .map(|&it| (name("CAUSE", it.name()), it as usize)),
    );
    facts.extend(
        Failure::ALL
            .iter()
            .map(|&it| (name("FAILURE", it.name()), it as usize)),
    );
    facts.extend(
        Width::ALL
            .iter()
            .map(|&it| (name("WIDTH", it.name()), it as usize)),
    );
    facts.extend(
        Reason::ALL
            .iter()
            .map(|&it| (name("REASON", it.name()), it as usize)),
    );
    facts
}

#[test]
fn the_header_matches_on_both_word_sizes() {
    let header = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../include/uapi/linux/srio.h"
    );
    let assertion =
        |(expression, value)| format!("_Static_assert({expression} == {value}, \"\");\n");
    let source: String = facts().into_iter().map(assertion).collect();
    for compiler in ["gcc", "powerpc-linux-gnu-gcc"] {
        let mut child = Command::new(compiler)
            .args([
                "-fsyntax-only",
                "-Wall",
                "-Wpadded",
                "-Werror",
                "-include",
                "stddef.h",
            ])
            .args(["-include", header, "-xc", "-"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(source.as_bytes())
            .unwrap();
        assert!(child.wait().unwrap().success(), "{compiler}");
    }
}
