// SPDX-License-Identifier: GPL-2.0

//! The registers, kept out of reach while a reset has switched their blocks off.
//!
//! They then read as all ones and ignore writes, which every user has to expect of hardware anyway.

use kernel::{
    interrupt::local_interrupt_disable,
    io::register::{
        FixedRegister,
        FixedRegisterLoc,
        RegisterArray, //
    }, //
};
use srio_hal::prelude::*;

use crate::regs::{
    self,
    Indexed,
    Registers, //
};

/// The enables are below this offset, and are always there.
const SWITCHED: usize = 0x80;

pub(crate) struct Guarded {
    block: Registers,
    /// The blocks are on, and are being set up.
    waking: Atomic<bool>,
}

impl Guarded {
    pub(crate) fn new(block: Registers) -> Self {
        Self {
            block,
            waking: Atomic::new(false),
        }
    }

    /// Returns whether the controller has been brought up, and not reset since.
    #[inline]
    pub(crate) fn is_running(&self) -> bool {
        self.block.read(regs::PCR).peren()
    }

    /// Switches the blocks on, and runs `set_up`, which has to leave the controller running.
    pub(crate) fn wake(&self, set_up: impl FnOnce()) {
        self.write_reg(regs::GBL_EN::zeroed().with_en(true));
        for block in 0..regs::BLK_EN::SIZE {
            self.set(block, regs::BLK_EN::zeroed().with_en(true));
        }
        self.waking.store(true, Relaxed);
        set_up();
        self.waking.store(false, Relaxed);
    }

    /// Makes `access` unless its block is off.
    #[inline]
    fn reach<T>(&self, offset: usize, access: impl FnOnce(&Registers) -> T) -> Option<T> {
        // Preemption would give a reset any time to come between the check and the access.
        let _interrupts_off = local_interrupt_disable();
        (offset < SWITCHED || self.is_running() || self.waking.load(Relaxed))
            .then(|| access(&self.block))
    }

    /// Fails with `ENOLINK` while the block is off.
    pub(crate) fn try_read32(&self, offset: usize) -> Result<u32> {
        self.reach(offset, |block| block.try_read32(offset))
            .ok_or(ENOLINK)?
    }

    /// Fails with `ENOLINK` while the block is off.
    pub(crate) fn try_write32(&self, value: u32, offset: usize) -> Result {
        self.reach(offset, |block| block.try_write32(value, offset))
            .ok_or(ENOLINK)?
    }

    pub(crate) fn read<R: FixedRegister<Storage = u32> + From<u32>>(
        &self,
        _: FixedRegisterLoc<R>,
    ) -> R {
        self.try_read32(R::OFFSET).unwrap_or(u32::MAX).into()
    }

    pub(crate) fn write_reg<R: FixedRegister<Storage = u32> + Into<u32>>(&self, value: R) {
        let _ = self.try_write32(value.into(), R::OFFSET);
    }
}

impl Indexed for Guarded {
    fn get<R: regs::Element>(&self, index: usize) -> R {
        self.reach(R::OFFSET, |block| block.get(index))
            .unwrap_or(u32::MAX.into())
    }

    fn set<R: regs::Element>(&self, index: usize, value: R) {
        self.reach(R::OFFSET, |block| block.set(index, value));
    }
}
