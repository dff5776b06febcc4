// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN`.

use std::fs::File;
use std::io;

use srio_uapi::{
    ATOMIC_DECREMENT, ATOMIC_INCREMENT, Cause, LinkChange, Reason, StuckPort, UNDELIVERED_MESSAGE,
};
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
        // The judge has its own list, rather than the one that the driver uses.
        match Reason::from_raw(self.reason).expect("an unknown reason") {
            Reason::TimedOut | Reason::Hardware | Reason::Closed | Reason::Abandoned => {
                Fate::Doubtful
            }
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
        let operation = if amount == 1 {
            ATOMIC_INCREMENT
        } else {
            ATOMIC_DECREMENT
        };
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
    match record.kind {
        _ if record::overwritten(record).is_some() => Some(Event::Overwritten),
        record::LINK if LinkChange::from_words(record.words).cause == Cause::LocalReset as u32 => {
            Some(Event::LocalReset)
        }
        record::UNDELIVERED => {
            let lost = srio_uapi::Undelivered::from_words(record.words);
            Some(Event::Undelivered(Undelivered {
                mailbox: (lost.what == UNDELIVERED_MESSAGE).then_some(lost.mailbox),
                id: lost.destid as u16,
                number: lost.number,
                reason: lost.reason,
            }))
        }
        record::TAMPERING => Some(Event::Tampering),
        record::STUCK_PORT => Some(Event::StuckPort(
            StuckPort::from_words(record.words).port as usize,
        )),
        _ => None,
    }
}
