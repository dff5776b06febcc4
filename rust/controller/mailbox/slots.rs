// SPDX-License-Identifier: GPL-2.0

//! Sending for a client of the RapidIO core.
//!
//! Every send takes the client's next slot, and every slot completes once and in order, whatever
//! became of its message. Clients are told nothing else, so failures are logged here.
//!
//! A message is copied when it is sent, so a slot stands only for room. Any message that finishes
//! completes the oldest slot, and one that waits for its peer keeps no other's from completing.

use srio_hal::prelude::*;
use srio_link::Reason;

use super::flights::{
    count_failure,
    Ended,
    Flights,
    Frame,
    State,
    LOOP_GUARD, //
};
use crate::link::Link;

/// The smallest message that the wire can carry.
const MESSAGE_MIN: usize = 8;

pub(super) struct Slots {
    port: u8,
    mailbox: u8,
    /// A power of two, with a frame for each.
    count: usize,
    /// Room for all frames. The first `free_count` are not in flight.
    free: KVec<u16>,
    free_count: usize,
    /// How many sends have taken a slot, and how many slots the client has been told are complete.
    sends: u32,
    completions: u32,
}

impl Slots {
    pub(super) fn new(port: u8, mailbox: u8, count: usize) -> Result<Self> {
        let mut free = KVec::with_capacity(count, GFP_KERNEL)?;
        for frame in (0..count as u16).rev() {
            free.push(frame, GFP_KERNEL)?;
        }
        Ok(Self {
            port,
            mailbox,
            count,
            free,
            free_count: count,
            sends: 0,
            completions: 0,
        })
    }

    #[inline]
    fn used(&self) -> usize {
        self.sends.wrapping_sub(self.completions) as usize
    }

    #[inline]
    pub(super) fn are_all_used(&self) -> bool {
        self.used() == self.count
    }

    /// Completes a slot for each message that has finished, and returns the first that is left.
    #[inline]
    pub(super) fn advance(&mut self) -> Option<u16> {
        let (last, in_flight) = (
            self.count.wrapping_sub(1),
            self.count.wrapping_sub(self.free_count),
        );
        // To a client, a step of a whole ring looks like no step at all.
        let step = self.used().wrapping_sub(in_flight).min(last);
        self.completions = self.completions.wrapping_add(step as u32);
        (step != 0).then_some((self.completions as usize & last) as u16)
    }

    #[inline(always)]
    pub(super) fn send(
        &mut self,
        flights: &mut Flights,
        port: u8,
        message: Result<(u16, &[u8])>,
    ) -> Result {
        if port != self.port {
            return Err(EINVAL);
        }
        if self.are_all_used() {
            return Err(ENOBUFS);
        }
        // A frame is in use for no longer than a slot.
        let left = self.free_count.wrapping_sub(1);
        let index = *self.free.get(left).ok_or(ENOBUFS)?;
        let frame = flights.frames.get_mut(usize::from(index)).ok_or(ENOBUFS)?;
        self.free_count = left;
        let (destination, bytes) = message.unwrap_or((u16::MAX, &[]));
        *frame = Frame {
            destination,
            state: State::InFlight,
            number: self.sends,
        };
        self.sends = self.sends.wrapping_add(1);

        let (reason, error) = if bytes.len() < MESSAGE_MIN
            || flights
                .link
                .note_destination(destination, LOOP_GUARD)
                .is_err()
        {
            (Reason::Invalid, EINVAL)
        } else if !flights.link.is_up() {
            (Reason::LinkDown, ENOLINK)
        } else {
            match flights.transmitter.send(index, destination, bytes) {
                Ok(None) => return Ok(()),
                Ok(Some(delay)) => {
                    flights.alarm.ring_within(delay);
                    return Ok(());
                }
                Err(error) => (Reason::Hardware, error),
            }
        };
        self.refuse(flights, index, reason);
        Err(error)
    }

    /// Fails the send that took frame `index`. The alarm completes its slot.
    #[cold]
    fn refuse(&mut self, flights: &mut Flights, index: u16, reason: Reason) {
        if let Some(frame) = flights.frames.get_mut(usize::from(index)) {
            frame.state = State::Free;
            count_failure(&flights.link, frame.destination, reason);
            self.failed(&flights.link, index, frame, reason);
        }
        flights.alarm.ring_within(Delta::from_micros(50));
    }
}

impl Ended for Slots {
    #[inline]
    fn delivered(&mut self, indices: &[u16]) {
        let end = self.free_count.wrapping_add(indices.len());
        if let Some(places) = self.free.get_mut(self.free_count..end) {
            match (places, indices) {
                ([place], [index]) => *place = *index,
                (places, _) => places.copy_from_slice(indices),
            }
            self.free_count = end;
        }
    }

    #[cold]
    fn failed(&mut self, link: &Link, index: u16, frame: &mut Frame, reason: Reason) {
        self.delivered(&[index]);
        link.report_message(frame.destination, self.mailbox, frame.number, reason);
    }
}
