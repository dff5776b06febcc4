// SPDX-License-Identifier: GPL-2.0

//! An outbound window that the driver points at one device after another, and that the CPU can use.
//!
//! Each access is one packet. A load stalls the CPU, for the port's time-to-live and response
//! time-out at the most.

use srio_hal::prelude::*;
use srio_support::{
    fault::Aperture,
    io::BigEndian,
    lock::IrqSaveGuard, //
};

use crate::{
    atmu::{
        Atmu,
        Reserved,
        Target, //
    },
    sentinel::Sentinel, //
};

#[pin_data]
pub(crate) struct Window {
    memory: BigEndian,
    aperture: Arc<Aperture>,
    sentinel: Arc<Sentinel>,
    port: u8,
    #[pin]
    reserved: SpinLockIrqSave<Reserved>,
}

/// A window that leads to one place. Interrupts are off while it exists.
pub(crate) struct Aimed<'a> {
    window: &'a Window,
    reserved: IrqSaveGuard<'a, Reserved>,
    offset: usize,
}

impl Window {
    /// Fails with `ENOSPC` if the port's aperture has no room.
    pub(crate) fn new(
        dev: &Device,
        atmu: &Arc<Atmu>,
        aperture: &Arc<Aperture>,
        sentinel: &Arc<Sentinel>,
        size: usize,
    ) -> Result<Arc<Self>> {
        let reserved = atmu.reserve(size)?;
        let start = reserved.local();
        let memory = BigEndian::map(atmu.aperture.part(start, size)?).inspect_err(|error| {
            dev_err!(dev, "cannot map a port's ranges at {start:#x}: {error:?}\n");
        })?;
        let init = pin_init!(Self {
            memory,
            aperture: aperture.clone(),
            sentinel: sentinel.clone(),
            port: atmu.port,
            reserved <- new_spinlock_irqsave!(reserved),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    pub(crate) fn aim(&self, at: Target) -> Aimed<'_> {
        let mut reserved = self.reserved.lock();
        Aimed {
            window: self,
            offset: reserved.aim(at),
            reserved,
        }
    }

    /// As [`Reserved::has_held`].
    pub(crate) fn has_held(&self) -> bool {
        self.reserved.lock().has_held()
    }
}

impl Aimed<'_> {
    /// Returns the physical address that leads to the place.
    pub(crate) fn address(&self) -> u64 {
        self.reserved.local() + self.offset as u64
    }

    /// Loads 1, 2 or 4 bytes.
    pub(crate) fn load(&self, size: usize) -> Result<u32> {
        self.load_at(self.offset, size)
    }

    /// Loads the first word of the window, which follows earlier stores to the device and back.
    pub(crate) fn flush(&self) -> Result<u32> {
        self.load_at(0, 4)
    }

    fn load_at(&self, offset: usize, size: usize) -> Result<u32> {
        // A reset between this and the load stalls the CPU for ever, so nothing comes between them.
        self.window.sentinel.check(self.window.port)?;
        self.window.aperture.load(&self.window.memory, offset, size)
    }

    /// Stores 1, 2 or 4 bytes. Nothing shows when that has ended.
    pub(crate) fn store(&self, bytes: &[u8]) -> Result {
        let memory = &self.window.memory;
        match *bytes {
            [a] => memory.try_write8(a, self.offset),
            [a, b] => memory.try_write16(u16::from_be_bytes([a, b]), self.offset),
            [a, b, c, d] => memory.try_write32(u32::from_be_bytes([a, b, c, d]), self.offset),
            _ => Err(EINVAL),
        }
    }
}
