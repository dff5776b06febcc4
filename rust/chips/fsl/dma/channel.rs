// SPDX-License-Identifier: GPL-2.0

//! The registers and the interrupt of one channel of the SoC's DMA controller.

use kernel::io::register;
use srio_common::Turn;
use srio_hal::prelude::*;
use srio_support::{
    io::BigEndian,
    irq::Line, //
};

use crate::regs::{
    self,
    split, //
};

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
        /// One transfer, from the registers, in place of a chain.
        2:2 ctm => bool;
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

    /// Source attributes, and address.
    SATR(u32) @ 0x10 {}
    SAR(u32) @ 0x14 {}
    /// Destination attributes, and address.
    DATR(u32) @ 0x18 {}
    DAR(u32) @ 0x1c {}
    /// Byte count, which falls as the channel works.
    BCR(u32) @ 0x20 {}
}

/// Every write-one-to-clear bit of [`SR`].
const EVENTS: u32 = 0x9b;

/// The transaction type, in the attributes of a source or a destination.
const TYPE_SHIFT: u32 = 16;

/// A source or a destination, as registers and descriptors have it.
#[derive(Clone, Copy)]
pub(crate) struct End {
    pub(super) attributes: u32,
    pub(super) address: u32,
}

impl End {
    #[inline]
    fn new(address: u64, kind: u32) -> Self {
        let (high, address) = split(address);
        Self {
            attributes: kind << TYPE_SHIFT | high,
            address,
        }
    }

    #[inline]
    pub(crate) fn memory(bus_address: u64) -> Self {
        Self::new(bus_address, regs::SNOOP)
    }

    #[inline]
    pub(crate) fn window(address: u64) -> Self {
        Self::new(address, regs::NO_SNOOP)
    }

    #[inline]
    pub(super) fn with(mut self, attributes: u32) -> Self {
        self.attributes |= attributes;
        self
    }
}

/// What a channel is doing.
pub(super) struct Status {
    pub(super) busy: bool,
    /// An error has halted it at `descriptor`.
    pub(super) failed: bool,
    /// The low bits of the address of the descriptor in hand, or of the last one.
    pub(super) descriptor: u32,
}

#[pin_data]
pub(crate) struct Channel {
    regs: BigEndian<0x24>,
    pub(crate) line: Arc<Line>,
    /// Transfers and requests take turns with it.
    pub(crate) turn: Arc<Turn>,
    /// Remembers an error that has been cleared to end its interrupt.
    #[pin]
    failed: SpinLockIrqSave<bool>,
}

impl Channel {
    pub(crate) fn new(regs: BigEndian<0x24>, line: Arc<Line>) -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            regs,
            line,
            turn: Turn::new()?,
            failed <- new_spinlock_irqsave!(false),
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
    pub(crate) fn interrupt(&self) -> bool {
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

    /// Returns how many bytes of the descriptor in hand are still to be moved.
    pub(super) fn bytes_left(&self) -> u32 {
        self.regs.read(BCR).into_raw()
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

    /// Starts an idle channel on one copy, which raises no interrupt.
    pub(crate) fn copy(&self, from: End, to: End, size: u32) {
        let mode = MR::zeroed().with_const_bwc::<10>().with_ctm(true);
        self.regs.write_reg(mode);
        self.regs.write_reg(SATR::from_raw(from.attributes));
        self.regs.write_reg(SAR::from_raw(from.address));
        self.regs.write_reg(DATR::from_raw(to.attributes));
        self.regs.write_reg(DAR::from_raw(to.address));
        self.regs.write_reg(BCR::from_raw(size));
        self.regs.write_reg(mode.with_cs(true));
    }

    /// Returns whether that copy has succeeded, once it has ended.
    pub(crate) fn copied(&self) -> Option<bool> {
        let (status, failed) = self.acknowledge();
        if status.cb() {
            return None;
        }
        if failed {
            self.stop();
        }
        Some(!failed)
    }

    /// Aborts, and returns whether the channel is idle. It stays busy until its responses are in.
    pub(crate) fn stop(&self) -> bool {
        self.regs.write_reg(MR::zeroed().with_ca(true));
        if self.acknowledge().0.cb() {
            return false;
        }
        self.regs.write_reg(MR::zeroed());
        *self.failed.lock() = false;
        true
    }
}
