// SPDX-License-Identifier: GPL-2.0

//! The unit that sends messages.
//!
//! A queue has one message in flight. Its slot keeps the turn for as many messages as it counts,
//! unless a response is slow to come.

use std::collections::VecDeque;

use sim_fabric::{Body, Context, Packet, Status, Time, back_off, logical};

use crate::common::Common;
use crate::control::Route;
use crate::cppi::Direction::Transmit;
use crate::cppi::{Descriptor, Queue};
use crate::memory;

const BUDGET_SHIFT: u32 = 12;
const BUDGET: u32 = 0x3f << BUDGET_SHIFT;
/// How long after a message started its slot may keep the turn for the next one.
const PATIENCE: Time = 40_000;
/// How long a forced race holds the last descriptor back for an append to race with.
const RACE_WINDOW: Time = 2_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Code {
    Done,
    ErrorResponse,
    RetriesUsedUp,
    Timeout,
    DmaError,
    BadDescriptor,
    Teardown,
    NoCredit,
}

struct Message {
    descriptor: Descriptor,
    route: Route,
    mailbox: u8,
    unsent: VecDeque<Packet>,
    awaited: Vec<Packet>,
    /// The first failure. No more is sent after it.
    code: Code,
    segments: u32,
    resends: u32,
    not_before: Time,
    deadline: Time,
    race_ends: Time,
}

pub struct Txu {
    pub queues: [Queue; 16],
    /// Two queues' masks in each.
    pub flow_masks: [u32; 8],
    /// Four one-byte slots in each.
    pub slots: [u32; 4],
    pub teardowns: u32,
    /// The slot whose turn it is, and the messages that it has started in this turn.
    slot: usize,
    served: u8,
    turn_ends: Time,
    messages: [Option<Message>; 16],
}

impl Default for Txu {
    fn default() -> Self {
        Self {
            queues: Queue::all(Transmit),
            flow_masks: [u32::MAX; 8],
            slots: std::array::from_fn(|index| 0x0302_0100 + index as u32 * 0x0404_0404),
            teardowns: 0,
            slot: 0,
            served: 0,
            turn_ends: 0,
            messages: Default::default(),
        }
    }
}

impl Txu {
    fn in_flight(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().flatten()
    }

    pub fn is_using(&self, address: u32) -> bool {
        self.in_flight()
            .any(|message| message.descriptor.guards(address))
    }

    pub fn deadlines(&self) -> Vec<Time> {
        self.in_flight()
            .flat_map(|message| [message.not_before, message.deadline, message.race_ends])
            .chain([self.turn_ends])
            .collect()
    }

    pub fn run(&mut self, cx: &mut Context, common: &mut Common) {
        (0..16).for_each(|queue| self.run_queue(cx, common, queue));
        let mut idle_slots = 0;
        while idle_slots <= 16 && common.control.may_request(cx) && !self.is_sending(cx) {
            let slot = self.slots[self.slot / 4].to_le_bytes()[self.slot % 4];
            let (queue, has_turn) = (usize::from(slot & 0xf), self.served <= slot >> 4);
            let has_more = self.messages[queue]
                .as_ref()
                .is_some_and(|message| message.descriptor.next != 0);
            if has_turn && self.start_message(cx, common, queue) {
                self.served += 1;
                self.turn_ends = cx.now() + PATIENCE;
                idle_slots = 0;
                self.run_queue(cx, common, queue);
            } else if has_turn && has_more && self.served != 0 && cx.now() < self.turn_ends {
                break;
            } else {
                (self.slot, self.served) = ((self.slot + 1) % 16, 0);
                idle_slots += 1;
            }
        }
    }

    /// Whether a message is waiting for credit, which it then gets before a new one.
    fn is_sending(&self, cx: &Context) -> bool {
        self.in_flight()
            .any(|message| !message.unsent.is_empty() && message.not_before <= cx.now())
    }

    fn run_queue(&mut self, cx: &mut Context, common: &mut Common, queue: usize) {
        if let Some(mut message) = self.messages[queue].take() {
            message.run(cx, common);
            let racing = cx.now() < message.race_ends
                && !message.descriptor.missed_append(cx, &common.memory);
            if racing || !message.unsent.is_empty() || !message.awaited.is_empty() {
                self.messages[queue] = Some(message);
                return;
            }
            common.counters.messages_sent += u64::from(message.code == Code::Done);
            self.queues[queue].complete(
                cx,
                common,
                message.spent_descriptor(),
                message.code as u32,
            );
        }
        if self.teardowns >> queue & 1 != 0 {
            self.teardowns &= !(1 << queue);
            self.queues[queue].tear_down(cx, common, Code::Teardown as u32);
        }
    }

    /// Returns whether the queue's head was taken, to be sent or to be refused.
    fn start_message(&mut self, cx: &mut Context, common: &mut Common, queue: usize) -> bool {
        if self.messages[queue].is_some() {
            return false;
        }
        let Some(descriptor) = self.queues[queue].fetch(cx, common) else {
            return false;
        };
        match self.prepare(cx, common, queue, descriptor) {
            Ok(None) => return false,
            Ok(message) => self.messages[queue] = message,
            Err(code) => self.queues[queue].complete(cx, common, descriptor, code as u32),
        }
        true
    }

