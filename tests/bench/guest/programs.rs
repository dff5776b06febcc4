// SPDX-License-Identifier: GPL-2.0

//! A program's messages, counting everything that the CPU does meanwhile. Mainline has no such
//! interface, so its figure is that of the kernel client, with as many buffers.

use std::thread::sleep;
use std::time::Duration;

use srio::{Mailbox, MessageBuffer, Options, Port, Rings};
use testkit::{pattern, scan, simctl, stat};

use crate::counter::Counter;
use crate::latency;
use crate::meter::{Cost, await_phase, figure, is_srio, soon};
use crate::streams::{self, LARGEST, OPERATIONS};

fn port(echo: &str) -> Port {
    scan();
    simctl(&format!("set node1 echo {echo}"));
    Port::open(0).unwrap()
}

/// Like the kernel client, it sends what it has prepared beforehand.
fn send(length: u32) -> Cost {
    let mut sender = Rings::open(&port("off"), 0).unwrap().sender;
    for index in 0..sender.buffers() {
        sender.buffer_at(index).unwrap().fill(0x5a);
    }
    let before = stat("node1", "messages_received");
    let cost = Cost::of(|| {
        let mut left = OPERATIONS;
        while left != 0 || sender.in_flight() != 0 {
            while left != 0
                && let Some(buffer) = sender.buffer()
            {
                buffer.submit(1, length as usize);
                left -= 1;
            }
            assert!(sender.wait(None).unwrap());
            sender.completions().for_each(|it| it.result().unwrap());
        }
    });
    let delivered = stat("node1", "messages_received") - before;
    assert_eq!(delivered, OPERATIONS.into());
    cost.per(OPERATIONS)
}

fn receive() -> Cost {
    let mut receiver = Rings::open(&port("off"), 0).unwrap().receiver;
    soon(&format!(
        "message node1 host 0 {LARGEST} count={OPERATIONS} seed=0"
    ));
    let cost = Cost::of(|| {
        let mut next = 0u32;
        while next != OPERATIONS {
            assert!(receiver.wait(None).unwrap());
            let first = next;
            for message in receiver.arrivals() {
                assert_eq!(message.data()[..4], next.to_be_bytes());
                next += 1;
            }
            receiver.release((next - first) as usize);
        }
    });
    cost.per(OPERATIONS)
}

pub fn user_streams() {
    // The first is over sooner than the link's poll comes round.
    for (name, length, phases) in [
        ("user-stream-send-64", 64, 7),
        ("user-stream-send-4096", LARGEST, 1),
    ] {
        let cost = Cost::over_phases(phases, || match is_srio() {
            true => send(length),
            false => streams::send(name, length, OPERATIONS, 1),
        });
        cost.report_instructions(name);
    }
    let cost = if is_srio() {
        receive()
    } else {
        streams::receive()
    };
    cost.report_instructions("user-stream-receive-4096");
}

/// The mean cost of `trip` after a silence.
fn mean_of(mut trip: impl FnMut()) -> Cost {
    let counter = Counter::open();
    // The first touches its pages.
    trip();
    // The module's meter takes longer to start and stop than this does, so it gives only the rest.
    latency::mean_trip(|counted| match counted {
        true => Cost::of(&mut trip),
        false => Cost {
            instructions: counter.measure(&mut trip).into(),
            ..Cost::default()
        },
    })
}

/// Like the kernel client, it spins until the send has completed and the echo has come.
fn ring_round_trip(polled: bool) -> Cost {
    let options = Options {
        polled,
        ..Options::BOTH
    };
    let Rings {
        mut sender,
        mut receiver,
    } = Rings::open_with(&port("on"), 0, options).unwrap();
    let request: [u8; 64] = pattern(1, 64).try_into().unwrap();
    mean_of(|| {
        let mut buffer = sender.buffer().unwrap();
        buffer[..64].copy_from_slice(&request);
        buffer.submit(1, 64);
        sender.kick().unwrap();
        while receiver.held() == 0 || sender.in_flight() != 0 {
            if polled {
                sender.kick().unwrap();
            }
            sender.completions().for_each(|it| it.result().unwrap());
        }
        assert_eq!(
            receiver.arrivals().next().unwrap().data()[..4],
            request[..4]
        );
        receiver.release(1);
    })
}

fn plain_round_trip() -> Cost {
    let (mailbox, mut buffer) = (Mailbox::open(&port("on"), 0).unwrap(), MessageBuffer::new());
    let request = pattern(1, 64);
    mean_of(|| {
        mailbox.send(1, &request).unwrap();
        assert_eq!(
            mailbox.receive(&mut buffer).unwrap().data()[..4],
            request[..4]
        );
    })
}

pub fn user_round_trips() {
    let measures: [(_, fn() -> Cost); _] = [
        ("user-round-trip", || ring_round_trip(true)),
        ("user-round-trip-interrupt", || ring_round_trip(false)),
        ("user-round-trip-plain", plain_round_trip),
    ];
    for (name, measure) in measures {
        let cost = if is_srio() {
            measure()
        } else {
            latency::echo()
        };
        cost.report_instructions(name);
    }
}

/// The most that a program can ask of the driver at once.
pub fn user_interrupts_off() {
    let port = port("off");
    let largest = Options {
        send_buffers: 1024,
        receive_buffers: 256,
        ..Options::BOTH
    };
    let Rings {
        mut sender,
        mut receiver,
    } = Rings::open_with(&port, 0, largest).unwrap();
    simctl("message node1 host 0 4096 count=256");
    (2..=3).for_each(|node| _ = simctl(&format!("answer node{node} retry 100")));
    let mut send_in_turn = |count| {
        (0..count).for_each(|n| sender.buffer().unwrap().submit(2 + n % 2, 4096));
        sender.kick().unwrap();
    };
    // These make both cards known as full.
    send_in_turn(2);
    sleep(Duration::from_millis(1000));

    let gap = latency::longest_gap(await_phase(), || {
        receiver.release(256);
        send_in_turn(1022);
        sleep(Duration::from_millis(20));
    });
    figure("user-irqs-off-worst", gap as f64 / 1e3);
    (2..=3).for_each(|node| _ = simctl(&format!("answer node{node} retry 0")));
}
