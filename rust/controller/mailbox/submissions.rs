// SPDX-License-Identifier: GPL-2.0

//! Sending for a program: from its ring of sends to its ring of completions.
//!
//! It learns of each failure itself, so none is logged: it could otherwise flood the log.

use srio_hal::{
    prelude::*,
    Frames,
    MessageTraits,
    Outgoing, //
};
use srio_link::Reason;
use srio_uapi::{
    Completion,
    Submission,
    MESSAGE_MAX,
    RETIRED,
    RING_ENTRIES, //
};

use super::{
    flights::{
        Ended,
        Flights,
        Frame,
        State,
        LOOP_GUARD, //
    },
    program::Program,
    rings::{
        Consumer,
        Producer, //
    }, //
};
use crate::{
    link::Link,
    wakeup::Wakeup, //
};

/// The most sends that are taken with interrupts off. They are for one device, since the choice of a
/// unit may have to consider every message that waits.
const RUN_MAX: usize = 128;
/// How soon the alarm goes on with those that are left.
const RESUME: Delta = Delta::from_micros(100);

pub(super) struct Submissions {
    sends: Consumer<Submission>,
    completions: Producer<Completion>,
    /// Room for a run on its way to the transmitter.
    run: KVec<Outgoing>,
    frames: Arc<Frames>,
    wakeup: Arc<Wakeup>,
    traits: MessageTraits,
    is_polled: bool,
    /// How many sends have gone to the transmitter, and how many of those have yet to end.
    started: u32,
    in_flight: u32,
    /// Once the mailbox is closing, how many more sends are taken.
    quota: Option<usize>,
}

/// What [`Submissions::take`] did.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Taken {
    Nothing,
    All,
    /// One run, and more wait.
    Run,
}

/// Makes a message of `length` bytes up to a size that can be sent, and returns that.
#[inline(never)]
fn pad(frames: &Frames, traits: MessageTraits, buffer: u16, length: u16) -> Result<u16> {
    if !(1..=MESSAGE_MAX).contains(&length.into()) {
        return Err(EINVAL);
    }
    let size = traits.padded(length);
    if size > length {
        let (pages, offset) = frames.get(buffer)?;
        pages.clear(offset + usize::from(length), (size - length).into())?;
    }
    Ok(size)
}

#[cold]
fn failure(buffer: u16, reason: Reason, is_retired: bool) -> Completion {
    Completion {
        buffer,
        result: reason.outcome() as u16,
        reason: reason as u16,
        flags: if is_retired { RETIRED } else { 0 },
    }
}

impl Submissions {
    pub(super) fn new(program: &Program<'_>, traits: MessageTraits) -> Result<Self> {
        let longest = if traits.is_direct { RUN_MAX } else { 1 };
        Ok(Self {
            run: KVec::from_elem(Outgoing::default(), longest, GFP_KERNEL_ACCOUNT)?,
            sends: program.rings.consumer(),
            completions: program.rings.producer(),
            frames: program.frames.clone(),
            wakeup: program.wakeup.clone(),
            traits,
            is_polled: program.is_polled,
            started: 0,
            in_flight: 0,
            quota: None,
        })
    }

    fn publish(&self) {
        self.completions.publish();
        self.wakeup.wake();
    }

    /// Completes what has ended, and returns whether anything had.
    fn complete(&mut self, flights: &mut Flights) -> bool {
        let ended = flights.reap(self);
        if ended != 0 {
            self.in_flight = self.in_flight.wrapping_sub(ended);
            self.publish();
        }
        ended != 0
    }

    /// The same, and takes further sends.
    pub(super) fn reap(&mut self, flights: &mut Flights) -> bool {
        let has_ended = self.complete(flights);
        if self.take(flights) == Taken::Run {
            flights.alarm.ring_within(RESUME);
        }
        has_ended
    }

    /// Takes sends at the program's wish. If that polls, it also completes the earlier ones.
    #[inline]
    pub(super) fn kick(&mut self, flights: &mut Flights) -> Taken {
        let may_complete = self.is_polled && self.in_flight != 0;
        let taken = self.take(flights);
        if may_complete {
            self.complete(flights);
        }
        taken
    }

    /// Returns how many sends wait for whose completions there is room.
    #[inline]
    fn waiting(&self) -> usize {
        let available = self.sends.available();
        let owed = self.completions.unconsumed().saturating_add(self.in_flight);
        available.min(RING_ENTRIES.saturating_sub(owed as usize))
    }

