// SPDX-License-Identifier: GPL-2.0

//! Each allocation fails in turn.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use srio::{Doorbells, Mailbox, Options, Port, Range};
use testkit::client::ENTRIES;
use testkit::device::open_srio;
use testkit::system::{DEVICES, first_port_id, list, port_ids};
use testkit::{Client, amount, check_traffic, errno, scan, sh, switch};

use testkit::binding::control;

/// Fails one allocation of this thread at a time, but none of the kernel's checkers' own.
struct Injector(File);

impl Injector {
    fn new() -> Self {
        sh("cd /sys/kernel/debug
            for knob in fail*/ignore-gfp-* fail*/verbose fail_page_alloc/min-order; do
                echo 0 >$knob
            done
            echo 1 >failslab/cache-filter
            for cache in /sys/kernel/slab/*; do
                case ${cache##*/} in
                kmemleak_* | debug_objects_*) ;;
                *) echo 1 >$cache/failslab ;;
                esac
            done");
        Self(testkit::device::open("/proc/thread-self/fail-nth").unwrap())
    }

    /// Gives the errno of `call`, or `None` if it makes fewer than `nth` allocations.
    fn fail(&self, nth: u32, call: impl FnOnce() -> io::Result<()>) -> Option<i32> {
        self.0.write_at(nth.to_string().as_bytes(), 0).unwrap();
        let error = errno(call());
        let mut left = [0; 1];
        self.0.read_at(&mut left, 0).unwrap();
        self.0.write_at(b"0", 0).unwrap();
        (left == *b"0").then_some(error)
    }
}

/// What a driver claims outside the heap, which kmemleak watches.
fn claims() -> String {
    sh(
        "cat /proc/iomem; grep -c srio /proc/interrupts /proc/misc || true; grep -c ioremap /proc/vmallocinfo || true",
    )
}

pub fn probe() {
    control("unbind").unwrap();
    let unbound = claims();
    let injector = Injector::new();
    let (mut tried, mut failed) = (0, 0);
    for nth in (1..).step_by(amount(5, 1)) {
        let Some(error) = injector.fail(nth, || control("bind")) else {
            break;
        };
        tried += 1;
        // The kernel has a fallback for some allocations, and does without others.
        if error == 0 {
            control("unbind").unwrap();
        } else {
            failed += 1;
        }
        assert_eq!(port_ids(), [], "after allocation {nth}");
        assert!(
            !fs::read_to_string("/proc/interrupts")
                .unwrap()
                .contains("srio"),
            "after {nth}"
        );
    }
    println!("{tried} allocations were made to fail, and {failed} of them failed the probe");
    assert!(failed > 10);

    control("unbind").unwrap();
    assert_eq!(claims(), unbound);
    control("bind").unwrap();
    assert_eq!(port_ids(), [0]);
    scan();
    check_traffic(1, 0);
}

/// Leaves a switch for an unbind to free.
pub fn switch_addition() {
    let (file, injector) = (open_srio(0), Injector::new());
    let mut failed = 0;
    // The driver's own allocations come first.
    for nth in (1..12).chain((12..).step_by(amount(5, 1))) {
        match injector.fail(nth, || switch::add(&file, 0xff, 0, "top")) {
            None => break,
            Some(0) => switch::remove(&file, "top").unwrap(),
            Some(_) => failed += 1,
        }
        assert!(list(DEVICES).is_empty(), "after allocation {nth}");
    }
    println!("{failed} allocations failed an addition");
    assert!(failed > 5);
}

pub fn mailbox_open() {
    scan();
    let injector = Injector::new();
    // The client allocates a buffer for each inbound entry, and those are not under test.
    for (open, entries) in [
        (Client::open_tx as fn(&_, _, _) -> _, ENTRIES),
        (Client::open_rx, 4),
    ] {
        let mut failed = 0;
        for nth in 1.. {
            let client = Client::open();
            match injector.fail(nth, || open(&client, 0, entries)) {
                None => break,
                Some(0) => {}
                Some(error) => {
                    assert_eq!(error, libc::ENOMEM);
                    open(&client, 0, entries).expect("the next try");
                    failed += 1;
                }
            }
        }
        println!("{failed} allocations failed an open");
        assert!(failed > 3);
    }
    check_traffic(1, 0);
}

pub fn program_files() {
    let (injector, port) = (Injector::new(), Port::open(first_port_id()).unwrap());
    let options = Options {
        send_buffers: 2,
        receive_buffers: 16,
        ..Options::BOTH
    };
    let open = || {
        let (_mailbox, doorbells) = (
            Mailbox::open_with(&port, 0, options)?,
            Doorbells::open(&port)?,
        );
        doorbells.add(Range::new(0..=15))
    };
    let mut failed = 0;
    for nth in 1.. {
        let call = || open().map_err(|error| io::Error::from(error.errno()));
        match injector.fail(nth, call) {
            None => break,
            Some(0) => {}
            Some(libc::ENOMEM) => failed += 1,
            Some(error) => panic!("allocation {nth} gave error {error}"),
        }
    }
    println!("{failed} allocations failed a program's open");
    assert!(failed > 20);
    check_traffic(1, 0);
}
