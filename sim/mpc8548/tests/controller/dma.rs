// SPDX-License-Identifier: GPL-2.0
//! The DMA engine.

use sim_fabric::{Machine, pattern};
use sim_mpc8548::map::region::DMA;

use crate::bench::{Bench, LTLEDCSR};
use crate::windows::with_window;

const CHAIN: u32 = 0x1000;
const LAST: u32 = 1;
const LOCAL: u32 = 0x0005_0000;
/// NREAD or NWRITE to the node, past the windows.
const BYPASS: u32 = 0x20c4_0004;
const BYPASS_WITH_RESPONSE: u32 = 0x20c5_0004;
/// Running, with the end-of-chain and error interrupts.
const MODE: u32 = 0x141;

fn link(bench: &mut Bench, index: u32, from: [u32; 2], to: [u32; 2], len: u32, next: u32) {
    bench.put_words(
        CHAIN + 32 * index,
        &[from[0], from[1], to[0], to[1], 0, next, len, 0],
    );
}

fn start(bench: &mut Bench) {
    for (offset, value) in [(0, 0), (4, !0), (0xc, CHAIN), (0, MODE)] {
        bench.store(DMA, offset, value);
    }
}

fn status(bench: &mut Bench) -> u64 {
    bench.load(DMA, 4, 4).unwrap()
}

#[test]
fn a_chain_moves_exact_bytes_at_every_alignment() {
    let mut bench = with_window("", 0x8004_5015);
    let data = pattern(1, 0).take(9000).collect::<Vec<_>>();
    bench.ram.write(0x1_0003, &data).unwrap();
    for (offset, len) in (0..8).flat_map(|offset| [1, 7, 257, 9000].map(|len| (offset, len))) {
        bench.ram.write(0x2_0000, &[0xee; 9002]).unwrap();
        link(
            &mut bench,
            0,
            [LOCAL, 0x1_0003],
            [LOCAL, 0x8000_0ff0 + offset],
            len,
            CHAIN + 32,
        );
        link(
            &mut bench,
            1,
            [BYPASS, 0xff0 + offset],
            [LOCAL, 0x2_0001],
            len,
            LAST,
        );
        start(&mut bench);
        bench.wait();
        assert_eq!((status(&mut bench), bench.ram.irq(20)), (0x8, true));
        let expected = [&[0xee], &data[..len as usize], &[0xee]].concat();
        assert_eq!(bench.bytes(0x2_0000, expected.len()), expected);
    }
    bench.violated(&[]);
}

#[test]
fn a_chain_of_pages_fills_the_link() {
    let mut bench = Bench::new("");
    for page in 0..256 {
        let (kind, next) = match page {
            255 => (BYPASS_WITH_RESPONSE, LAST),
            _ => (BYPASS, CHAIN + 32 * (page + 1)),
        };
        link(
            &mut bench,
            page,
            [LOCAL, page << 12],
            [kind, page << 12],
            4096,
            next,
        );
    }
    start(&mut bench);
    while !bench.ram.irq(20) {
        assert!(bench.fabric.step());
    }
    let megabytes_per_second = (256 << 12) * 1000 / bench.fabric.now();
    assert!(
        (1130..=1159).contains(&megabytes_per_second),
        "{megabytes_per_second}"
    );
}

#[test]
fn continue_extends_a_chain_whether_it_runs_or_has_ended() {
    for ended in [false, true] {
        let mut bench = Bench::new("");
        link(&mut bench, 0, [LOCAL, 0], [LOCAL, 0x2_0000], 4096, LAST);
        start(&mut bench);
        bench.run(if ended { "sleep 100000" } else { "sleep 500" });
        link(&mut bench, 1, [LOCAL, 0], [LOCAL, 0x3_0000], 8, LAST);
        bench.put_words(CHAIN + 20, &[(CHAIN + 32) | 0x8]);
        bench.store(DMA, 0, MODE | 0x2);
        bench.wait();
        assert_eq!(
            status(&mut bench),
            0xa,
            "the end of the chain, and the link's own interrupt"
        );
        assert_eq!(bench.count("stats host", "dma_descriptors"), 2);
    }
}

#[test]
fn an_unanswered_read_fails_the_transfer() {
    let mut bench = Bench::new("");
    bench.run("mute node on");
    link(
        &mut bench,
        0,
        [BYPASS, 0],
        [LOCAL, 0x2_0000],
        0x1_0000,
        LAST,
    );
    start(&mut bench);
    bench.wait();
    assert_eq!((status(&mut bench), bench.ram.irq(20)), (0x80, true));
}

#[test]
fn an_aborted_channel_is_busy_until_late_data_has_landed() {
    let mut bench = Bench::new("");
    bench.run("fill node 0 8 byte=7");
    bench.run("delay node 50");
    link(
        &mut bench,
        0,
        [BYPASS, 0],
        [LOCAL, 0x2_0000],
        0x1_0000,
        LAST,
    );
    start(&mut bench);
    bench.run("sleep 5000");
    bench.store(DMA, 0, MODE | 0x8);
    assert_eq!(
        (status(&mut bench), bench.bytes(0x2_0000, 1)),
        (0x4, vec![0])
    );
    bench.wait();
    assert_eq!((status(&mut bench), bench.bytes(0x2_0000, 1)), (0, vec![7]));
    assert_eq!(bench.count("stats host", "dma_bytes"), 4096);
}

