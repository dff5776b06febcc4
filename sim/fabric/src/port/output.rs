// SPDX-License-Identifier: GPL-2.0

//! The sending side of a port: queues, pacing and expiry.

use std::collections::VecDeque;

use super::state::output::Entry;
use super::{Action, Item, Notice, Port, control, status};
use crate::{Frame, Packet, Time};

impl Port {
    /// Queues a packet. The queue has no limit, so a device watches [`Port::backlog`].
    pub fn send(&mut self, packet: Packet) {
        self.send_frame(packet.encode(), None);
    }

    /// As [`Port::send`]; the tag comes back in [`Notice::Left`].
    pub fn send_tagged(&mut self, packet: Packet, tag: u64) {
        self.send_frame(packet.encode(), Some(tag));
    }

    pub(crate) fn send_frame(&mut self, frame: Frame, tag: Option<u64>) {
        self.enqueue(frame, tag, 0);
    }

    /// Queues a packet that has crossed `crossed` switches, this one included.
    pub(crate) fn pass_on(&mut self, packet: &Packet, crossed: u16) {
        self.enqueue(packet.encode(), None, crossed);
    }

    fn enqueue(&mut self, frame: Frame, tag: Option<u64>, crossed: u16) {
        let queue = &mut self.output.queues[usize::from(frame.priority())];
        queue.push_back(Entry {
            frame,
            crossed,
            tag,
            queued_at: self.now,
            sent_at: self.now,
        });
    }

    pub(super) fn outbound(&self) -> u8 {
        self.idle
            .ackid_plus(self.output.outstanding, self.output.window.len())
    }

    /// Packets queued or unacknowledged.
    pub fn backlog(&self) -> usize {
        self.output.window.len() + self.output.queues.iter().map(VecDeque::len).sum::<usize>()
    }

    /// The same, for those that are `counted`.
    pub fn backlog_of(&self, counted: impl Fn(&Frame) -> bool) -> usize {
        let entries = self
            .output
            .queues
            .iter()
            .flatten()
            .chain(&self.output.window);
        entries.filter(|entry| counted(&entry.frame)).count()
    }

    /// While set, all output is dropped, unacknowledged packets included.
    pub fn set_drain(&mut self, draining: bool) {
        self.output.draining = draining;
        if draining {
            self.discard_all();
        }
    }

    pub fn draining(&self) -> bool {
        self.output.draining
    }

    pub fn set_time_to_live(&mut self, time_to_live: Option<Time>) {
        self.output.time_to_live = time_to_live;
    }

    /// Does whatever is due now, and asks to be woken for whatever is due next.
    pub(crate) fn run(&mut self) {
        self.expire();
        if self.drops_everything() {
            self.discard_all();
        }
        self.run_recovery();
        self.transmit();
        let flush = self.flush_time().filter(|_| self.backlog() != 0);
        let deadline = [self.expiry(), self.link_deadline(), flush]
            .into_iter()
            .flatten()
            .min();
        if let Some(time) = deadline.filter(|&time| self.timeout_alarm.needs_event(self.now, time))
        {
            self.actions.push_back(Action::Wake(time));
        }
    }

    fn stopped_by_failure(&self) -> bool {
        self.sticky & status::FAILED != 0 && self.has(control::STOP_ON_FAILED)
    }

    fn drops_everything(&self) -> bool {
        self.output.draining
            || self.stopped_by_failure() && self.has(control::DROP_PACKETS)
            || self.profile.is_switch && self.has(control::PORT_DISABLE)
            || self.flush_time().is_some_and(|time| time <= self.now)
    }

    /// When the lockout of a switch's port has lasted long enough to empty it.
    fn flush_time(&self) -> Option<Time> {
        (self.profile.is_switch && self.has(control::LOCKOUT))
            .then(|| self.locked_at + self.profile.flush_ns)
    }

    /// The priority and position of the next packet that may go.
    fn next_to_send(&self) -> Option<(usize, usize)> {
        if self.output.recovery.holds_output()
            || self.output.window.len() >= self.idle.largest_ackid().into()
            || self.has(control::LOCKOUT)
            || self.stopped_by_failure()
        {
            return None;
        }
        let may_go =
            |entry: &Entry| self.has(control::OUTPUT_ENABLE) || entry.frame.is_maintenance();
        let mut queues = self.output.queues.iter().enumerate().rev();
        queues.find_map(|(priority, queue)| Some((priority, queue.iter().position(may_go)?)))
    }

    fn transmit(&mut self) {
        let Some(training) = self.training else {
            return;
        };
        while let Some((priority, position)) = self.next_to_send() {
            let start = self.wire_free_at().max(self.output.recovery.resume_at);
            if start > self.now {
                if self.pace_alarm.needs_event(self.now, start) {
                    self.actions.push_back(Action::Wake(start));
                }
                return;
            }
            let Some(mut entry) = self.output.queues[priority].remove(position) else {
                return;
            };
            entry.frame.set_ackid(self.outbound(), self.idle);
            let arrival = self.occupy_wire(
                training,
                entry.frame.0.len() as u64 + self.idle.symbol_bytes(),
            );
            entry.sent_at = self.wire_free_at();
            self.actions.push_back(Action::Transmit {
                item: Item::Frame(entry.frame.clone(), entry.crossed),
                arrival,
            });
            self.output.window.push_back(entry);
        }
    }

    /// When the oldest packet that can expire will.
    fn expiry(&self) -> Option<Time> {
        let time_to_live = self.output.time_to_live?;
        // Only draining may drop a packet that holds an ackID.
        let sent = self
            .output
            .window
            .iter()
            .filter(|_| self.profile.drain_on_expiry);
        let queued = self.output.queues.iter().filter_map(VecDeque::front);
        queued
            .chain(sent)
            .map(|entry| entry.queued_at + time_to_live)
            .min()
    }

    fn expire(&mut self) {
        while self.expiry().is_some_and(|time| time <= self.now) {
            self.notify(Notice::Expired);
            if self.profile.drain_on_expiry {
                return self.set_drain(true);
            }
            let waiting = self
                .output
                .queues
                .iter_mut()
                .filter(|queue| !queue.is_empty());
            let oldest = waiting.min_by_key(|queue| queue[0].queued_at);
            if let Some(entry) = oldest.and_then(VecDeque::pop_front) {
                self.release(entry, false);
            }
        }
    }

    /// Ends the `count` oldest unacknowledged packets. Their ackIDs stay used.
    pub(super) fn retire(&mut self, count: usize, accepted: bool) {
        for _ in 0..count {
            let Some(entry) = self.output.window.pop_front() else {
                return;
            };
            self.output.outstanding = self.idle.ackid_plus(self.output.outstanding, 1);
            self.release(entry, accepted);
        }
    }

    pub(super) fn discard_all(&mut self) {
        self.retire(self.output.window.len(), false);
        for entry in std::mem::take(&mut self.output.queues)
            .into_iter()
            .flatten()
        {
            self.release(entry, false);
        }
    }

    pub(super) fn release(&mut self, entry: Entry, accepted: bool) {
        if accepted {
            self.counters.sent += 1;
            self.output.recovery.note_progress();
        } else {
            self.counters.dropped += 1;
            self.sticky |= status::DROPPED;
        }
        self.notify(Notice::Left {
            tag: entry.tag,
            accepted,
        });
    }
}
