// SPDX-License-Identifier: GPL-2.0

//! A port's link, as those who send on it use it.

use core::ops::Deref;

use srio_common::{
    LinkState,
    Timing, //
};
use srio_hal::{
    prelude::*,
    unassigned_id, //
};
use srio_link::{
    errors::PACKET_ACKID,
    regs::{
        self,
        status, //
    },
    Micros,
    Reason,
    Registers,
    Settings, //
};
use srio_support::lock::read_once;
use srio_uapi::{
    UNDELIVERED_DOORBELL,
    UNDELIVERED_MESSAGE, //
};

use crate::{
    events::EventLog,
    identity,
    lookout::Lookout, //
};

/// What [`Link::answered_id`] holds when no client has had an answer.
const NO_ID: u32 = u32::MAX;

/// Adds to the state that a back end sees what needs the port or the log.
#[pin_data]
pub(crate) struct Link {
    pub(crate) state: Arc<LinkState>,
    /// Its place among the controller's ports that are in use.
    pub(crate) position: usize,
    pub(crate) port: Arc<dyn srio_hal::Port>,
    pub(crate) lookout: Arc<Lookout>,
    pub(crate) log: Arc<EventLog>,
    pub(crate) statistics: Arc<Statistics>,
    pub(crate) unassigned_id: u16,
    pub(crate) audit_is_due: Atomic<bool>,
    /// The controller has been restored after a reset, and recovery has yet to hear of it.
    pub(crate) was_reset: Atomic<bool>,
    answered_id: Atomic<u32>,
    created: Instant<Monotonic>,
    /// Until when the port refuses packets for the unassigned id, if it does.
    #[pin]
    refusing_unassigned: SpinLockIrqSave<Option<Deadline>>,
}

impl Deref for Link {
    type Target = LinkState;

    #[inline]
    fn deref(&self) -> &LinkState {
        &self.state
    }
}

impl Link {
    /// Creates a link that is down, and leaves the port alone.
    pub(crate) fn new(
        position: usize,
        port: Arc<dyn srio_hal::Port>,
        settings: &Settings,
        log: Arc<EventLog>,
        statistics: Arc<Statistics>,
    ) -> Result<Arc<Self>> {
        let last_id = unassigned_id(port.has_large_ids());
        let state = LinkState::new(port.layout().index, last_id, Timing::new(settings, &*port))?;
        let lookout = Lookout::new(&state, &port)?;
        let init = pin_init!(Self {
            state,
            lookout,
            position,
            port,
            log,
            statistics,
            unassigned_id: last_id,
            audit_is_due: Atomic::new(true),
            was_reset: Atomic::new(false),
            answered_id: Atomic::new(NO_ID),
            created: Instant::now(),
            refusing_unassigned <- new_spinlock_irqsave!(None),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    pub(crate) fn dev(&self) -> &Device {
        self.statistics.dev()
    }

    /// Returns the time, as recovery counts it.
    pub(crate) fn now(&self) -> Micros {
        self.created.elapsed().as_micros_ceil().unsigned_abs()
    }

    /// Records that a message has failed. `number` is its place among those of its mailbox.
    pub(crate) fn report_message(&self, id: u16, mailbox: u8, number: u32, reason: Reason) {
        if reason == Reason::LinkDown {
            self.lookout.look();
        }
        self.log
            .undelivered(UNDELIVERED_MESSAGE, id, mailbox, number, reason);
        let reason = reason.text();
        dev_warn_ratelimited!(
            self.dev(),
            "message to {id:#06x} mailbox {mailbox} failed: {reason}\n"
        );
    }

    /// Records that a doorbell has failed for which nobody waited.
    pub(crate) fn report_doorbell(&self, id: u16, info: u16, reason: Reason) {
        self.log
            .undelivered(UNDELIVERED_DOORBELL, id, 0, info.into(), reason);
        let reason = reason.text();
        dev_warn_ratelimited!(
            self.dev(),
            "doorbell {info:#06x} to {id:#06x} failed: {reason}\n"
        );
    }

    /// Has the registers checked now.
    pub(crate) fn suspect_tampering(&self) {
        self.audit_is_due.store(true, Relaxed);
        self.work.kick();
    }

    /// Notes that packets for `id` will be under way for up to `time`.
    ///
    /// The port takes those for the unassigned id, so that it can be enumerated. It must not while
    /// it sends such packets itself, since a switch with no routes hands them back.
    /// If that id is still its own, it could not, and this fails with `EINVAL`.
    #[inline]
    pub(crate) fn note_destination(&self, id: u16, time: Delta) -> Result {
        if id == self.unassigned_id {
            return self.refuse_unassigned(time);
        }
        Ok(())
    }

    /// Whether [`Link::note_destination`] has lately been given the unassigned id.
    pub(crate) fn refuses_unassigned(&self) -> bool {
        self.refusing_unassigned.lock().is_some()
    }

    #[cold]
    fn refuse_unassigned(&self, time: Delta) -> Result {
        if self.slots.partner_is_switch.load(Relaxed)
            && identity::current_id(&*self.port) == Ok(self.unassigned_id)
        {
            return Err(EINVAL);
        }
        let mut refusing = self.refusing_unassigned.lock();
        if refusing.is_none() {
            self.port.accept_unassigned(false);
        }
        *refusing = (*refusing).max(Some(Deadline::after(time)));
        Ok(())
    }

    /// Puts right the registers that recovery does not know, and the ids that the port accepts.
    pub(crate) fn audit(&self, audit: &mut Audit) {
        let mut refusing = self.refusing_unassigned.lock();
        if refusing.take_if(|until| until.has_passed()).is_some() {
            self.port.accept_unassigned(true);
        }
        self.port.audit(refusing.is_none(), audit);
    }

    /// Notes that `id` has answered a client, and so is the id of a partner that is no switch.
    #[inline]
    pub(crate) fn note_answer(&self, id: u16) {
        if !read_once(&self.slots.partner_is_switch) && id != self.unassigned_id {
            self.answered_id.store(id.into(), Relaxed);
        }
    }

    /// Returns and forgets the id of [`Link::note_answer`].
    pub(crate) fn take_answered_id(&self) -> Option<u16> {
        self.answered_id.xchg(NO_ID, Relaxed).try_into().ok()
    }

    /// Whether the partner is a switch, and has taken every packet that we had for it.
    pub(crate) fn switch_has_all(&self) -> bool {
        self.slots.partner_is_switch.load(Relaxed)
            && self.port.ack_ids().is_idle()
            && self.port.get(regs::STATUS) & status::OUTPUT_HELD == 0
    }

    /// Whether a request that has had no answer for a while should not expect one.
    ///
    /// An answer that was refused for its ackID is not sent again until the partner is realigned.
    pub(crate) fn is_broken(&self) -> bool {
        let status = self.port.get(regs::STATUS);
        !status::is_trained(status)
            || status & (status::PORT_ERROR | status::OUTPUT_STOPPED) != 0
            || self.port.get(regs::PORT_DETECT) & PACKET_ACKID != 0
            || self.port.is_draining()
    }

    /// Whether the controller reads as all ones, which would pass for every error at once.
    pub(crate) fn is_dead(&self) -> bool {
        self.port.get(regs::STATUS) == u32::MAX
    }
}
