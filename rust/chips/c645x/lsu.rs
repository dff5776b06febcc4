// SPDX-License-Identifier: GPL-2.0

//! A load/store unit, which makes every request that is not a message.
//!
//! It has one request at a time, and splits that into packets itself. It is always polled: even the
//! longest request is over sooner than its payload can be copied.

use core::ops::Range;

use srio_hal::prelude::*;

use crate::{
    hardware::Hardware,
    memory::{
        Page,
        PAGE, //
    },
    regs::{
        self,
        Indexed, //
    },
    scheduler::Scheduler, //
};

/// The unit that makes maintenance requests, and so uses only a word of its page.
pub(crate) const MAINTENANCE_LSU: usize = 0;
/// The one for doorbells and atomics.
pub(crate) const SIGNAL_LSU: usize = 1;
pub(crate) const TRANSFER_LSUS: Range<usize> = 2..4;

/// The format type above the transaction type.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Read = 0x24,
    Increment = 0x2c,
    Decrement = 0x2d,
    Set = 0x2e,
    Clear = 0x2f,
    Write = 0x54,
    WriteAcknowledged = 0x55,
    TestAndSwap = 0x5e,
    Stream = 0x60,
    MaintenanceRead = 0x80,
    MaintenanceWrite = 0x81,
    Doorbell = 0xa0,
}

#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) kind: Kind,
    pub(crate) id: u16,
    /// Of 34 bits, or an offset in configuration space.
    pub(crate) address: u64,
    /// At most a page.
    pub(crate) size: usize,
    pub(crate) hops: u8,
    pub(crate) priority: u32,
    pub(crate) info: u16,
}

impl Request {
    pub(crate) fn new(kind: Kind, id: u16, address: u64, size: usize) -> Self {
        Self {
            kind,
            id,
            address,
            size,
            hops: 0,
            priority: 0,
            info: 0,
        }
    }
}

pub(crate) struct Lsu {
    hardware: Arc<Hardware>,
    scheduler: Arc<Scheduler>,
    number: usize,
    /// The flow entry that the last request obeyed.
    entry: Option<usize>,
}

impl Lsu {
    pub(crate) fn new(hardware: Arc<Hardware>, scheduler: Arc<Scheduler>, number: usize) -> Self {
        Self {
            hardware,
            scheduler,
            number,
            entry: None,
        }
    }

    fn status(&self) -> regs::LSU_REG6 {
        self.hardware.regs.get(self.number)
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.status().bsy()
    }

    /// Sets the payload of the next request, in the order of the wire.
    pub(crate) fn load(&mut self, payload: &[u8]) -> Result {
        self.hardware
            .memory
            .write(Page::of_lsu(self.number), 0, payload)
    }

    /// Copies the payload of the last response.
    pub(crate) fn unload(&self, payload: &mut [u8]) -> Result {
        self.hardware
            .memory
            .read(Page::of_lsu(self.number), 0, payload)
    }

    /// Starts a request. The unit must not be busy.
    pub(crate) fn start(&mut self, request: &Request) -> Result {
        // Maintenance is what finds and cures congestion, so it ignores Xoff.
        let maintenance = matches!(request.kind, Kind::MaintenanceRead | Kind::MaintenanceWrite);
        let target = regs::LSU_REG4::zeroed()
            .try_with_xamsb((request.address >> 32) as u32)?
            .try_with_priority(request.priority)?
            .with_large_id(self.hardware.board.large_ids)
            .with_destid(request.id);
        let command = regs::LSU_REG5::zeroed()
            .with_drbll_info(request.info)
            .with_hop_count(request.hops)
            .with_packet_type(request.kind as u8);
        self.entry = (!maintenance).then(|| self.scheduler.entry(request.id));

        let (regs, unit) = (&self.hardware.regs, self.number);
        let payload = self.hardware.memory.page_address(Page::of_lsu(unit));
        regs.set(
            unit,
            regs::LSU_FLOW_MASKS::from_raw(self.entry.map_or(0, |entry| 1 << entry)),
        );
        regs.set(unit, regs::LSU_REG0::zeroed());
        regs.set(unit, regs::LSU_REG1::from_raw(request.address as u32));
        regs.set(unit, regs::LSU_REG2::from_raw(payload));
        regs.set(unit, regs::LSU_REG3::from_raw((request.size % PAGE) as u32));
        regs.set(unit, target);
        regs.set(unit, command);
        Ok(())
    }

    /// Returns the result of the last request, once it has one.
    ///
    /// `EAGAIN` means that it was not sent. `EBUSY` means that a doorbell was answered with RETRY,
    /// or that a test-and-swap did not find zero.
    pub(crate) fn result(&self) -> Option<Result> {
        let status = self.status();
        if !self.hardware.regs.is_running() {
            return Some(Err(ETIMEDOUT));
        }
        if status.bsy() {
            return None;
        }
        Some(match status.completion_code().get() {
            0 => Ok(()),
            1 => Err(ETIMEDOUT),
            2 => {
                self.entry
                    .inspect(|&entry| self.scheduler.count_xoff(entry));
                Err(EAGAIN)
            }
            // An ERROR response, or one of the wrong length.
            3 => Err(EIO),
            4 => Err(EINVAL),
            6 => Err(EBUSY),
            // The link had no credit.
            7 => Err(EAGAIN),
            _ => Err(self.fault("failed by itself", status)),
        })
    }

    /// Fails after a reset or tampering, or if a request that was given up is still
    /// running. It cannot be aborted.
    pub(crate) fn check_ready(&self) -> Result {
        self.hardware.check_settings()?;
        match self.status() {
            status if status.bsy() => Err(self.fault("is stuck", status)),
            _ => Ok(()),
        }
    }

    #[cold]
    fn fault(&self, symptom: &str, status: regs::LSU_REG6) -> Error {
        self.hardware
            .statistics
            .hardware_fault("load/store unit", symptom, status.into_raw());
        EIO
    }
}
