// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN`, as `linux/srio.h` defines it.

use std::fs::File;
use std::io;

use testkit::device::{atomic, open_srio};
use testkit::record::{self, Record};

use crate::rig::Port;
use crate::verdict::Fate;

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
        Self(open_srio(port.id))
    }

    /// Adds 1 or -1, and returns the old value.
    pub fn add(&self, id: u16, address: u64, size: u8, amount: i32) -> io::Result<u32> {
        let operation = if amount == 1 { 1 } else { 2 };
        atomic(&self.0, (id, address), operation, size, 0)
    }

    /// The records since the last call that matter to the judge.
    pub fn events(&self) -> Vec<Event> {
        record::drain(&self.0, 32)
            .iter()
            .filter_map(decode)
            .collect()
    }
}

fn decode(record: &Record) -> Option<Event> {
    let [first, second, third, fourth, fifth, ..] = record.words;
    match record.kind {
        _ if record.overwritten().is_some() => Some(Event::Overwritten),
        record::LINK if second == 12 => Some(Event::LocalReset),
        record::UNDELIVERED => Some(Event::Undelivered(Undelivered {
            mailbox: (first == 1).then_some(fourth),
            id: third as u16,
            number: fifth,
            reason: second,
        })),
        record::TAMPERING => Some(Event::Tampering),
        record::STUCK_PORT => Some(Event::StuckPort(first as usize)),
        _ => None,
    }
}
