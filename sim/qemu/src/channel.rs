// SPDX-License-Identifier: GPL-2.0
//! `simctl`'s way to the simulator: a page of 32-bit registers that no driver knows.
//!
//! Reading offset 0 lends the caller a slot, which is one register, and gives its offset. The
//! caller writes its arguments there a byte at a time, each ended by 0, and then [`RUN`]. Each
//! read then gives a byte of the reply, [`RUNNING`], or [`FINISHED`] with the exit status. Every
//! step is one access, so callers need no lock.

use std::collections::VecDeque;
use std::ops::Range;

pub const PAGE: Range<u64> = 0xf000_0000..0xf000_1000;

const RUN: u32 = 0x100;
const RUNNING: u32 = 0x100;
const FINISHED: u32 = 0x200;

const SLOTS: usize = 1023;
const LONGEST_COMMAND: usize = 1 << 20;

pub type Reply = Result<String, String>;

#[derive(Default)]
enum Slot {
    #[default]
    Free,
    Collecting(Vec<u8>),
    Running,
    Replying {
        text: VecDeque<u8>,
        failed: bool,
    },
}

pub struct Channel {
    slots: Vec<Slot>,
    last_lent: usize,
}

impl Channel {
    pub fn new() -> Self {
        Self {
            slots: (0..SLOTS).map(|_| Slot::Free).collect(),
            last_lent: 0,
        }
    }

    pub fn read(&mut self, offset: u64) -> u32 {
        let Some(index) = slot_at(offset) else {
            return self.lend();
        };
        let slot = &mut self.slots[index];
        let failed = match slot {
            Slot::Running => return RUNNING,
            Slot::Replying { text, failed } => match text.pop_front() {
                Some(byte) => return byte.into(),
                None => *failed,
            },
            Slot::Free | Slot::Collecting(_) => true,
        };
        *slot = Slot::Free;
        FINISHED | u32::from(failed)
    }

    /// Slots go round, so one that a killed caller left is taken only when none is free.
    fn lend(&mut self) -> u32 {
        let mut order = (1..=SLOTS).map(|step| (self.last_lent + step) % SLOTS);
        let free = order
            .clone()
            .find(|&index| matches!(self.slots[index], Slot::Free));
        let abandoned = || order.find(|&index| !matches!(self.slots[index], Slot::Running));
        let Some(index) = free.or_else(abandoned) else {
            return 0;
        };
        self.slots[index] = Slot::Collecting(Vec::new());
        self.last_lent = index;
        4 * (index as u32 + 1)
    }

    /// Returns the slot and its command line once that is complete.
    pub fn write(&mut self, offset: u64, value: u32) -> Option<(usize, String)> {
        let index = slot_at(offset)?;
        let Slot::Collecting(bytes) = &mut self.slots[index] else {
            return None;
        };
        if bytes.len() >= LONGEST_COMMAND {
            self.finish(
                index,
                Err(format!("a command is at most {LONGEST_COMMAND} bytes long")),
            );
            return None;
        }
        if value != RUN {
            bytes.push(if value == 0 { b' ' } else { value as u8 });
            return None;
        }
        let line = String::from_utf8_lossy(bytes).trim().to_owned();
        self.slots[index] = Slot::Running;
        Some((index, line))
    }

    pub fn finish(&mut self, slot: usize, reply: Reply) {
        let failed = reply.is_err();
        let (Ok(mut text) | Err(mut text)) = reply;
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        self.slots[slot] = Slot::Replying {
            text: text.into_bytes().into(),
            failed,
        };
    }
}

fn slot_at(offset: u64) -> Option<usize> {
    (offset as usize / 4).checked_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn submit(channel: &mut Channel, text: &str) -> (u64, usize, String) {
        let offset = channel.read(0).into();
        assert!(
            text.bytes()
                .all(|byte| channel.write(offset, byte.into()).is_none())
        );
        let (slot, line) = channel.write(offset, RUN).unwrap();
        (offset, slot, line)
    }

    #[test]
    fn calls_overlap_and_finish_in_any_order() {
        let mut channel = Channel::new();
        let (slow, slow_slot, line) = submit(&mut channel, "sleep\09\0");
        let (quick, quick_slot, _) = submit(&mut channel, "x\0");
        assert_eq!(line, "sleep 9");
        channel.finish(quick_slot, Err("?".into()));
        assert_eq!(channel.read(slow), RUNNING);
        assert_eq!(
            [0; 3].map(|_| channel.read(quick)),
            [0x3f, 0x0a, FINISHED | 1]
        );
        channel.finish(slow_slot, Ok(String::new()));
        assert_eq!(channel.read(slow), FINISHED);
    }

    #[test]
    fn abandoned_slots_are_lent_again_and_running_ones_never() {
        let mut channel = Channel::new();
        let (running, ..) = submit(&mut channel, "sleep\09\0");
        for _ in 0..3 * SLOTS {
            assert!(![0, running].contains(&channel.read(0).into()));
        }
    }
}
