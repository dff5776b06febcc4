// SPDX-License-Identifier: GPL-2.0

//! Peers that send as fast as they are answered, while a process wants the one CPU.

use std::fs::File;
use std::hint::black_box;
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use srio::{Port, Rings};
use testkit::client::LARGEST_MESSAGE;
use testkit::device::readable_within;
use testkit::sim::count;
use testkit::system::first_port_id;
use testkit::{Client, Controller, PATIENCE, pattern, sh, simctl};

use crate::frames::socket;

const LEAST_SHARE: f64 = 0.2;
/// Longer than the driver serves a burst of messages or doorbells at full speed.
const ONSET: Duration = Duration::from_millis(12);
/// The same for port-writes.
const PORT_WRITE_ONSET: Duration = Duration::from_millis(50);
const WINDOW: Duration = Duration::from_millis(20);

const LENGTH: usize = 64;
const FRAMES: u32 = 6000;
/// From each of two nodes. They fit in the client's queue.
const DOORBELLS: u32 = 16_000;

/// Returns the turns of a loop in each second.
fn spin(length: Duration) -> f64 {
    let (start, mut turns) = (Instant::now(), 0);
    while start.elapsed() < length {
        (0..1000).for_each(|turn| _ = black_box(turn));
        turns += 1;
    }
    f64::from(turns) / start.elapsed().as_secs_f64()
}

/// Spins through `floods`, each of which is a command and the time at which it starts. The last
/// starts [`ONSET`] before the share is taken. Returns the reply to each.
fn keep_a_share(floods: &[(Duration, String)]) -> Vec<String> {
    let undisturbed = spin(Duration::from_millis(4));
    let last = floods.iter().map(|flood| flood.0).max().unwrap();
    let start = Instant::now();
    thread::scope(|scope| {
        let senders = Vec::from_iter(floods.iter().map(|(delay, command)| {
            scope.spawn(move || {
                sleep(*delay);
                simctl(command)
            })
        }));
        spin(last + ONSET);
        // Time that was lost beyond the onset is part of the window.
        let late = start.elapsed().saturating_sub(last + ONSET);
        let share = spin(WINDOW) / undisturbed * WINDOW.div_duration_f64(WINDOW + late);
        println!("a process keeps {:.1}%", 100.0 * share);
        assert!(share >= LEAST_SHARE);
        for (sender, (_, command)) in senders.iter().zip(floods) {
            assert!(!sender.is_finished(), "{command} was too short");
        }
        senders.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

/// A C645x fails at once the messages that it has no room for.
fn refuses_messages() -> bool {
    Controller::present() == Controller::C645x
}

fn listen_for_frames() -> File {
    sh("modprobe rionet; ip link set eth0 up; usleep 10000");
    socket(libc::ETH_P_ALL as u16)
}

fn frame_flood() -> String {
    let (count, gap_ns) = match refuses_messages() {
        true => (4 * FRAMES, 2000),
        false => (FRAMES, 0),
    };
    format!("message node1 host 0 {LENGTH} count={count} gap={gap_ns} seed=0")
}

fn check_message(message: &[u8], last: &mut Option<u32>) {
    let serial = u32::from_be_bytes(*message.first_chunk().unwrap());
    assert!(last.replace(serial) < Some(serial), "{serial} is late");
    assert_eq!(message[..LENGTH], pattern(serial, LENGTH));
}

fn check_frames(socket: &mut File, reply: &str) {
    let acknowledged = count(reply, "done");
    assert!(
        acknowledged == FRAMES.into() || refuses_messages(),
        "{reply}"
    );
    let (mut frame, mut last) = ([0; LARGEST_MESSAGE], None);
    for received in 0..acknowledged {
        assert!(
            readable_within(socket, PATIENCE),
            "only {received} of {acknowledged} frames came"
        );
        socket.read_exact(&mut frame).unwrap();
        check_message(&frame, &mut last);
    }
}

pub fn of_frames() {
    let mut socket = listen_for_frames();
    let replies = keep_a_share(&[(Duration::ZERO, frame_flood())]);
    check_frames(&mut socket, &replies[0]);
}

pub fn of_a_programs_mailbox() {
    let mut rings = Rings::open(&Port::open(first_port_id()).unwrap(), 1).unwrap();
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let program = scope.spawn(|| {
            let (mut received, mut last) = (0, None);
            while rings.receiver.wait(Some(WINDOW)).unwrap() || !is_over.load(SeqCst) {
                let messages = rings.receiver.arrivals();
                let count = messages
                    .map(|it| check_message(it.data(), &mut last))
                    .count();
                rings.receiver.release(count);
                received += count as u64;
            }
            received
        });
        let flood = format!("message node1 host 1 {LENGTH} count=100000 seed=0");
        let replies = keep_a_share(&[(Duration::ZERO, flood)]);
        is_over.store(true, SeqCst);
        assert_eq!(program.join().unwrap(), count(&replies[0], "done"));
    });
}

pub fn of_everything() {
    let (mut socket, client) = (listen_for_frames(), Client::open());
    client.listen_for_doorbells(2, 3).unwrap();
    let reports = (PORT_WRITE_ONSET + 2 * (ONSET + WINDOW)).as_micros() / 2;
    let ring = |node| format!("doorbell node{node} host {node} count={DOORBELLS}");
    let replies = keep_a_share(&[
        (PORT_WRITE_ONSET, frame_flood()),
        (PORT_WRITE_ONSET, ring(2)),
        (PORT_WRITE_ONSET, ring(3)),
        (Duration::ZERO, format!("port-writes {reports} 2000")),
    ]);

    check_frames(&mut socket, &replies[0]);
    let mut rung = [0; 2];
    for _ in 0..2 * DOORBELLS {
        rung[usize::from(client.next_doorbell(PATIENCE).unwrap().info - 2)] += 1;
    }
    assert_eq!(rung, [DOORBELLS; 2], "{replies:?}");
    assert!(client.next_doorbell(Duration::ZERO).is_err());
}
