// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN`, as `linux/srio.h` defines it.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;

use testkit::device::atomic;

use crate::rig::Port;
use crate::verdict::Fate;

const RECORD: usize = 88;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Undelivered {
    /// `None` for a doorbell.
    pub mailbox: Option<u32>,
    pub id: u16,
    /// A message's place in its mailbox's sequence, or a doorbell's information.
    pub number: u32,
    pub reason: u32,
}

impl Undelivered {
    pub fn fate(self) -> Fate {
        const TIMED_OUT: u32 = 1;
        const HARDWARE: u32 = 6;
        const CLOSED: u32 = 7;
        const ABANDONED: u32 = 10;
        match self.reason {
            TIMED_OUT | HARDWARE | CLOSED | ABANDONED => Fate::Doubtful,
            _ => Fate::Refused,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Event {
    Undelivered(Undelivered),
    /// The link has changed its state, since the controller was reset.
    LocalReset,
    Tampering,
    /// A port of the switch.
    StuckPort(usize),
    /// The log has overtaken this reader.
    Overwritten,
}

pub struct Srio(File);

impl Srio {
    pub fn open(port: &Port) -> Self {
        let mut options = File::options();
        options
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK);
        Self(
            options
                .open(format!("/dev/srio{}", port.id))
                .expect("/dev/srioN"),
        )
    }

    /// Adds 1 or -1, and returns the old value.
    pub fn add(&self, id: u16, address: u64, size: u8, amount: i32) -> io::Result<u32> {
        let operation = if amount == 1 { 1 } else { 2 };
        atomic(&self.0, (id, address), operation, size, 0)
    }

    /// The records since the last call that matter to the judge.
    pub fn events(&self) -> Vec<Event> {
        let (mut events, mut buffer) = (Vec::new(), [0; 32 * RECORD]);
        loop {
            match (&self.0).read(&mut buffer) {
                Ok(length) => events.extend(buffer[..length].chunks(RECORD).filter_map(decode)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return events,
                Err(error) => panic!("cannot read the event log: {error}"),
            }
        }
    }
}

fn decode(record: &[u8]) -> Option<Event> {
    let word = |index: usize| u32::from_ne_bytes(record.as_chunks().0[index]);
    let [first, second, third, fourth, fifth] = [6, 7, 8, 9, 10].map(word);
    match word(4) {
        2 if third == 2 => Some(Event::Overwritten),
        3 if second == 12 => Some(Event::LocalReset),
        5 => Some(Event::Undelivered(Undelivered {
            mailbox: (first == 1).then_some(fourth),
            id: third as u16,
            number: fifth,
            reason: second,
        })),
        6 => Some(Event::Tampering),
        7 => Some(Event::StuckPort(first as usize)),
        _ => None,
    }
}
