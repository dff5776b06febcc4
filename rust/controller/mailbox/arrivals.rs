// SPDX-License-Identifier: GPL-2.0

//! Receiving for a program: from the hardware to its ring of arrivals.
//!
//! Once it has all its frames, messages stay in the hardware, which pushes back on their senders.
//! It can give frames back without a call, so an alarm looks while no interrupt can be used.

use kernel::sync::barrier::{
    smp_mb,
    Full, //
};
use srio_hal::{
    prelude::*,
    Backlog,
    Frames,
    Incoming,
    Receiver, //
};
use srio_uapi::{
    self as abi,
    Arrival, //
};

use super::{
    alarm::{
        Alarm,
        WATCHDOG, //
    },
    program::Program,
    rings::Producer,
    stream::Stream, //
};
use crate::wakeup::Wakeup;

/// The most messages that the CPU copies with interrupts off, the most frames that it takes back and
/// may have to zero, and the pause that follows either.
const COPIES_MAX: u32 = 8;
const RETURNS_MAX: u32 = 64;
const RESUME: Delta = Delta::from_micros(10);
/// The alarm's interval after any progress, and the most that it doubles to without.
const POLL_MIN: Delta = Delta::from_micros(50);
const POLL_MAX: Delta = Delta::from_millis(1);

/// Why the hardware is looked at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Look {
    Interrupt,
    Alarm,
    /// The program is about to wait.
    Wait,
    /// The program has sent something, or asks for a look.
    Kick,
}

/// Dropping it may sleep.
pub(super) struct Arrivals {
    pub(super) receiver: KBox<dyn Receiver>,
    ring: Producer<Arrival>,
    frames: Arc<Frames>,
    wakeup: Arc<Wakeup>,
    statistics: Arc<Statistics>,
    pub(super) alarm: Alarm,
    stream: Stream,
    /// How many frames the program has, and the one that follows them.
    lent: u32,
    next: u16,
    poll: Delta,
    is_polled: bool,
    pub(super) listening: bool,
    pub(super) is_stopped: bool,
}

#[inline]
fn describe(message: &Incoming) -> Arrival {
    let flag = |is_set: bool, flag: u16| u16::from(is_set) * flag;
    let received = message.received;
    Arrival {
        buffer: message.frame,
        length: received.length.unwrap_or(abi::MESSAGE_MAX as u16),
        source: received.source.unwrap_or(u16::MAX),
        flags: flag(received.length.is_none(), abi::NO_LENGTH)
            | flag(received.source.is_none(), abi::NO_SOURCE)
            | flag(message.follows_loss, abi::AFTER_LOSS)
            | flag(message.is_copy, abi::COPIED),
    }
}

impl Arrivals {
    pub(super) fn new(
        alarm: Alarm,
        receiver: KBox<dyn Receiver>,
        program: &Program<'_>,
        statistics: &Arc<Statistics>,
    ) -> Self {
        Self {
            receiver,
            ring: program.rings.producer(),
            frames: program.frames.clone(),
            wakeup: program.wakeup.clone(),
            statistics: statistics.clone(),
            alarm,
            stream: Stream::new(program.gather_us, program.frames.count() as u32),
            lent: 0,
            next: 0,
            poll: POLL_MIN,
            is_polled: program.is_polled,
            listening: false,
            is_stopped: false,
        }
    }

    /// Takes frames back and gives the program new messages. Returns whether there were any.
    pub(super) fn look(&mut self, why: Look) -> bool {
        if self.is_stopped {
            return false;
        }
        let returned = self.take_back();
        let was_gathering = self.stream.wait.is_some();
        if why == Look::Wait && was_gathering {
            return false;
        }

        let (found, has_more) = self.deliver();
        if why == Look::Kick || self.is_polled {
            self.stream.interrupt();
        } else if found != 0 || was_gathering {
            self.stream.note(found);
        }
        if found != 0 || returned != 0 {
            self.poll = POLL_MIN;
        } else if why == Look::Alarm {
            self.poll = (self.poll + self.poll).min(POLL_MAX);
        }

        let delay = match self.stream.wait {
            _ if has_more || returned == RETURNS_MAX => Some(RESUME),
            None if !self.is_polled && self.has_room() && self.receiver.can_listen() => None,
            None => Some(self.poll),
            wait => wait,
        };
        self.listening = delay.is_none();
        self.receiver.listen(self.listening);
        self.alarm.ring_within(delay.unwrap_or(WATCHDOG));
        found != 0
    }

    #[inline]
    fn has_room(&self) -> bool {
        (self.lent as usize) < self.frames.count()
    }

    /// Returns how many frames it has taken back.
    fn take_back(&mut self) -> u32 {
        let returned = self
            .lent
            .saturating_sub(self.ring.unconsumed())
            .min(RETURNS_MAX);
        if returned != 0 {
            // The program's last reads of those frames come first.
            smp_mb(Full);
            self.receiver.release(returned as usize);
            self.lent -= returned;
        }
        returned
    }

    /// Returns how many messages it has put in the ring, and whether it has left any for lack of time.
    fn deliver(&mut self) -> (u32, bool) {
        let (mut found, mut copies) = (0u32, 0u32);
        // Even with no room, since the question restarts a unit that has halted.
        while copies < COPIES_MAX && self.receiver.has_message() && self.has_room() {
            let Ok(message) = self.receiver.deliver(&self.frames, self.next) else {
                break;
            };
            self.ring.push(describe(&message));
            self.next =
                message.frame.wrapping_add(1) & (self.frames.count() as u16).wrapping_sub(1);
            self.lent = self.lent.wrapping_add(1);
            found = found.wrapping_add(1);
            copies = copies.wrapping_add(message.is_copy.into());
        }
        if found != 0 {
            self.ring.publish();
            self.wakeup.wake();
            self.statistics.add(Counter::MessagesReceived, found);
        }
        (found, copies == COPIES_MAX)
    }

    /// Has the unit refuse further messages.
    pub(super) fn stop(&mut self) {
        self.deliver();
        self.receiver.stop();
        (self.is_stopped, self.listening) = (true, false);
    }

    /// Delivers some of the last messages, and returns what is left once no more can be.
    pub(super) fn drain(&mut self) -> Option<Backlog> {
        let is_at_rest = self.receiver.backlog().is_some();
        let progress = self.take_back() + self.deliver().0;
        self.receiver
            .backlog()
            .filter(|_| is_at_rest && progress == 0)
    }
}
