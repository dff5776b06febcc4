// SPDX-License-Identifier: GPL-2.0

//! Which request each of a controller's units has, and who gets its result.

use srio_common::{
    Timing,
    Turn, //
};
use srio_hal::{
    prelude::*,
    LogicalErrors,
    Operation,
    Requesters, //
};

use crate::link::Link;

/// How long a caller who may sleep waits for a unit. A dozen dead peers may be ahead of it.
pub(super) const QUEUE_LIMIT: Delta = Delta::from_secs(5);

/// The most callers that can wait at once.
const TICKETS: usize = 256;
/// Those who may sleep leave this many for those who may not, of whom a CPU has only a few.
const RESERVED_TICKETS: usize = 32;

/// A waiting caller's place for its result.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Ticket(usize);

impl Ticket {
    /// That of the queue of doorbells.
    pub(super) const DOORBELLS: Self = Self(0);
}

/// The port, the id and the hop count of a maintenance request.
type Device = (u8, u16, u8);

fn device(link: &Link, operation: &Operation) -> Option<Device> {
    match *operation {
        Operation::Read(at) | Operation::Write(at, _) => Some((link.index, at.id, at.hops)),
        _ => None,
    }
}

struct Request {
    /// Nobody, once the caller has given up.
    owner: Option<Ticket>,
    device: Option<Device>,
    /// The index of its port.
    port: u8,
    /// Recovery has begun under it. That may set free an answer to an earlier request, or cut the
    /// time-out so short that it passes for an ERROR.
    outlived_link: bool,
    /// It was given up for a fault of the link, which says nothing against its peer.
    lost: bool,
    sent: Instant<Monotonic>,
    timing: Timing,
}

impl Request {
    /// Returns its device, and for how long a request for that would wait behind this one.
    #[cold]
    fn silence(&self) -> Option<(Device, Deadline)> {
        Some((self.device?, Deadline::since(self.sent, self.timing.life)))
    }
}

struct Unit {
    turn: Arc<Turn>,
    request: Option<Request>,
}

pub(super) struct Units {
    hardware: KBox<dyn Requesters>,
    errors: Arc<dyn LogicalErrors>,
    units: KVec<Unit>,
    /// How many of them have a request.
    under_way: usize,
    /// For each ticket that is in use, its result once there is one.
    results: KVec<Option<Option<Result<u32>>>>,
    /// The device that last failed to answer, and until when that keeps the next request waiting.
    silent: Option<(Device, Deadline)>,
    statistics: Arc<Statistics>,
}

impl Units {
    pub(super) fn new(
        hardware: KBox<dyn Requesters>,
        errors: Arc<dyn LogicalErrors>,
        statistics: Arc<Statistics>,
    ) -> Result<Self> {
        let mut units = KVec::new();
        while let Some(turn) = hardware.turn(units.len()) {
            units.push(
                Unit {
                    turn,
                    request: None,
                },
                GFP_KERNEL,
            )?;
        }
        let mut this = Self {
            hardware,
            errors,
            units,
            under_way: 0,
            results: KVec::from_elem(None, TICKETS, GFP_KERNEL)?,
            silent: None,
            statistics,
        };
        this.enrol(false)?;
        Ok(this)
    }

    /// Gives a caller a ticket, or fails with `EBUSY`.
    pub(super) fn enrol(&mut self, may_sleep: bool) -> Result<Ticket> {
        let usable = TICKETS - if may_sleep { RESERVED_TICKETS } else { 0 };
        let mut places = self.results.iter_mut().take(usable).enumerate();
        let (number, place) = places.find(|(_, place)| place.is_none()).ok_or(EBUSY)?;
        *place = Some(None);
        Ok(Ticket(number))
    }

    /// Takes back a ticket that has no request.
    pub(super) fn leave(&mut self, ticket: Ticket) {
        if let Some(place) = self.results.get_mut(ticket.0) {
            *place = None;
        }
    }

    /// Takes `ticket` out of the line for every unit.
    pub(super) fn withdraw(&self, ticket: Ticket) {
        self.units
            .iter()
            .for_each(|unit| unit.turn.withdraw(ticket.0));
    }

    pub(super) fn set_result(&mut self, ticket: Ticket, result: Result<u32>) {
        if let Some(Some(place)) = self.results.get_mut(ticket.0) {
            *place = Some(result);
        }
    }

    pub(super) fn take_result(&mut self, ticket: Ticket) -> Option<Result<u32>> {
        self.results.get_mut(ticket.0)?.as_mut()?.take()
    }

