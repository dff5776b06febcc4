// SPDX-License-Identifier: GPL-2.0

//! Test data, and round trips through an endpoint that echoes.

use crate::client::LARGEST_MESSAGE;
use crate::mport::{ENDPOINT, register};
use crate::{Client, Mport, PATIENCE};

/// The chip behind the first port, for tests that meet a limit of one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controller {
    Mpc8548,
    C645x,
}

impl Controller {
    pub fn present() -> Self {
        const FREESCALE: u16 = 0x0002;
        match Mport::open()
            .read_local(register::IDENTITY)
            .expect("local read") as u16
        {
            FREESCALE => Self::Mpc8548,
            _ => Self::C645x,
        }
    }
}

/// The bytes that `simctl` sends and stores for `seed`.
pub fn pattern(seed: u32, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length.next_multiple_of(4)];
    let mut word = seed;
    for chunk in bytes.as_chunks_mut().0 {
        *chunk = word.to_be_bytes();
        word = word.wrapping_add(0x9e37_79b1);
    }
    bytes.truncate(length);
    bytes
}

/// Checks that a receive buffer holds `message`, and then only zeros.
#[track_caller]
pub fn assert_holds(buffer: &[u8], message: &[u8]) {
    static ZEROS: [u8; LARGEST_MESSAGE] = [0; LARGEST_MESSAGE];
    let (head, tail) = buffer.split_at(message.len());
    if head != message || tail != &ZEROS[..tail.len()] {
        let expected = message.iter().chain(&ZEROS);
        let at = buffer
            .iter()
            .zip(expected)
            .position(|(got, expected)| got != expected)
            .unwrap();
        let got = &buffer[at..buffer.len().min(at + 16)];
        panic!(
            "a message of {} bytes differs from byte {at}: {got:02x?}",
            message.len()
        );
    }
}

/// Sends `message` to `id` and checks its echo.
#[track_caller]
pub fn echo_message(client: &Client, id: u16, message: &[u8]) {
    client.send(id, message).expect("send");
    assert_holds(
        &client.receive(PATIENCE).expect("no echo of a message"),
        message,
    );
}

/// Rings `id` and checks its echo. A C645x takes only some values of `info`, 0 to 15 among them.
#[track_caller]
pub fn echo_doorbell(id: u16, info: u16) {
    let client = Client::open();
    client.listen_for_doorbells(info, info).expect("listen");
    assert_eq!(
        client.ring(id, info, 1).expect("ring"),
        [0],
        "the doorbell's errno"
    );
    assert_eq!(
        client
            .next_doorbell(PATIENCE)
            .expect("no echo of a doorbell")
            .info,
        info
    );
}

/// Proves that maintenance, doorbells and messages on `mailbox` reach endpoint `id` and return.
#[track_caller]
pub fn check_traffic(id: u16, mailbox: u32) {
    let ids = Mport::open()
        .read(id, ENDPOINT, register::BASE_ID)
        .expect("maintenance read");
    assert!(
        ids >> 16 == id.into() || ids & 0xffff == id.into(),
        "{id} calls itself {ids:#x}"
    );
    echo_doorbell(id, 0xe);
    echo_message(
        &Client::on_mailbox(mailbox),
        id,
        &pattern(0x600d, LARGEST_MESSAGE),
    );
}

/// Every length of a message from `shortest` on. A brief run keeps those around each size that the
/// hardware has and each segment's end, and a sample with every alignment.
pub fn message_lengths(shortest: usize) -> Vec<usize> {
    let is_edge = |length: usize| length.is_power_of_two() || length.is_multiple_of(256);
    let is_kept = |&length: &usize| {
        length < shortest + 16
            || length.is_multiple_of(37)
            || (length - 1..=length + 1).any(is_edge)
    };
    let all = shortest..=crate::client::LARGEST_MESSAGE;
    crate::amount(all.clone().filter(is_kept).collect(), all.collect())
}
