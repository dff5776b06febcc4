// SPDX-License-Identifier: GPL-2.0

//! Tells, before and after a request, whether the controller is still as the driver has set it.

use srio_hal::prelude::*;
use srio_link::regs::MASTER_ENABLE;
use srio_support::lock::read_once;

use crate::regs;

/// A value for one of [`regs::spare`], which nothing else writes, and so is lost only in a reset.
const MARK: u32 = 0x00a5_005a;

pub(crate) struct Sentinel {
    regs: regs::Controller,
    /// Where [`MARK`] is.
    mark: usize,
    response_timeout: Atomic<u32>,
    /// For each port.
    time_to_live: [Atomic<u32>; 2],
    request_life_us: [Atomic<u32>; 2],
    /// How often logical errors have been cleared.
    logical_errors: Atomic<u32>,
}

impl Sentinel {
    /// `port` is any that is in use.
    pub(crate) fn new(regs: &regs::Controller, port: u8) -> Result<Arc<Self>> {
        let sentinel = Self {
            regs: regs.clone(),
            mark: regs::spare(port, 1, 1),
            response_timeout: Atomic::new(0),
            time_to_live: [const { Atomic::new(0) }; 2],
            request_life_us: [const { Atomic::new(0) }; 2],
            logical_errors: Atomic::new(0),
        };
        regs.try_write32(MARK, sentinel.mark)?;
        Ok(Arc::new(sentinel, GFP_KERNEL)?)
    }

    fn time_to_live(&self, port: u8) -> &Atomic<u32> {
        &self.time_to_live[usize::from(port & 1)]
    }

    /// Takes the values that the two timers of `port` should have. The ports share the first.
    pub(crate) fn expect_timers(&self, port: u8, response_timeout: u32, time_to_live: u32) {
        self.response_timeout.store(response_timeout, Relaxed);
        self.time_to_live(port).store(time_to_live, Relaxed);
    }

    /// A dead controller, which reads as all ones, does not count as reset.
    #[inline]
    pub(crate) fn was_reset(&self) -> bool {
        let is_gone = || !matches!(self.regs.try_read32(self.mark), Ok(MARK | u32::MAX));
        // Acting on one false read would cost all that is in flight.
        is_gone() && is_gone()
    }

    /// Takes how long those timers let a request of `port` last.
    pub(crate) fn expect_request_life(&self, port: u8, micros: u32) {
        self.request_life_us[usize::from(port & 1)].store(micros, Relaxed);
    }

    /// Returns the longer of the ports' times, with room for the error in the length of a tick.
    pub(crate) fn request_life(&self) -> Delta {
        let [first, second] = &self.request_life_us;
        let micros = i64::from(first.load(Relaxed).max(second.load(Relaxed)));
        Delta::from_micros(micros + (micros >> 1))
    }

    pub(crate) fn note_logical_error(&self) {
        self.logical_errors.add(1, Relaxed);
    }

    /// Returns a count for [`Sentinel::has_had_errors`].
    pub(crate) fn logical_errors(&self) -> u32 {
        self.logical_errors.load(Relaxed)
    }

    /// Returns whether the logical layer has had any error `since` that count. One of any kind can
    /// keep a request's failure from showing.
    pub(crate) fn has_had_errors(&self, since: u32) -> bool {
        // In this order, since an error is counted before it is cleared.
        self.regs.try_read32(regs::LOGICAL_ERRORS) != Ok(0) || self.logical_errors() != since
    }

    /// Puts the mark back, and then the timers of `ports`, so that no further reset goes unseen.
    pub(crate) fn restore(&self, ports: impl Iterator<Item = u8>) {
        let write = |value, offset| _ = self.regs.try_write32(value, offset);
        write(MARK, self.mark);
        write(read_once(&self.response_timeout), regs::RESPONSE_TIMEOUT);
        for port in ports {
            write(read_once(self.time_to_live(port)), regs::time_to_live(port));
        }
    }

    /// Fails unless a request would leave, and end in its time: with `ENOLINK` after a reset, and
    /// otherwise with `ESTALE`. A load that does not end stalls the CPU for ever.
    pub(crate) fn check(&self, port: u8) -> Result {
        if self.was_reset() {
            return Err(ENOLINK);
        }
        // Master Enable is read last, since a reset that has come meanwhile clears it too.
        let is_sound = self.regs.try_read32(regs::RESPONSE_TIMEOUT)?
            == read_once(&self.response_timeout)
            && self.regs.try_read32(regs::time_to_live(port))?
                == read_once(self.time_to_live(port))
            && self.regs.try_read32(regs::GENERAL_CONTROL)? & MASTER_ENABLE != 0;
        is_sound.then_some(()).ok_or(ESTALE)
    }

    /// Returns whether a request that is not answered would end in its time. No unit can be taken
    /// off one. Recovery may have shortened the time.
    #[inline(always)]
    pub(crate) fn requests_can_end(&self) -> bool {
        let allowed = 1..=read_once(&self.response_timeout);
        // A dead controller, which reads as all ones, is found out by its units.
        self.regs
            .try_read32(regs::RESPONSE_TIMEOUT)
            .is_ok_and(|found| allowed.contains(&found) || found == u32::MAX)
    }
}