const MAINTENANCE_WINDOW: u32 = 0x8007_7015;
const INCREMENT_WINDOW: u32 = 0x800c_5015;
const PLAIN_WINDOW: u32 = 0x8004_5015;
const BUFFER: [u32; 2] = [LOCAL, 0x2_0000];
/// The component tag, or the word of memory at the same offset.
const REMOTE: [u32; 2] = [LOCAL, 0x8000_006c];

/// Moves one word with 9 in the buffer and 7 at the node. Returns the status and the buffer.
fn move_word(bench: &mut Bench, from: [u32; 2], to: [u32; 2]) -> (u64, u8) {
    bench.run("poke node 0x6c 7");
    bench.run("store node 0x6c 00000007");
    bench.put_words(BUFFER[1], &[9]);
    link(bench, 0, from, to, 4, LAST);
    start(bench);
    bench.wait();
    bench.violated(&[]);
    (status(bench), bench.bytes(BUFFER[1], 4)[3])
}

#[test]
fn maintenance_and_atomics_go_through_a_window_unless_the_engine_lacks_them() {
    for (window, from, to, buffer) in [
        (MAINTENANCE_WINDOW, REMOTE, BUFFER, 7),
        (MAINTENANCE_WINDOW, BUFFER, REMOTE, 9),
        (INCREMENT_WINDOW, REMOTE, BUFFER, 7),
    ] {
        assert_eq!(
            move_word(&mut with_window("", window), from, to),
            (0x8, buffer)
        );
        let mut bench = with_window("dma_lacks_maintenance = true", window);
        assert_eq!(move_word(&mut bench, from, to), (0x80, 9));
        assert_eq!(bench.count("stats host", "packets_sent"), 0);
    }
    let mut bench = with_window("dma_lacks_maintenance = true", PLAIN_WINDOW);
    assert_eq!(move_word(&mut bench, REMOTE, BUFFER), (0x8, 7));
    assert_eq!(move_word(&mut bench, [0x20c7_0004, 0x6c], BUFFER), (0x8, 7));
}

#[test]
fn only_failures_of_maintenance_and_atomics_can_be_hidden() {
    for (window, from, to, if_hidden) in [
        (MAINTENANCE_WINDOW, REMOTE, BUFFER, 0x8),
        (MAINTENANCE_WINDOW, BUFFER, REMOTE, 0x8),
        (INCREMENT_WINDOW, REMOTE, BUFFER, 0x8),
        (PLAIN_WINDOW, REMOTE, BUFFER, 0x80),
        (PLAIN_WINDOW, BUFFER, REMOTE, 0x80),
    ] {
        for (options, status) in [("", 0x80), ("dma_hides_failures = true", if_hidden)] {
            for (fault, cause) in [
                ("mute node on", 0x0100_0000),
                ("answer node error 100", 0x8000_0000),
            ] {
                let mut bench = with_window(options, window);
                bench.run(fault);
                assert_eq!(move_word(&mut bench, from, to), (status, 9));
                assert_eq!(bench.read(LTLEDCSR), cause);
            }
        }
    }
}

#[test]
fn a_write_whose_failure_is_hidden_ends_before_its_answer() {
    let mut bench = with_window("dma_hides_failures = true", MAINTENANCE_WINDOW);
    bench.run("delay node 50");
    link(&mut bench, 0, BUFFER, REMOTE, 4, LAST);
    start(&mut bench);
    bench.run("sleep 5000");
    assert_eq!(status(&mut bench), 0x8);
}

#[test]
fn the_pointer_may_pass_a_descriptor_that_then_fails() {
    for (options, pointer) in [("", CHAIN), ("dma_pointer_at_prefetch = true", CHAIN + 32)] {
        for (appended, fails) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut bench = Bench::new(options);
            bench.run("delay node 50");
            bench.run(&format!("answer node error 100 count={}", u8::from(fails)));
            let next = if appended { LAST } else { CHAIN + 32 };
            link(&mut bench, 0, BUFFER, [BYPASS_WITH_RESPONSE, 0], 8, next);
            link(&mut bench, 1, BUFFER, [BYPASS_WITH_RESPONSE, 8], 8, LAST);
            start(&mut bench);
            bench.run("sleep 5000");
            if appended {
                bench.put_words(CHAIN + 20, &[CHAIN + 32]);
                bench.store(DMA, 0, MODE | 0x2);
            }
            assert_eq!(bench.load(DMA, 0xc, 4), Ok(pointer.into()));
            bench.wait();
            let expected = if fails {
                (0x80, pointer, 0)
            } else {
                (0x8, CHAIN + 32, 16)
            };
            let current = bench.load(DMA, 0xc, 4).unwrap() as u32;
            let written = bench.count("stats node", "bytes_written");
            assert_eq!((status(&mut bench), current, written), expected);
            bench.violated(&[]);
        }
    }
}
