// SPDX-License-Identifier: GPL-2.0

//! How an endpoint serves requests, and how it can be made to serve them badly.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt::Write;

use super::memory::CRC32;
use crate::link::count_down;
use crate::text::to_hex;
use crate::{Body, Context, Packet, Status, Time};

/// Lines that the `received` command can print. Older ones are forgotten.
const LOG_LINES: usize = 1 << 17;
/// Messages remembered for finding duplicates, after which the endpoint starts afresh.
const REMEMBERED: usize = 1 << 20;
/// With this many answers unsent, the endpoint takes no further request.
const UNSENT_ANSWERS: usize = 256;

/// A fault: requests get `status` and have no effect.
pub(super) struct Refusal {
    pub status: Status,
    pub percent: u64,
    pub remaining: u64,
}

/// The source, mailbox and letter, which tell one message in progress from another.
type Slot = (u16, u8, u8);

/// The segments of one message that have come so far.
struct Assembly {
    segments: Vec<Option<Vec<u8>>>,
    started: Time,
}

#[derive(Default)]
pub(super) struct Counters {
    pub doorbells: u64,
    messages: u64,
    duplicates: u64,
    pub port_writes: u64,
    pub maintenance: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub nwrites: u64,
    pub nwrite_rs: u64,
    pub swrites: u64,
    pub atomics: u64,
    refused: u64,
    pub malformed: u64,
}

#[derive(Default)]
pub(super) struct Target {
    delay: Time,
    /// How many more answers the delay applies to.
    delayed_answers: u64,
    pub refusal: Option<Refusal>,
    /// Answers, with the times at which they are due.
    late: VecDeque<(Time, Packet)>,
    assemblies: HashMap<Slot, Assembly>,
    /// Where a segment got ERROR, and no segment 0 has come since.
    rejected: HashSet<Slot>,
    /// The checksum and the start of each message taken.
    seen: HashSet<(u32, [u8; 8])>,
    log: VecDeque<String>,
    pub counters: Counters,
}

impl Target {
    /// Faults, counters and the log belong to the test, and outlive a reset.
    pub fn reset(&mut self) {
        self.late.clear();
        self.assemblies.clear();
        self.rejected.clear();
    }

    pub fn set_delay(&mut self, delay: Time, answers: u64) {
        (self.delay, self.delayed_answers) = (delay, answers);
    }

    pub fn next_delay(&self) -> Time {
        if self.delayed_answers == 0 {
            0
        } else {
            self.delay
        }
    }

    pub fn send_answers(&mut self, cx: &mut Context) {
        let now = cx.now();
        let port = cx.port(0);
        while let Some((_, answer)) = self.late.pop_front_if(|(due, _)| *due <= now) {
            port.send(answer);
        }
        port.refuse_below(if port.backlog() < UNSENT_ANSWERS {
            0
        } else {
            3
        });
    }

    pub fn answer(&mut self, cx: &mut Context, answer: Packet) {
        let delay = self.next_delay();
        count_down(&mut self.delayed_answers);
        let due = cx.now() + delay;
        self.late.insert(
            self.late.partition_point(|&(other, _)| other <= due),
            (due, answer),
        );
        if delay != 0 {
            cx.after(delay, 0);
        }
        self.send_answers(cx);
    }

    /// The status with which `request` is refused, if it is. An ERROR ends a whole message, so
    /// that its other segments never become part of the next one.
    pub fn refuses(&mut self, cx: &mut Context, request: &Packet) -> Option<Status> {
        let Body::Message {
            segment,
            letter,
            mailbox,
            ..
        } = request.body
        else {
            return self.fault(cx, request);
        };
        let slot = (request.source, mailbox, letter);
        if segment == 0 {
            self.rejected.remove(&slot);
        } else if self.rejected.contains(&slot) {
            return Some(Status::Error);
        }
        let status = self.fault(cx, request);
        if status == Some(Status::Error) {
            self.assemblies.remove(&slot);
            self.rejected.insert(slot);
        }
        status
    }

    /// The status with which the fault refuses `request`, if it does.
    fn fault(&mut self, cx: &mut Context, request: &Packet) -> Option<Status> {
        let refusal = self.refusal.as_mut()?;
        let applies = match refusal.status {
            Status::Retry => matches!(request.body, Body::Doorbell { .. } | Body::Message { .. }),
            _ => request.expects_response(),
        };
        let refused =
            applies && cx.random().chance(refusal.percent) && count_down(&mut refusal.remaining);
        self.counters.refused += u64::from(refused);
        refused.then_some(refusal.status)
    }

    /// Stores a segment, and returns the message if that completes it.
    pub fn assemble(&mut self, cx: &Context, packet: &Packet) -> Option<Vec<u8>> {
        let Body::Message {
            segments,
            segment,
            letter,
            mailbox,
            ref data,
            ..
        } = packet.body
        else {
            return None;
        };
        let (key, index) = ((packet.source, mailbox, letter), usize::from(segment));
        // A sender that starts over has given up the message before.
        let continues = |assembly: &Assembly| {
            assembly.segments.len() == usize::from(segments)
                && assembly.segments[index].is_none()
                && cx
                    .response_timeout()
                    .is_none_or(|limit| cx.now() - assembly.started < limit)
        };
        let fresh = || Assembly {
            segments: vec![None; segments.into()],
            started: cx.now(),
        };
        let mut assembly = self
            .assemblies
            .remove(&key)
            .filter(continues)
            .unwrap_or_else(fresh);
        assembly.segments[index] = Some(data.clone());
        if assembly.segments.contains(&None) {
            self.assemblies.insert(key, assembly);
            return None;
        }
        Some(assembly.segments.into_iter().flatten().flatten().collect())
    }

    pub fn note_message(&mut self, source: u16, mailbox: u8, message: &[u8]) {
        let (crc, head) = (
            CRC32.checksum(message),
            message.first_chunk().copied().unwrap_or_default(),
        );
        if self.seen.len() == REMEMBERED {
            self.seen.clear();
        }
        self.counters.messages += 1;
        self.counters.duplicates += u64::from(!self.seen.insert((crc, head)));
        let (length, head) = (message.len(), to_hex(&head));
        self.note(format!(
            "message source={source} mailbox={mailbox} length={length} crc32={crc:08x} head={head}"
        ));
    }

    pub fn note(&mut self, line: String) {
        if self.log.len() == LOG_LINES {
            self.log.pop_front();
        }
        self.log.push_back(line);
    }

    pub fn take_log(&mut self) -> String {
        self.log.drain(..).fold(String::new(), |mut text, line| {
            _ = writeln!(text, "{line}");
            text
        })
    }

    pub fn stats(&self) -> Vec<(&'static str, u64)> {
        let counters = &self.counters;
        vec![
            ("doorbells_received", counters.doorbells),
            ("messages_received", counters.messages),
            ("messages_duplicated", counters.duplicates),
            ("port_writes_received", counters.port_writes),
            ("maintenance_received", counters.maintenance),
            ("bytes_read", counters.bytes_read),
            ("bytes_written", counters.bytes_written),
            ("nwrites_received", counters.nwrites),
            ("nwrite_rs_received", counters.nwrite_rs),
            ("swrites_received", counters.swrites),
            ("atomics_performed", counters.atomics),
            ("requests_refused", counters.refused),
            ("malformed_received", counters.malformed),
        ]
    }
}
