// SPDX-License-Identifier: GPL-2.0

//! The messages that a mailbox has under way, and the results that can be believed of them.

use srio_common::{
    Fifo,
    Inquiry, //
};
use srio_hal::{
    prelude::*,
    Transmitter, //
};
use srio_link::Reason;

use super::alarm::Alarm;
use crate::link::Link;

/// Outlasts the time to the alarm's next expiry, which renews it.
pub(super) const LOOP_GUARD: Delta = Delta::from_millis(250);

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum State {
    #[default]
    Free,
    InFlight,
    /// A broken unit may still read a program's memory for it.
    Retired,
}

/// Whoever is told of the messages that end. Their frames are free by then.
pub(super) trait Ended {
    fn delivered(&mut self, indices: &[u16]);

    fn failed(&mut self, link: &Link, index: u16, frame: &mut Frame, reason: Reason);
}

/// The room for one message.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    pub(super) destination: u16,
    pub(super) state: State,
    /// How many sends came before this one.
    pub(super) number: u32,
}

/// A message whose answer may be that to an earlier one. Its frame stays in flight.
struct Unconfirmed {
    index: u16,
    result: Result<(), Reason>,
    inquiry: Inquiry,
}

/// Dropping it may sleep.
pub(super) struct Flights {
    pub(super) transmitter: KBox<dyn Transmitter>,
    pub(super) link: Arc<Link>,
    pub(super) frames: KVec<Frame>,
    unconfirmed: Fifo<Unconfirmed>,
    pub(super) alarm: Alarm,
    mailbox: u8,
}

#[cold]
#[inline(never)]
pub(super) fn count_failure(link: &Link, destination: u16, reason: Reason) {
    link.statistics.count(Counter::MessagesFailed);
    if reason == Reason::TimedOut {
        link.statistics.count(Counter::MessagesTimedOut);
    }
    // One that had no credit may have left in part.
    if reason.may_have_arrived() || reason == Reason::Congested {
        link.slots.miss(destination);
    }
}

impl Flights {
    pub(super) fn new(
        alarm: Alarm,
        transmitter: KBox<dyn Transmitter>,
        link: &Arc<Link>,
        mailbox: u8,
        entries: usize,
    ) -> Result<Self> {
        Ok(Self {
            transmitter,
            link: link.clone(),
            frames: KVec::from_elem(Frame::default(), entries, GFP_KERNEL)?,
            unconfirmed: Fifo::new(entries)?,
            alarm,
            mailbox,
        })
    }

    pub(super) fn are_over(&self) -> bool {
        !self
            .frames
            .iter()
            .any(|frame| frame.state == State::InFlight)
    }

    /// Keeps the port from taking back what it is sending to the unassigned id.
    pub(super) fn renew_loop_guard(&self) {
        if self.link.refuses_unassigned() {
            for frame in self
                .frames
                .iter()
                .filter(|frame| frame.state == State::InFlight)
            {
                let _ = self.link.note_destination(frame.destination, LOOP_GUARD);
            }
        }
    }

    /// Counts the messages that have ended, and hands them to `ended`. Returns how many had.
    #[inline]
    pub(super) fn reap(&mut self, ended: &mut impl Ended) -> u32 {
        let (mut sent, mut failed) = (0u32, 0u32);
        let (frames, link) = (&mut self.frames[..], &*self.link);
        let unconfirmed = &mut self.unconfirmed;
        let mut finish = |frames: &mut [Frame], indices: &[u16], result| {
            for &index in indices {
                if let Some(frame) = frames.get_mut(usize::from(index)) {
                    frame.state = State::Free;
                }
            }
            let Err(reason) = result else {
                sent = sent.wrapping_add(indices.len() as u32);
                return ended.delivered(indices);
            };
            for &index in indices {
                if let Some(frame) = frames.get_mut(usize::from(index)) {
                    failed = failed.wrapping_add(1);
                    count_failure(link, frame.destination, reason);
                    ended.failed(link, index, frame, reason);
                }
            }
        };

        let again = self.transmitter.reap(&mut |indices, result| {
            let first = indices
                .first()
                .and_then(|&index| frames.get(usize::from(index)));
            // A transmitter begins none while a slot drains, so the inquiry need not begin sooner.
            match first.and_then(|frame| link.slots.inquire(frame.destination)) {
                Some(inquiry) if matches!(result, Ok(()) | Err(Reason::Rejected)) => {
                    // Now, since the transmitter goes on to the next before it returns.
                    link.slots.ask();
                    for &index in indices {
                        // There is room for every frame.
                        let _ = unconfirmed.push(Unconfirmed {
                            index,
                            result,
                            inquiry,
                        });
                    }
                }
                _ => finish(frames, indices, result),
            }
        });
        for _ in 0..unconfirmed.len() {
            let Some(mut message) = unconfirmed.pop() else {
                break;
            };
            match link.verdict(&mut message.inquiry, message.result.is_ok()) {
                Some(true) => finish(frames, &[message.index], message.result),
                Some(false) => finish(frames, &[message.index], Err(Reason::TimedOut)),
                None => _ = unconfirmed.push(message),
            }
        }
        link.statistics.add(Counter::MessagesSent, sent);

        // While interrupts keep coming, the alarm is put off and never rings.
        if let Some(delay) = again {
            self.alarm.ring_after(delay);
        }
        sent.wrapping_add(failed)
    }

    /// Begins to take the messages back, and hands each to `ended`. Only the drop follows.
    pub(super) fn stop(&mut self, mut ended: impl FnMut(u16)) {
        self.transmitter.stop();
        for (index, frame) in (0..)
            .zip(&self.frames)
            .filter(|(_, it)| it.state == State::InFlight)
        {
            count_failure(&self.link, frame.destination, Reason::Closed);
            // Its sender may have gone.
            self.link.report_message(
                frame.destination,
                self.mailbox,
                frame.number,
                Reason::Closed,
            );
            ended(index);
        }
    }
}
