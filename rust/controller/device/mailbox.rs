// SPDX-License-Identifier: GPL-2.0

//! The file of a mailbox.

mod plain;

use core::ops::RangeInclusive;

use kernel::{
    fs::File,
    mm::virt::VmaNew,
    sync::{
        atomic::{
            Acquire,
            Release, //
        },
        poll::PollTable, //
    }, //
};
use srio_hal::{
    prelude::*,
    Frames, //
};
use srio_support::file::{
    self,
    write_argument,
    Readiness, //
};
use srio_uapi as abi;

use self::plain::Plain;
use super::tenancy::{
    Lease,
    Tenancy,
    Tenant, //
};
use crate::{
    mailbox::{
        Inbox,
        Look,
        Outbox,
        Program,
        Rings,
        Side, //
    },
    port::Port,
    wakeup::{
        Wait,
        Wakeup, //
    }, //
};

#[derive(Default)]
struct Claims {
    /// The port, for each side that is open.
    sides: [Option<Arc<Port>>; 2],
    leftover: abi::Leftover,
}

#[pin_data]
struct Occupant {
    rings: Rings,
    wakeup: Arc<Wakeup>,
    number: usize,
    #[pin]
    claims: Mutex<Claims>,
    has_stopped_receiving: Atomic<bool>,
    is_gone: Atomic<bool>,
}

impl Occupant {
    fn claim(
        &self,
        port: &Arc<Port>,
        request: &abi::Mailbox,
        side: Side,
        frames: &Arc<Frames>,
    ) -> Result {
        let (rings, wakeup) = (&self.rings, &self.wakeup);
        let program = Program {
            rings,
            frames,
            wakeup,
            gather_us: request.gather_us,
            is_polled: request.flags & abi::MAILBOX_POLLED != 0,
        };
        let mailbox = port.mailbox(self.number)?;
        port.mport.with_parent(|dev| {
            mailbox.open(side, dev, &port.link, frames.count(), Some(&program))
        })?;
        self.claims.lock().sides[side as usize] = Some(port.clone());
        Ok(())
    }

    /// Closes `side` unless that has been done, and returns what the receiving one has left.
    fn give_up(&self, side: Side) -> abi::Leftover {
        let mut claims = self.claims.lock();
        let port = claims.sides[side as usize].take();
        if let Some((port, Ok(mailbox))) = port.as_ref().map(|it| (it, it.mailbox(self.number))) {
            let (epoch, left) = (port.link.epoch(), mailbox.close(side));
            // A receiver that is stopping is told of no reset. One that was undone meanwhile has
            // moved the epoch on.
            let was_reset = port.hub.chip.was_reset() || port.link.epoch() != epoch;
            if matches!(side, Side::Receiving) {
                claims.leftover = abi::Leftover {
                    dropped: left.count as u32,
                    flags: u32::from(left.has_lost || was_reset) * u32::from(abi::AFTER_LOSS),
                };
            }
        }
        claims.leftover
    }
}

impl Tenant for Occupant {
    fn vacate(&self) {
        // In this order, since answers may come while the last sends leave.
        self.give_up(Side::Sending);
        self.give_up(Side::Receiving);
        self.rings.mark_gone();
        self.is_gone.store(true, Relaxed);
        self.wakeup.end();
    }
}

/// A kick on a side that it has given up does nothing, or at worst serves that side's next user.
struct MailboxFile {
    occupant: Arc<Occupant>,
    sending: Option<(Arc<Outbox>, Arc<Frames>)>,
    receiving: Option<(Arc<Inbox>, Arc<Frames>)>,
    /// Present unless the program has the rings.
    plain: Option<Pin<KBox<Plain>>>,
    _lease: Lease,
}

fn check(request: &abi::Mailbox) -> Result {
    const SENDING: RangeInclusive<u32> = abi::SEND_BUFFERS_MIN..=abi::SEND_BUFFERS_MAX;
    const RECEIVING: RangeInclusive<u32> = abi::RECEIVE_BUFFERS_MIN..=abi::RECEIVE_BUFFERS_MAX;
    const POLLED_RINGS: u32 = abi::MAILBOX_RINGS | abi::MAILBOX_POLLED;

    let fits = |count: u32, limits: RangeInclusive<u32>| {
        count == 0 || (count.is_power_of_two() && limits.contains(&count))
    };
    let is_good = fits(request.send_buffers, SENDING)
        && fits(request.receive_buffers, RECEIVING)
        && request.send_buffers | request.receive_buffers != 0
        && matches!(request.flags, 0 | abi::MAILBOX_RINGS | POLLED_RINGS)
        && request.gather_us <= abi::GATHER_US_MAX
        && request.reserved == [0; 3];
    is_good.then_some(()).ok_or(EINVAL)
}

