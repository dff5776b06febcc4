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

/// The room for one message.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    pub(super) destination: u16,
    pub(super) in_flight: bool,
    /// A broken unit may still read a program's memory for it.
    pub(super) is_retired: bool,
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
        !self.frames.iter().any(|frame| frame.in_flight)
    }

    /// Keeps the port from taking back what it is sending to the unassigned id.
    pub(super) fn renew_loop_guard(&self) {
        if self.link.refuses_unassigned() {
            for frame in self.frames.iter().filter(|frame| frame.in_flight) {
                let _ = self.link.note_destination(frame.destination, LOOP_GUARD);
            }
        }
    }

    /// Counts each message that has ended, and hands it to `ended`. Returns how many had.
    #[inline]
    pub(super) fn reap(
        &mut self,
        mut ended: impl FnMut(&Link, u16, &mut Frame, Result<(), Reason>),
    ) -> u32 {
        let (mut sent, mut failed) = (0u32, 0u32);
        let (frames, link) = (&mut self.frames[..], &*self.link);
        let unconfirmed = &mut self.unconfirmed;
        let mut finish = |index: u16, frame: &mut Frame, result| {
            frame.in_flight = false;
            match result {
                Ok(()) => sent = sent.wrapping_add(1),
                Err(reason) => {
                    failed = failed.wrapping_add(1);
                    count_failure(link, frame.destination, reason);
                }
            }
            ended(link, index, frame, result);
        };

        let again = self.transmitter.reap(&mut |index, result| {
            let Some(frame) = frames
                .get_mut(usize::from(index))
                .filter(|frame| frame.in_flight)
            else {
                return;
            };
            // A transmitter begins none while a slot drains, so the inquiry need not begin sooner.
            match link.slots.inquire(frame.destination) {
                Some(inquiry) if matches!(result, Ok(()) | Err(Reason::Rejected)) => {
                    // Now, since the transmitter goes on to the next before it returns.
                    link.slots.ask();
                    // There is room for every frame.
                    let _ = unconfirmed.push(Unconfirmed {
                        index,
                        result,
                        inquiry,
                    });
                }
                _ => finish(index, frame, result),
            }
        });
        for _ in 0..unconfirmed.len() {
            let Some(mut message) = unconfirmed.pop() else {
                break;
            };
            let verdict = link.verdict(&mut message.inquiry, message.result.is_ok());
            match (verdict, frames.get_mut(usize::from(message.index))) {
                (Some(true), Some(frame)) => finish(message.index, frame, message.result),
                (Some(false), Some(frame)) => finish(message.index, frame, Err(Reason::TimedOut)),
                _ => {
                    let _ = unconfirmed.push(message);
                }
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
        for (index, frame) in (0..).zip(&self.frames).filter(|(_, it)| it.in_flight) {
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
