// SPDX-License-Identifier: GPL-2.0

//! Descriptor lists, which work alike for sending and for receiving.

use sim_fabric::Context;

use crate::common::Common;
use crate::interrupts::Group;
use crate::map;
use crate::memory::{self, Memory};

const START_AND_END: u32 = 0xc000_0000;
const OWNERSHIP: u32 = 1 << 29;
const END_OF_QUEUE: u32 = 1 << 28;
const TORN_DOWN: u32 = 1 << 27;
const CODE_SHIFT: u32 = 9;
const LENGTH: u32 = 0x1ff;
const TEARDOWN_POINTER: u32 = 0xffff_fffc;

#[derive(Clone, Copy)]
pub enum Direction {
    Transmit,
    Receive,
}

impl Direction {
    fn interrupt(self) -> Group {
        match self {
            Self::Transmit => Group::Transmit,
            Self::Receive => Group::Receive,
        }
    }
}

/// A descriptor as it was when the hardware fetched it.
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub address: u32,
    pub next: u32,
    pub buffer: u32,
    pub routing: u32,
    pub flags: u32,
}

impl Descriptor {
    pub fn bytes(&self) -> usize {
        8 * ((self.flags.wrapping_sub(1) & LENGTH) as usize + 1)
    }

    pub fn set_bytes(&mut self, bytes: usize) {
        self.flags = self.flags & !LENGTH | (bytes / 8) as u32 & LENGTH;
    }

    pub fn is_whole_message(&self) -> bool {
        self.flags & START_AND_END == START_AND_END
    }

    /// Whether software must leave the word at `address` alone. The link is for it to write.
    pub fn guards(&self, address: u32) -> bool {
        (4..16).contains(&address.wrapping_sub(self.address))
    }

    fn read(cx: &mut Context, memory: &Memory, address: u32) -> Option<Self> {
        memory::check(cx, "a descriptor", address, 16).then_some(())?;
        let mut word = |index: u32| memory.read_word(cx, address + 4 * index);
        let descriptor = Self {
            address,
            next: word(0)?,
            buffer: word(1)?,
            routing: word(2)?,
            flags: word(3)?,
        };
        let fault = match address % 4 {
            0 if descriptor.flags & OWNERSHIP != 0 => return Some(descriptor),
            0 => "is not the hardware's",
            _ => "is not word-aligned",
        };
        cx.violation(format!("the queued descriptor at {address:#x} {fault}"));
        None
    }

    /// Whether software has linked another descriptor behind one whose link was read as 0.
    pub fn missed_append(&self, cx: &mut Context, memory: &Memory) -> bool {
        self.next == 0 && memory.read_word(cx, self.address) != Some(0)
    }

    fn hand_back(self, cx: &mut Context, memory: &mut Memory, marks: u32, code: u32) {
        let kept = self.flags & !(OWNERSHIP | 7 << CODE_SHIFT);
        memory.write_word(cx, self.address + 8, self.routing);
        memory.write_word(cx, self.address + 12, kept | marks | code << CODE_SHIFT);
    }
}

pub struct Queue {
    direction: Direction,
    number: u32,
    pub head: u32,
    pub completed: u32,
    /// When the race is forced: the end of the list as it was handed over. Its link reads as 0.
    forced_tail: Option<u32>,
}

impl Queue {
    /// The queues of one unit, all empty.
    pub fn all(direction: Direction) -> [Self; 16] {
        std::array::from_fn(|number| Self {
            direction,
            number: number as u32,
            head: 0,
            completed: 0,
            forced_tail: None,
        })
    }

    pub fn write_head(&mut self, cx: &mut Context, common: &mut Common, head: u32) {
        if self.head != 0 {
            return cx.violation(format!(
                "the head pointer of queue {} was written while it was not 0",
                self.number
            ));
        }
        let forced = match self.direction {
            Direction::Transmit => common.options.force_eoq_race,
            Direction::Receive => common.options.force_rx_eoq_race,
        };
        let next = |&address: &u32| {
            common
                .memory
                .read_word(cx, address)
                .filter(|&next| next != 0)
        };
        // The limit is for a list that loops.
        let list = std::iter::successors(forced.then_some(head), next).take(map::DESCRIPTORS.len());
        let forced_tail = list.last();
        (self.head, self.forced_tail) = (head, forced_tail);
    }

    pub fn write_completed(&mut self, common: &mut Common, pointer: u32) {
        if self.completed == pointer || common.options.stale_cp_drops_interrupt {
            common
                .interrupts
                .clear(self.direction.interrupt(), self.number);
        }
    }

    /// The descriptor at the head of a queue. One that cannot be used stops the queue.
    pub fn fetch(&mut self, cx: &mut Context, common: &mut Common) -> Option<Descriptor> {
        if self.head == 0 {
            return None;
        }
        let Some(descriptor) = Descriptor::read(cx, &common.memory, self.head) else {
            self.head = 0;
            return None;
        };
        Some(Descriptor {
            next: if self.forced_tail == Some(self.head) {
                0
            } else {
                descriptor.next
            },
            ..descriptor
        })
    }

    /// Hands a descriptor back to software and moves the queue past it.
    pub fn complete(
        &mut self,
        cx: &mut Context,
        common: &mut Common,
        descriptor: Descriptor,
        code: u32,
    ) {
        common.counters.eoq_races += u64::from(descriptor.missed_append(cx, &common.memory));
        let end = if descriptor.next == 0 {
            END_OF_QUEUE
        } else {
            0
        };
        descriptor.hand_back(cx, &mut common.memory, end, code);
        self.advance(common, descriptor.next, descriptor.address);
    }

    /// Ends a queue at its head. One that is empty stays as it is, and gives no interrupt.
    pub fn tear_down(&mut self, cx: &mut Context, common: &mut Common, code: u32) {
        if let Some(descriptor) = self.fetch(cx, common) {
            common.counters.teardowns += 1;
            descriptor.hand_back(cx, &mut common.memory, TORN_DOWN, code);
            self.advance(common, 0, TEARDOWN_POINTER);
        }
    }

    fn advance(&mut self, common: &mut Common, head: u32, completed: u32) {
        (self.head, self.completed) = (head, completed);
        common
            .interrupts
            .raise(self.direction.interrupt(), self.number);
    }
}