pub(super) fn open(tenancy: &Arc<Tenancy>, request: abi::Mailbox) -> Result<file::State> {
    check(&request)?;
    let (outbox, inbox, traits) = tenancy.with_port(|port| {
        port.hub.mailboxes.first().ok_or(EOPNOTSUPP)?;
        let mailbox = port.mailbox(request.number as usize)?;
        Ok((
            mailbox.outbox.clone(),
            mailbox.inbox.clone(),
            mailbox.traits(),
        ))
    })?;
    let allocate = |count: u32, is_contiguous| {
        (count != 0)
            .then(|| Frames::new(count as usize, is_contiguous))
            .transpose()
    };
    let sending = allocate(request.send_buffers, false)?;
    let receiving = allocate(request.receive_buffers, traits.is_direct)?;

    let init = try_pin_init!(Occupant {
        rings: Rings::new()?,
        wakeup: Wakeup::new()?,
        number: request.number as usize,
        claims <- new_mutex!(Claims::default()),
        has_stopped_receiving: Atomic::new(false),
        is_gone: Atomic::new(false),
    });
    let occupant = Arc::pin_init(init, GFP_KERNEL_ACCOUNT)?;
    let plain = (request.flags & abi::MAILBOX_RINGS == 0)
        .then(|| Plain::new(&occupant.rings, request.send_buffers as usize))
        .transpose()?;
    // Receiving comes last, so that a mailbox which turns out to be taken has acknowledged nothing.
    let lease = tenancy.admit(occupant.clone(), |port| {
        for (side, frames) in [(Side::Sending, &sending), (Side::Receiving, &receiving)] {
            frames
                .iter()
                .try_for_each(|frames| occupant.claim(port, &request, side, frames))?;
        }
        Ok(())
    })?;

    let file = MailboxFile {
        occupant,
        sending: sending.map(|frames| (outbox, frames)),
        receiving: receiving.map(|frames| (inbox, frames)),
        plain,
        _lease: lease,
    };
    Ok(Arc::new(file, GFP_KERNEL_ACCOUNT)?)
}

impl MailboxFile {
    #[cold]
    fn stop_receiving(&self) -> Result<abi::Leftover> {
        self.receiving.as_ref().ok_or(EBADF)?;
        let leftover = self.occupant.give_up(Side::Receiving);
        self.occupant.has_stopped_receiving.store(true, Release);
        self.occupant.wakeup.wake();
        Ok(leftover)
    }

    /// Takes the program's sends, and looks for messages: at once if `why` or a send asks for that.
    fn kick(&self, why: Look) {
        let has_sent = self
            .sending
            .as_ref()
            .is_some_and(|(outbox, _)| outbox.kick());
        if let Some((inbox, _)) = &self.receiving {
            inbox.look(if has_sent { Look::Kick } else { why });
        }
    }
}

impl file::Operations for MailboxFile {
    fn read(&self, file: &File, buffer: UserPtr, size: usize) -> Result<usize> {
        let plain = self.plain.as_ref().ok_or(EINVAL)?;
        let (inbox, frames) = self.receiving.as_ref().ok_or(EBADF)?;
        let size = self.occupant.wakeup.wait_for(Wait::of(file), || {
            let has_stopped = self.occupant.has_stopped_receiving.load(Acquire);
            match plain.read(frames, buffer, size)? {
                None if has_stopped => Err(ESHUTDOWN),
                found => Ok(found),
            }
        })?;
        inbox.look(Look::Wait);
        Ok(size)
    }

    fn write(&self, file: &File, buffer: UserPtr, size: usize) -> Result<usize> {
        let plain = self.plain.as_ref().ok_or(EINVAL)?;
        let (_, frames) = self.sending.as_ref().ok_or(EBADF)?;
        if self.occupant.is_gone.load(Relaxed) {
            return Err(ENODEV);
        }
        let wait = (&*self.occupant.wakeup, Wait::of(file));
        plain.write(frames, (buffer, size), wait, || self.kick(Look::Kick))?;
        Ok(size)
    }

    fn poll(&self, file: &File, table: PollTable<'_>) -> Readiness {
        if self.plain.is_none() {
            self.kick(Look::Wait);
        }
        let (seen, rings) = (
            self.occupant.wakeup.poll(file, &table),
            &self.occupant.rings,
        );
        Readiness {
            readable: rings.has_news()
                || (self.plain.is_some() && self.occupant.has_stopped_receiving.load(Relaxed)),
            writable: match &self.plain {
                Some(plain) => !seen.is_gone && plain.is_writable(),
                None => rings.waiting::<abi::Completion>() != 0,
            },
            gone: seen.is_gone,
        }
    }

    fn ioctl(&self, _: &File, command: u32, argument: UserPtr) -> Result<c_int> {
        if command == abi::IOC_STOP_RECEIVING {
            return write_argument(argument, &self.stop_receiving()?).map(|()| 0);
        }
        if command != abi::IOC_KICK || self.plain.is_some() {
            return Err(ENOTTY);
        }
        self.kick(Look::Kick);
        (!self.occupant.is_gone.load(Relaxed))
            .then_some(0)
            .ok_or(ENODEV)
    }

    fn mmap(&self, area: &VmaNew, offset: u64) -> Result {
        match (u32::try_from(offset)?, &self.sending, &self.receiving) {
            _ if self.plain.is_some() => Err(ENODEV),
            (abi::MAP_RINGS, ..) => self.occupant.rings.map(area),
            (abi::MAP_SEND_BUFFERS, Some((_, frames)), _) => frames.map(area),
            (abi::MAP_RECEIVE_BUFFERS, _, Some((_, frames))) => {
                // After a reset, the zeroes in free frames show how far the hardware had got.
                area.try_clear_maywrite().map_err(|_| EACCES)?;
                frames.map(area)
            }
            _ => Err(EINVAL),
        }
    }
}
