// SPDX-License-Identifier: GPL-2.0

//! Mailboxes over any back end's rings. Each side serves a client of the RapidIO core, or a program.

mod alarm;
mod arrivals;
mod fetches;
mod flights;
mod inbox;
mod outbox;
mod program;
mod rings;
mod slots;
mod stream;
mod submissions;

use rapidio::mailbox::Upcall;
use srio_hal::{
    prelude::*,
    Backlog,
    Mailboxes,
    MessageTraits,
    OpenRequest,
    ENTRIES, //
};

pub(crate) use self::{
    arrivals::Look,
    inbox::Inbox,
    outbox::Outbox,
    program::Program,
    rings::{
        Consumer,
        Producer,
        Rings, //
    }, //
};
use crate::{
    budget::Budget,
    link::Link, //
};

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Sending,
    Receiving,
}

/// The port that a mailbox belongs to, for as long as either side is open.
#[derive(Default)]
struct Owner {
    port: u8,
    open_sides: u8,
}

pub(crate) struct Mailbox {
    unit: Arc<dyn Mailboxes>,
    number: u8,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) inbox: Arc<Inbox>,
    owner: Pin<KBox<Mutex<Owner>>>,
}

impl Mailbox {
    pub(crate) fn new(
        unit: &Arc<dyn Mailboxes>,
        number: u8,
        statistics: &Arc<Statistics>,
        budget: &Arc<Budget>,
    ) -> Result<Self> {
        Ok(Self {
            unit: unit.clone(),
            number,
            outbox: Outbox::new()?,
            inbox: Inbox::new(statistics.clone(), budget.clone())?,
            owner: KBox::pin_init(new_mutex!(Owner::default()), GFP_KERNEL)?,
        })
    }

    pub(crate) fn traits(&self) -> MessageTraits {
        self.unit.traits()
    }

    /// Opens a side, unless it is open or another port has the mailbox. May sleep.
    pub(crate) fn open(
        &self,
        side: Side,
        dev: &Device<Bound>,
        link: &Arc<Link>,
        entries: usize,
        program: Option<&Program<'_>>,
    ) -> Result<Arc<Upcall>> {
        if !entries.is_power_of_two() || !ENTRIES.contains(&entries) {
            dev_err!(
                dev,
                "{entries} entries is not a power of two in {ENTRIES:?}\n"
            );
            return Err(EINVAL);
        }

        let mut owner = self.owner.lock();
        if owner.open_sides != 0 && owner.port != link.index {
            return Err(EBUSY);
        }
        let request = &OpenRequest {
            dev,
            link: &link.state,
            mailbox: self.number.into(),
            entries,
            frames: program.map(|it| it.frames),
            is_polled: program.is_some_and(|it| it.is_polled),
        };
        let opened = match side {
            Side::Sending => self.outbox.open(request, link, &*self.unit, program)?,
            Side::Receiving => self.inbox.open(request, &*self.unit, program)?,
        };
        owner.port = link.index;
        owner.open_sides += 1;
        Ok(opened)
    }

    /// Closes a side that is open, and returns what a program has not received. May sleep.
    pub(crate) fn close(&self, side: Side) -> Backlog {
        let mut owner = self.owner.lock();
        owner.open_sides = owner.open_sides.saturating_sub(1);
        match side {
            Side::Sending => {
                self.outbox.close();
                Backlog::default()
            }
            Side::Receiving => self.inbox.close(),
        }
    }
}