    /// `None` if the message has to wait.
    fn prepare(
        &self,
        cx: &mut Context,
        common: &Common,
        queue: usize,
        descriptor: Descriptor,
    ) -> Result<Option<Message>, Code> {
        let (routing, len) = (descriptor.routing, descriptor.bytes());
        let segment_size = match routing >> 6 & 0xf {
            ssize @ 9..=14 if descriptor.is_whole_message() && len <= 16 << (ssize - 6) => {
                1 << (ssize - 6)
            }
            _ => return Err(Code::BadDescriptor),
        };
        let route = Route::new(
            routing >> 10 & 3,
            routing >> 14 & 3,
            routing >> 12 & 3,
            routing >> 16,
        );
        let route = route.ok_or(Code::BadDescriptor)?;
        let segments = len.div_ceil(segment_size) as u8;
        let mailbox = routing as u8 & if segments == 1 { 0x3f } else { 0x3 };

        // With one letter for all, two messages to one mailbox would get the same responses.
        let rival =
            |other: &Message| other.route.dest == route.dest && other.mailbox % 4 == mailbox % 4;
        let mask = self.flow_masks[queue / 2] >> (queue % 2 * 16);
        if common.is_stopped(mask, route) || self.in_flight().any(rival) {
            return Ok(None);
        }
        memory::check(cx, "a message", descriptor.buffer, len);
        let bytes = common
            .memory
            .read(cx, descriptor.buffer, len)
            .ok_or(Code::DmaError)?;
        let letter = common.options.letter;
        let unsent = (0..)
            .zip(bytes.chunks(segment_size))
            .map(|(segment, data)| {
                let body = Body::Message {
                    segments,
                    segment,
                    segment_size,
                    letter,
                    mailbox,
                    data: data.into(),
                };
                common.packet(cx, route, body)
            });
        let races = common.options.force_eoq_race && descriptor.next == 0;
        Ok(Some(Message {
            descriptor,
            route,
            mailbox,
            unsent: unsent.collect(),
            awaited: Vec::new(),
            code: Code::Done,
            segments: segments.into(),
            resends: 0,
            not_before: 0,
            deadline: common.after_timeouts(cx, 1),
            race_ends: if races { cx.now() + RACE_WINDOW } else { 0 },
        }))
    }

    /// Returns whether a message was waiting for it.
    pub fn take_response(
        &mut self,
        cx: &mut Context,
        common: &mut Common,
        response: &Packet,
    ) -> bool {
        let Body::MessageResponse { status, .. } = response.body else {
            return false;
        };
        let answered = |segment: &Packet| {
            segment.dest == response.source
                && segment
                    .answer(status, &[])
                    .is_some_and(|answer| answer.body == response.body)
        };
        let mut messages = self.messages.iter_mut().flatten();
        let Some((index, message)) = messages
            .find_map(|message| Some((message.awaited.iter().position(answered)?, message)))
        else {
            return false;
        };
        let segment = message.awaited.remove(index);
        match status {
            Status::Done => {}
            Status::Retry => message.resend(cx.now(), segment),
            Status::Error => {
                message.fail(Code::ErrorResponse);
                common.note_logical_error(cx, logical::MESSAGE_ERROR_RESPONSE, &segment);
            }
        }
        true
    }
}

impl Message {
    fn run(&mut self, cx: &mut Context, common: &mut Common) {
        while self.not_before <= cx.now()
            && let Some(packet) = self
                .unsent
                .pop_front_if(|packet| common.control.has_credit(cx, packet.priority))
        {
            self.awaited.push(packet.clone());
            self.deadline = common.after_timeouts(cx, 1);
            cx.port(0).send(packet);
        }
        if self.deadline > cx.now() {
            return;
        }
        if let Some(packet) = std::mem::take(&mut self.awaited).first() {
            common.note_logical_error(cx, logical::RESPONSE_TIMEOUT, packet);
            self.fail(Code::Timeout);
        } else if !self.unsent.is_empty() && self.not_before <= cx.now() {
            self.fail(Code::NoCredit);
        }
    }

    fn fail(&mut self, code: Code) {
        self.unsent.clear();
        if self.code == Code::Done {
            self.code = code;
        }
    }

    fn resend(&mut self, now: Time, segment: Packet) {
        let budget = (self.descriptor.flags & BUDGET) >> BUDGET_SHIFT;
        if self.code != Code::Done || budget != 0 && self.resends == budget {
            return self.fail(Code::RetriesUsedUp);
        }
        self.resends = self.resends.saturating_add(1);
        // Counted in whole messages, or a long one would be slowed after a short refusal.
        let rounds = self.resends.div_ceil(self.segments);
        if let pause @ 1.. = back_off(rounds) {
            self.not_before = now + pause;
        }
        self.unsent.push_back(segment);
    }

    /// The descriptor with its retry budget counted down.
    fn spent_descriptor(&self) -> Descriptor {
        let left = ((self.descriptor.flags & BUDGET) >> BUDGET_SHIFT).saturating_sub(self.resends);
        Descriptor {
            flags: self.descriptor.flags & !BUDGET | left << BUDGET_SHIFT,
            ..self.descriptor
        }
    }
}
