// SPDX-License-Identifier: GPL-2.0

//! The one interrupt line, its pacing, and the timer that stands in for it.
//!
//! There are no masks, so a source is silenced by routing it to a destination that is not wired.
//! The line pulses once, and is armed again by a write of the pacing interval. It may not pulse for
//! a source that is still set by then, so the timer follows up on those.

use core::ops::RangeInclusive;

use srio_hal::prelude::*;
use srio_support::timer::Timer;

use crate::{
    hardware::Hardware,
    regs::{
        self,
        Indexed, //
    }, //
};

const PACING_US: RangeInclusive<u32> = 0..=10_000;

/// How long after the pacing interval the timer looks at what was left over.
const FOLLOW_UP_US: u32 = 20;
/// The least time between two looks that find nothing.
const IDLE_POLL_US: u32 = 1000;

/// The routing of eight sources to the host, and to nowhere.
const HOST: u32 = 0;
const NOWHERE: u32 = 0x7777_7777;

/// Returns a routing register that leads the sources with a bit in `wanted` to the host.
fn routing(wanted: u32) -> u32 {
    let nibbles = (0..8).filter(|source| wanted & (1 << source) != 0);
    nibbles.fold(NOWHERE, |routing, source| routing & !(0xf << (4 * source)))
}

/// The sources that are not always wanted.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Mailbox(usize),
    Doorbells,
    PortWrites,
}

/// A choice among the [`Source`]s.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Sources {
    /// A bit for each.
    pub(crate) mailboxes: u32,
    pub(crate) doorbells: bool,
    pub(crate) port_writes: bool,
}

#[derive(Default)]
struct State {
    wanted: Sources,
    /// Mailboxes with messages for which the hardware will not interrupt.
    raised: u32,
    pacing_us: u32,
    /// The delay that the timer was started with, while there is a reason for it.
    timer_us: Option<u32>,
}

#[pin_data]
pub(crate) struct Interrupts {
    hardware: Arc<Hardware>,
    wired: bool,
    timer: Arc<Timer>,
    #[pin]
    state: SpinLockIrq<State>,
}

impl Interrupts {
    pub(crate) fn new(hardware: Arc<Hardware>, wired: bool) -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            hardware,
            wired,
            timer: Timer::new()?,
            state <- new_spinlock_irq!(State::default()),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Routes every source, and arms the line.
    pub(crate) fn program(&self) {
        let (regs, mut state) = (&self.hardware.regs, self.state.lock());
        for lsu in 0..4 {
            regs.set(lsu, regs::LSU_ICRR::from_raw(NOWHERE));
        }
        for half in 0..2 {
            regs.set(half, regs::TX_CPPI_ICRR::from_raw(HOST));
        }
        regs.set(1, regs::RX_CPPI_ICRR::from_raw(NOWHERE));
        // The errors of port 0, and requests to reset.
        regs.set(1, regs::ERR_RST_EVNT_ICRR::from_raw(routing(1) & 0xffff));
        regs.set(2, regs::ERR_RST_EVNT_ICRR::from_raw(NOWHERE & 0xf));
        for source in [Source::Mailbox(0), Source::Doorbells, Source::PortWrites] {
            self.route(source, state.wanted);
        }
        self.arm(&mut state, true);
    }

    fn route(&self, source: Source, wanted: Sources) {
        let regs = &self.hardware.regs;
        match source {
            Source::Mailbox(_) => {
                regs.set(0, regs::RX_CPPI_ICRR::from_raw(routing(wanted.mailboxes)));
            }
            Source::Doorbells => {
                let routing = if wanted.doorbells { HOST } else { NOWHERE };
                for bank in 0..4 {
                    regs.set(bank, regs::DOORBELL_ICRR::from_raw(routing));
                    regs.set(bank, regs::DOORBELL_ICRR2::from_raw(routing));
                }
            }
            Source::PortWrites => {
                let events = regs::ERR_RST_EVNT_ICSR::zeroed()
                    .with_logical_error(true)
                    .with_port_write(wanted.port_writes);
                regs.set(
                    0,
                    regs::ERR_RST_EVNT_ICRR::from_raw(routing(events.into_raw()) & 0xfff),
                );
            }
        }
    }

    /// Turns a source on or off. If it is set, turning it on interrupts.
    pub(crate) fn listen(&self, source: Source, listen: bool) {
        let mut state = self.state.lock();
        let mut wanted = state.wanted;
        match source {
            Source::Mailbox(number) if listen => wanted.mailboxes |= 1 << number,
            Source::Mailbox(number) => wanted.mailboxes &= !(1 << number),
            Source::Doorbells => wanted.doorbells = listen,
            Source::PortWrites => wanted.port_writes = listen,
        }
        if core::mem::replace(&mut state.wanted, wanted) != wanted {
            self.route(source, wanted);
        }
    }

    /// Has a mailbox served although its source is not set.
    pub(crate) fn raise(&self, mailbox: usize) {
        let mut state = self.state.lock();
        state.raised |= 1 << mailbox;
        self.look_after(&mut state, true);
    }

    /// Makes the timer call `handler`, in hard interrupt context, when the line will not.
    pub(crate) fn back_up(
        self: &Arc<Self>,
        handler: KBox<dyn Fn() + Send + Sync>,
    ) -> Result<Attached> {
        let this = self.clone();
        let attached = self.timer.attach(move || {
            let due = this.state.lock().timer_us.is_some();
            if due {
                handler();
            }
        })?;
        // The line may have pulsed, or the timer expired, before either had a handler.
        let mut state = self.state.lock();
        state.timer_us = None;
        self.look_after(&mut state, true);
        Ok(attached)
    }

    /// Returns the sources that are on, and takes the mailboxes that were raised.
    pub(crate) fn begin(&self) -> (Sources, u32) {
        let mut state = self.state.lock();
        state.timer_us = None;
        (state.wanted, core::mem::take(&mut state.raised))
    }

    /// Arms the line after an interrupt that has `found` something to do, or not.
    pub(crate) fn end(&self, found: bool) {
        self.arm(&mut self.state.lock(), found);
    }

    fn arm(&self, state: &mut State, busy: bool) {
        let regs = &self.hardware.regs;
        if self.wired {
            let clocks = self.hardware.dma_clocks(state.pacing_us);
            regs.write_reg(regs::INTDST0_RATE_CNTL::from_raw(clocks));
        }
        if !self.wired || regs.read(regs::INTDST0_DECODE).into_raw() != 0 {
            self.look_after(state, busy);
        }
    }

    fn look_after(&self, state: &mut State, busy: bool) {
        let paced = state.pacing_us + FOLLOW_UP_US;
        let delay = if busy { paced } else { paced.max(IDLE_POLL_US) };
        if state.timer_us.is_none_or(|pending| delay < pending) {
            state.timer_us = Some(delay);
            self.timer.start(Delta::from_micros(delay.into()));
        }
    }

    pub(crate) fn pacing_us(&self) -> u32 {
        self.state.lock().pacing_us
    }

    /// Sets the least time from the end of one interrupt to the next.
    pub(crate) fn set_pacing_us(&self, micros: u32) -> Result {
        if !PACING_US.contains(&micros) {
            return Err(EINVAL);
        }
        let mut state = self.state.lock();
        state.pacing_us = micros;
        self.arm(&mut state, true);
        Ok(())
    }
}
