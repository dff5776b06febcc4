// SPDX-License-Identifier: GPL-2.0

//! The registers and the interrupt of one channel of the SoC's DMA controller.

use kernel::{
    io::{
        register,
        Io, //
    },
    new_spinlock_irq,
    prelude::*,
    sync::{
        Arc,
        SpinLockIrq, //
    }, //
};
use srio_support::{
    io::BigEndian,
    irq::Line, //
};

use crate::fsl::regs::split;

register! {
    /// Mode.
    MR(u32) @ 0x00 {
        /// The base-2 logarithm of the bytes that a channel moves before the next has its turn.
        27:24 bwc;
        /// Interrupt at the end of the chain.
        8:8 eolnie => bool;
        6:6 eie => bool;
        /// Abort.
        3:3 ca => bool;
        /// Start, when it goes from 0 to 1.
        0:0 cs => bool;
    }

    /// Status.
    SR(u32) @ 0x04 {
        /// A transfer error: an ERROR response, a time-out, or local memory.
        7:7 te => bool;
        /// A programming error.
        4:4 pe => bool;
        2:2 cb => bool;
    }

    /// Current link descriptor, bits 35:32.
    ECLNDAR(u32) @ 0x08 {}
    /// Current link descriptor, with the flags of the link that led to it.
    CLNDAR(u32) @ 0x0c {}
}

/// Every write-one-to-clear bit of [`SR`].
const EVENTS: u32 = 0x9b;

/// What a channel is doing.
pub(super) struct Status {
    pub(super) busy: bool,
    /// An error has halted it at `descriptor`.
    pub(super) failed: bool,
    /// The low bits of the address of the descriptor in hand, or of the last one.
    pub(super) descriptor: u32,
}

#[pin_data]
pub(in crate::fsl) struct Channel {
    regs: BigEndian<0x10>,
    pub(in crate::fsl) line: Arc<Line>,
    /// Remembers an error that has been cleared to end its interrupt.
    #[pin]
    failed: SpinLockIrq<bool>,
}

impl Channel {
    pub(in crate::fsl) fn new(regs: BigEndian<0x10>, line: Arc<Line>) -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            regs,
            line,
            failed <- new_spinlock_irq!(false),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Returns the status, after clearing its events, and whether there has been an error.
    fn acknowledge(&self) -> (SR, bool) {
        let mut failed = self.failed.lock();
        let status = self.regs.read(SR);
        if status.into_raw() & EVENTS != 0 {
            self.regs
                .write_reg(SR::from_raw(status.into_raw() & EVENTS));
        }
        *failed |= status.te() | status.pe();
        (status, *failed)
    }

    /// Ends the interrupt, and returns whether a working channel had raised it.
    pub(in crate::fsl) fn interrupt(&self) -> bool {
        let status = self.acknowledge().0.into_raw();
        status & EVENTS != 0 && status != u32::MAX
    }

    pub(super) fn status(&self) -> Status {
        // In this order, the pointer of a channel that has stopped is final.
        let (status, failed) = self.acknowledge();
        Status {
            busy: status.cb(),
            failed,
            descriptor: self.regs.read(CLNDAR).into_raw(),
        }
    }

    /// Starts an idle channel at `link`.
    pub(super) fn start(&self, link: u64) {
        let mode = MR::zeroed()
            .with_const_bwc::<10>()
            .with_eolnie(true)
            .with_eie(true);
        let (high, low) = split(link);
        self.regs.write_reg(mode);
        self.regs.write_reg(ECLNDAR::from_raw(high));
        self.regs.write_reg(CLNDAR::from_raw(low));
        self.regs.write_reg(mode.with_cs(true));
    }

    /// Aborts, and returns whether the channel is idle. It stays busy until its responses are in.
    pub(super) fn stop(&self) -> bool {
        self.regs.write_reg(MR::zeroed().with_ca(true));
        if self.acknowledge().0.cb() {
            return false;
        }
        self.regs.write_reg(MR::zeroed());
        *self.failed.lock() = false;
        true
    }
}