    /// Starts a request, and returns false if no unit is free for it.
    ///
    /// `ESTALE` means that the controller has been tampered with, which recovery will undo.
    pub(super) fn start(
        &mut self,
        link: &Link,
        operation: &Operation,
        ticket: Ticket,
    ) -> Result<bool> {
        let Some(number) = self.take_unit(operation, ticket)? else {
            return Ok(false);
        };
        let unit = self.units.get_mut(number).ok_or(EINVAL)?;
        let timing = link.timing();
        let noted = operation
            .routed_to()
            .map_or(Ok(()), |id| link.note_destination(id, timing.timeout));
        match noted.and_then(|()| self.hardware.start(number, operation, link, &*self.errors)) {
            Ok(true) => {}
            refusal => {
                unit.turn.release(Delta::ZERO);
                if refusal == Err(ESTALE) {
                    link.suspect_tampering();
                }
                return refusal;
            }
        }
        self.under_way += usize::from(unit.request.is_none());
        unit.request = Some(Request {
            owner: Some(ticket),
            device: device(link, operation),
            port: link.index,
            outlived_link: false,
            lost: false,
            sent: Instant::now(),
            timing,
        });
        Ok(true)
    }

    /// Takes the turn of the operation's own unit, or of one that transfers can lend.
    ///
    /// A loan that goes unanswered holds transfers up, so none is made merely because a peer is
    /// dead. It is made to reach the link partner, and to get over a fault of the link.
    fn take_unit(&mut self, operation: &Operation, ticket: Ticket) -> Result<Option<usize>> {
        let (own, lent) = self.hardware.units(operation)?;
        let unit = self.units.get(own).ok_or(EINVAL)?;
        if unit.turn.take(ticket.0) {
            return Ok(Some(own));
        }
        let given_up = unit
            .request
            .as_ref()
            .filter(|request| request.owner.is_none());
        if !given_up.is_some_and(|request| request.lost || operation.routed_to().is_none()) {
            return Ok(None);
        }
        let mut lent = lent.rev();
        let taken = lent.find(|&number| {
            self.units
                .get(number)
                .is_some_and(|unit| unit.turn.take(ticket.0))
        });
        if taken.is_some() {
            self.withdraw(ticket);
        }
        Ok(taken)
    }

    /// Ends the requests that have a result.
    #[inline]
    pub(super) fn poll(&mut self) {
        if self.under_way != 0 {
            self.poll_each();
        }
    }

    fn poll_each(&mut self) {
        for number in 0..self.units.len() {
            let Some(Some(request)) = self.units.get(number).map(|unit| &unit.request) else {
                continue;
            };
            let mut result = self.hardware.poll(number);
            if result.is_none() && request.sent.elapsed() >= request.timing.longest {
                // One more look, in case this CPU was held up after the last.
                result = self.hardware.poll(number).or_else(|| {
                    self.statistics
                        .hardware_fault("request unit", "is stuck", number as u32);
                    self.hardware.abandon(number);
                    Some(Err(ETIMEDOUT))
                });
            }
            if let Some(result) = result {
                self.end(number, result);
            }
        }
    }

    fn end(&mut self, number: usize, result: Result<u32>) {
        let Some(unit) = self.units.get_mut(number) else {
            return;
        };
        let Some(request) = &unit.request else {
            return;
        };
        let result = match result {
            // A time-out takes longer.
            Err(EFAULT) if request.sent.elapsed() < request.timing.timeout => Err(EIO),
            Err(EFAULT) => Err(ETIMEDOUT),
            result => result,
        };
        let verdict = if request.outlived_link {
            Err(ETIMEDOUT)
        } else {
            result
        };
        unit.turn.release(match verdict {
            Err(ETIMEDOUT) => request.timing.rest,
            _ => Delta::ZERO,
        });
        if result == Err(ETIMEDOUT) {
            self.silent = request.silence().or(self.silent);
        } else {
            self.silent
                .take_if(|(device, _)| Some(*device) == request.device);
        }
        let owner = request.owner;
        unit.request = None;
        self.under_way -= 1;
        if let Some(ticket) = owner {
            self.set_result(ticket, verdict);
        }
    }

    /// Leaves the request of `ticket` to the hardware. It is `lost` if the link has failed.
    pub(super) fn abandon(&mut self, ticket: Ticket, lost: bool) {
        for (number, unit) in self.units.iter_mut().enumerate() {
            if let Some(request) = unit.request.as_mut().filter(|it| it.owner == Some(ticket)) {
                (request.owner, request.lost) = (None, lost);
                if !lost {
                    self.silent = request.silence().or(self.silent);
                }
                self.hardware.abandon(number);
            }
        }
    }

    /// Has each request that is under way on `link` end with `ETIMEDOUT`, whatever the unit says.
    pub(super) fn distrust(&mut self, link: &Link) {
        let requests = self.units.iter_mut().filter_map(|it| it.request.as_mut());
        for request in requests.filter(|it| it.port == link.index) {
            request.outlived_link = true;
        }
    }

    /// Returns whether `operation` is for a device that has only just failed to answer.
    pub(super) fn is_silent(&self, link: &Link, operation: &Operation) -> bool {
        self.silent.is_some_and(|(silent, until)| {
            Some(silent) == device(link, operation) && !until.has_passed()
        })
    }

    pub(super) fn are_idle(&self) -> bool {
        self.under_way == 0
    }

    pub(super) fn restore(&mut self) {
        for number in 0..self.units.len() {
            self.hardware.abandon(number);
            self.end(number, Err(ETIMEDOUT));
        }
    }
}
