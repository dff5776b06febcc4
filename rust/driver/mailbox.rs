// SPDX-License-Identifier: GPL-2.0

//! Mailboxes: the rules that stock clients rely on, over any back end's rings.

mod inbox;
mod outbox;

use kernel::{
    new_mutex,
    prelude::*,
    sync::{
        Arc,
        Mutex, //
    }, //
};

pub(crate) use self::{
    inbox::Inbox,
    outbox::Outbox, //
};
use crate::{
    hal::OpenRequest,
    statistics::Statistics, //
};

pub(crate) const ENTRIES: core::ops::RangeInclusive<usize> = 2..=1024;

/// The port that a mailbox belongs to, for as long as either side is open.
#[derive(Default)]
struct Owner {
    port: u8,
    open_sides: u8,
}

pub(crate) struct Mailbox {
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) inbox: Arc<Inbox>,
    owner: Pin<KBox<Mutex<Owner>>>,
}

impl Mailbox {
    pub(crate) fn new(number: u8, statistics: &Arc<Statistics>) -> Result<Self> {
        Ok(Self {
            outbox: Outbox::new(number, statistics.clone())?,
            inbox: Inbox::new(statistics.clone())?,
            owner: KBox::pin_init(new_mutex!(Owner::default()), GFP_KERNEL)?,
        })
    }

    /// Serves the interrupt for sent messages, and returns whether any had finished.
    ///
    /// A quick answer arrives while that interrupt is being taken, and need not wait for its own.
    pub(crate) fn service_sent(&self) -> bool {
        let finished = self.outbox.service();
        self.inbox.service_early();
        finished
    }

    /// Runs `open` for one side, unless another port has the mailbox.
    pub(crate) fn claim<R>(
        &self,
        request: &OpenRequest<'_>,
        open: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let entries = request.entries;
        if !entries.is_power_of_two() || !ENTRIES.contains(&entries) {
            dev_err!(
                request.dev,
                "{entries} entries is not a power of two in {ENTRIES:?}\n"
            );
            return Err(EINVAL);
        }

        let mut owner = self.owner.lock();
        if owner.open_sides != 0 && owner.port != request.port {
            return Err(EBUSY);
        }
        let opened = open()?;
        owner.port = request.port;
        owner.open_sides += 1;
        Ok(opened)
    }

    /// Runs `close` for a side that [`Mailbox::claim`] opened.
    pub(crate) fn release(&self, close: impl FnOnce()) {
        let mut owner = self.owner.lock();
        close();
        owner.open_sides = owner.open_sides.saturating_sub(1);
    }
}
