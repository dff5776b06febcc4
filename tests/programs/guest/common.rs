// SPDX-License-Identifier: GPL-2.0

//! What the checks share.

use std::thread::sleep;
use std::time::{Duration, Instant};

use srio::{Message, Outcome, Port, Receiver, SendError, Sender};
use testkit::system::first_port_id;
use testkit::traffic::assert_holds;
use testkit::{PATIENCE, simctl};

pub const SOON: Option<Duration> = Some(PATIENCE);

/// Opens the port, has the nodes echo or not, and empties their logs.
pub fn port(echo: bool) -> Port {
    for node in 1..=3 {
        simctl(&format!(
            "set node{node} echo {}",
            if echo { "on" } else { "off" }
        ));
        taken_by(node);
    }
    Port::open(first_port_id()).unwrap()
}

/// The first word of each message that a node has taken since the last call.
pub fn taken_by(node: u16) -> Vec<u32> {
    let log = simctl(&format!("received node{node}"));
    let heads = log.lines().filter_map(|line| line.split_once("head="));
    heads
        .map(|(_, head)| u32::from_str_radix(&head[..8], 16).unwrap())
        .collect()
}

pub fn outcome(result: Result<(), SendError>) -> Outcome {
    result.map_or_else(|failure| failure.outcome(), |()| Outcome::Delivered)
}

/// Submits `bytes`, and returns the buffer that has them.
pub fn submit(sender: &mut Sender, id: u16, bytes: &[u8]) -> usize {
    let mut buffer = sender.buffer().unwrap();
    let index = buffer.index();
    buffer[..bytes.len()].copy_from_slice(bytes);
    buffer.submit(id, bytes.len());
    index
}

/// Waits for every send, and returns its buffer and outcome in the order of completion.
pub fn outcomes(sender: &mut Sender) -> Vec<(usize, Outcome)> {
    let mut all = Vec::new();
    while sender.in_flight() != 0 {
        assert!(sender.wait(SOON).unwrap(), "a send was never completed");
        all.extend(
            sender
                .completions()
                .map(|it| (it.buffer(), outcome(it.result()))),
        );
    }
    all
}

/// Checks the bytes of `message`, and all that it says of itself.
#[track_caller]
pub fn assert_message(port: &Port, message: &Message, source: u16, bytes: &[u8]) {
    let has = port.capabilities();
    assert_holds(message.data(), bytes);
    let length = has.padded_length(bytes.len());
    assert_eq!(
        message.length(),
        length.filter(|_| has.has_message_length())
    );
    assert_eq!(message.source(), has.has_message_source().then_some(source));
}

/// Takes the oldest message, once there is one.
#[track_caller]
pub fn expect(port: &Port, receiver: &mut Receiver, source: u16, bytes: &[u8]) {
    assert!(receiver.wait(SOON).unwrap(), "no message came");
    assert_message(port, &receiver.arrivals().next().unwrap(), source, bytes);
    receiver.release(1);
}

/// Waits with no call into the driver.
#[track_caller]
pub fn within(limit: Duration, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < limit, "it took over {limit:?}");
        sleep(Duration::from_micros(200));
    }
}

pub fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}
