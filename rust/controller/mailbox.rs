// SPDX-License-Identifier: GPL-2.0

//! Mailboxes: the rules that stock clients rely on, over any back end's rings.

mod inbox;
mod outbox;

use srio_common::Statistics;
use srio_hal::{
    Mailboxes,
    OpenRequest,
    ENTRIES, //
};
use srio_support::prelude::*;

use self::{
    inbox::Inbox,
    outbox::Outbox, //
};

/// The port that a mailbox belongs to, for as long as either side is open.
#[derive(Default)]
struct Owner {
    port: u8,
    open_sides: u8,
}

pub(crate) struct Mailbox {
    pub(crate) unit: Arc<dyn Mailboxes>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) inbox: Arc<Inbox>,
    owner: Pin<KBox<Mutex<Owner>>>,
}

impl Mailbox {
    pub(crate) fn new(
        unit: &Arc<dyn Mailboxes>,
        number: u8,
        statistics: &Arc<Statistics>,
    ) -> Result<Self> {
        Ok(Self {
            unit: unit.clone(),
            outbox: Outbox::new(number, statistics.clone())?,
            inbox: Inbox::new(statistics.clone())?,
            owner: KBox::pin_init(new_mutex!(Owner::default()), GFP_KERNEL)?,
        })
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
        if owner.open_sides != 0 && owner.port != request.link.index {
            return Err(EBUSY);
        }
        let opened = open()?;
        owner.port = request.link.index;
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