    /// Hands waiting sends to the transmitter.
    fn take(&mut self, flights: &mut Flights) -> Taken {
        let waiting = self.waiting().min(self.quota.unwrap_or(usize::MAX));
        if waiting == 0 {
            return Taken::Nothing;
        }
        let is_up = flights.link.is_up();
        // They stay in the ring, and the link's return rings the alarm.
        if !is_up && flights.link.outage() <= PATIENCE {
            return Taken::All;
        }

        let started = match is_up {
            true => self.start_run(flights, waiting.min(self.run.len())),
            false => Err(Reason::LinkDown),
        };
        let taken = started.unwrap_or_else(|reason| {
            self.refuse(flights, reason);
            self.publish();
            1
        });
        // If the transmitter has no room, a reap will come.
        if taken == 0 || taken == waiting {
            Taken::All
        } else {
            Taken::Run
        }
    }

    /// Starts up to `most` sends that follow each other to one device, and returns how many. The
    /// error is that of the first.
    fn start_run(&mut self, flights: &mut Flights, most: usize) -> Result<usize, Reason> {
        let (link, destination) = (&flights.link, self.sends.peek().destid);
        if destination > link.unassigned_id
            || link.note_destination(destination, LOOP_GUARD).is_err()
        {
            return Err(Reason::Invalid);
        }

        let length = self.accept(destination, &mut flights.frames, most);
        let run = self
            .run
            .get(..length)
            .filter(|run| !run.is_empty())
            .ok_or(Reason::Invalid)?;

        let queued = flights.transmitter.send_frames(destination, run);
        let (count, delay) = queued.unwrap_or((0, None));
        for message in run.iter().skip(count) {
            if let Some(frame) = flights.frames.get_mut(usize::from(message.frame)) {
                frame.state = State::Free;
            }
        }
        if let Some(delay) = delay {
            flights.alarm.ring_within(delay);
        }
        self.consume(count);
        self.started = self.started.wrapping_add(count as u32);
        self.in_flight = self.in_flight.wrapping_add(count as u32);
        queued.map(|_| count).map_err(|_| Reason::Hardware)
    }

    /// Fills the start of the run with up to `most` good sends to `destination`, and returns how many.
    #[inline(never)]
    fn accept(&mut self, destination: u16, frames: &mut [Frame], most: usize) -> usize {
        let (Ok(entry), Some(run)) = (self.sends.entries(), self.run.get_mut(..most)) else {
            return 0;
        };
        // That of the last one. The next is likely to have it too, and then needs no padding.
        let (mut size, mut number) = (MESSAGE_MAX as u16, self.started);
        for (older, place) in run.iter_mut().enumerate() {
            let send = entry(older);
            let is_good = |it: &&mut Frame| {
                it.state == State::Free && send.destid == destination && send.reserved == 0
            };
            let Some(frame) = frames.get_mut(usize::from(send.buffer)).filter(is_good) else {
                return older;
            };
            if send.length != size {
                let Ok(padded) = pad(&self.frames, self.traits, send.buffer, send.length) else {
                    return older;
                };
                size = padded;
            }
            *frame = Frame {
                destination,
                state: State::InFlight,
                number,
            };
            *place = Outgoing {
                frame: send.buffer,
                size,
            };
            number = number.wrapping_add(1);
        }
        run.len()
    }

    /// Fails the oldest send, which has not been started.
    #[cold]
    fn refuse(&mut self, flights: &Flights, reason: Reason) {
        let buffer = self.sends.peek().buffer;
        let frame = flights.frames.get(usize::from(buffer));
        self.completions.push(failure(
            buffer,
            reason,
            frame.is_some_and(|it| it.state == State::Retired),
        ));
        self.consume(1);
        flights.link.statistics.count(Counter::MessagesFailed);
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.sends.consume(count);
        self.quota = self.quota.map(|quota| quota.saturating_sub(count));
    }

    /// Takes no send that is made after the first call, and returns whether earlier ones still wait.
    pub(super) fn finish_up(&mut self) -> bool {
        let waiting = self.waiting();
        waiting.min(*self.quota.get_or_insert(waiting)) != 0
    }

    /// Completes every send. Only the drop follows.
    pub(super) fn stop(&mut self, flights: &mut Flights) {
        let waiting = self.waiting();
        flights.stop(|buffer| self.completions.push(failure(buffer, Reason::Closed, true)));
        for _ in 0..waiting {
            self.refuse(flights, Reason::LinkDown);
        }
        self.publish();
    }
}

impl Ended for Submissions {
    #[inline]
    fn delivered(&mut self, buffers: &[u16]) {
        let completion = |&buffer| Completion {
            buffer,
            ..Completion::default()
        };
        self.completions.push_all(buffers.iter().map(completion));
    }

    #[cold]
    fn failed(&mut self, _: &Link, buffer: u16, frame: &mut Frame, reason: Reason) {
        let is_retired = self.traits.is_direct && reason == Reason::Abandoned;
        if is_retired {
            frame.state = State::Retired;
        }
        self.completions.push(failure(buffer, reason, is_retired));
    }
}
