// SPDX-License-Identifier: GPL-2.0

//! Descriptor lists, which work alike for sending and for receiving.

use sim_fabric::Context;

use crate::interrupts::Group;
use crate::{C645x, map, memory};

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
}

#[derive(Default)]
pub struct Queue {
    pub head: u32,
    pub completed: u32,
    /// When the race is forced: the end of the list as it was handed over. Its link reads as 0.
    forced_tail: Option<u32>,
}

impl C645x {
    pub(crate) fn queue(&mut self, direction: Direction, number: usize) -> &mut Queue {
        match direction {
            Direction::Transmit => &mut self.txu.queues[number],
            Direction::Receive => &mut self.rxu.queues[number],
        }
    }

    pub(crate) fn write_head(
        &mut self,
        cx: &mut Context,
        direction: Direction,
        number: usize,
        head: u32,
    ) {
        if self.queue(direction, number).head != 0 {
            return cx.violation(format!(
                "the head pointer of queue {number} was written while it was not 0"
            ));
        }
        let forced = match direction {
            Direction::Transmit => self.options.force_eoq_race,
            Direction::Receive => self.options.force_rx_eoq_race,
        };
        let next = |&address: &u32| self.memory.read_word(cx, address).filter(|&next| next != 0);
        // The limit is for a list that loops.
        let list = std::iter::successors(forced.then_some(head), next).take(map::DESCRIPTORS.len());
        let forced_tail = list.last();
        let queue = self.queue(direction, number);
        (queue.head, queue.forced_tail) = (head, forced_tail);
    }

    pub(crate) fn write_completed(&mut self, direction: Direction, number: usize, pointer: u32) {
        if self.queue(direction, number).completed == pointer
            || self.options.stale_cp_drops_interrupt
        {
            self.interrupts.clear(direction.interrupt(), number as u32);
        }
    }

    /// The descriptor at the head of a queue. One that cannot be used stops the queue.
    pub(crate) fn fetch(
        &mut self,
        cx: &mut Context,
        direction: Direction,
        number: usize,
    ) -> Option<Descriptor> {
        let Queue {
            head, forced_tail, ..
        } = *self.queue(direction, number);
        if head == 0 {
            return None;
        }
        let Some(descriptor) = self.read_descriptor(cx, head) else {
            self.queue(direction, number).head = 0;
            return None;
        };
        Some(Descriptor {
            next: if forced_tail == Some(head) {
                0
            } else {
                descriptor.next
            },
            ..descriptor
        })
    }

    fn read_descriptor(&self, cx: &mut Context, address: u32) -> Option<Descriptor> {
        memory::check(cx, "a descriptor", address, 16).then_some(())?;
        let mut word = |index: u32| self.memory.read_word(cx, address + 4 * index);
        let descriptor = Descriptor {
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
    pub(crate) fn missed_append(&self, cx: &mut Context, descriptor: &Descriptor) -> bool {
        descriptor.next == 0 && self.memory.read_word(cx, descriptor.address) != Some(0)
    }

    /// Hands a descriptor back to software and moves the queue past it.
    pub(crate) fn complete(
        &mut self,
        cx: &mut Context,
        direction: Direction,
        number: usize,
        descriptor: Descriptor,
        code: u32,
    ) {
        self.counters.eoq_races += u64::from(self.missed_append(cx, &descriptor));
        let end = if descriptor.next == 0 {
            END_OF_QUEUE
        } else {
            0
        };
        self.hand_back(cx, descriptor, end, code);
        self.advance(direction, number, descriptor.next, descriptor.address);
    }

    /// Ends a queue at its head. One that is empty stays as it is, and gives no interrupt.
    pub(crate) fn tear_down(
        &mut self,
        cx: &mut Context,
        direction: Direction,
        number: usize,
        code: u32,
    ) {
        if let Some(descriptor) = self.fetch(cx, direction, number) {
            self.counters.teardowns += 1;
            self.hand_back(cx, descriptor, TORN_DOWN, code);
            self.advance(direction, number, 0, TEARDOWN_POINTER);
        }
    }

    fn hand_back(&mut self, cx: &mut Context, descriptor: Descriptor, marks: u32, code: u32) {
        let kept = descriptor.flags & !(OWNERSHIP | 7 << CODE_SHIFT);
        self.memory
            .write_word(cx, descriptor.address + 8, descriptor.routing);
        self.memory.write_word(
            cx,
            descriptor.address + 12,
            kept | marks | code << CODE_SHIFT,
        );
    }

    fn advance(&mut self, direction: Direction, number: usize, head: u32, completed: u32) {
        let queue = self.queue(direction, number);
        (queue.head, queue.completed) = (head, completed);
        self.interrupts.raise(direction.interrupt(), number as u32);
    }
}
