// SPDX-License-Identifier: GPL-2.0

//! Remote memory by the CPU's own loads and stores: atomics, and transfers too small for DMA.
//!
//! Each access is one packet. The port's time-to-live and response time-out bound the stall.

use kernel::{
    io::Io,
    new_spinlock_irq,
    prelude::*,
    sizes::SZ_4K,
    sync::{
        Arc,
        SpinLockIrq,
        SpinLockIrqGuard, //
    }, //
};
use rapidio::dma::{
    Method,
    Part, //
};
use srio_support::{
    fault::Aperture,
    io::{
        BigEndian,
        Span, //
    }, //
};

use super::{
    atmu::{
        Atmu,
        Purpose,
        Reserved,
        Target, //
    },
    maintenance::WindowRegisters,
    regs, //
};
use crate::{
    events::{
        AtomicOp,
        AtomicRequest, //
    },
    hal::ADDRESS_LIMIT,
    link::Link,
    module_parameters, //
};

/// The most that `cpu_read_max` and `cpu_write_max` may be: one packet of the DMA engine's.
pub(super) const TRANSFER_MAX: usize = 256;

const WINDOW_SIZE: usize = SZ_4K;

/// The packet type of NREAD, and of the atomics that have no operand.
const FTYPE: u32 = 2;

#[pin_data]
pub(super) struct Direct {
    memory: BigEndian,
    aperture: Aperture,
    maintenance: Arc<WindowRegisters>,
    #[pin]
    window: SpinLockIrq<Reserved>,
}

impl Direct {
    /// Fails with `ENOSPC` if the aperture has no room.
    #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
    pub(super) fn new(atmu: &Arc<Atmu>, maintenance: Arc<WindowRegisters>) -> Result<Arc<Self>> {
        let window = atmu.reserve(WINDOW_SIZE, Purpose::Cpu)?;
        let span = Span {
            start: window.local().try_into()?,
            size: WINDOW_SIZE.try_into()?,
        };
        let init = try_pin_init!(Self {
            memory: BigEndian::map(span)?,
            aperture: Aperture::new(span)?,
            maintenance,
            window <- new_spinlock_irq!(window),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Takes the window, points it at the page of `at`, and returns the offset of `at` in it.
    fn aim(&self, at: Target) -> Result<(SpinLockIrqGuard<'_, Reserved>, usize)> {
        let offset = at.address as usize % WINDOW_SIZE;
        let address = at.address - offset as u64;
        let mut window = self.window.lock();
        self.maintenance.check_open()?;
        window.aim(Target { address, ..at });
        Ok((window, offset))
    }

    fn load(&self, at: Target, size: usize) -> Result<u32> {
        let (window, offset) = self.aim(at)?;
        self.aperture.load(&self.memory, offset, size, &window)
    }

    fn store(&self, at: Target, bytes: &[u8]) -> Result {
        let (_window, offset) = self.aim(at)?;
        match *bytes {
            [a] => self.memory.try_write8(a, offset),
            [a, b] => self.memory.try_write16(u16::from_be_bytes([a, b]), offset),
            [a, b, c, d] => self
                .memory
                .try_write32(u32::from_be_bytes([a, b, c, d]), offset),
            _ => Err(EINVAL),
        }
    }

    /// Makes exactly one request.
    pub(super) fn atomic(&self, request: AtomicRequest, link: &Link) -> Result<u32> {
        let read_type = match request.op {
            AtomicOp::Increment => regs::ATOMIC_INCREMENT,
            AtomicOp::Decrement => regs::ATOMIC_DECREMENT,
            AtomicOp::Set => regs::ATOMIC_SET,
            AtomicOp::Clear => regs::ATOMIC_CLEAR,
            AtomicOp::TestAndSwap(_) => return Err(EOPNOTSUPP),
        };
        if request.address >= ADDRESS_LIMIT {
            return Err(EINVAL);
        }
        let at = Target {
            id: request.destid,
            address: request.address,
            read_type,
        };

        link.take_failure(FTYPE);
        let (window, offset) = self.aim(at)?;
        let old = self
            .aperture
            .load(&self.memory, offset, request.size.into(), &window);
        drop(window);
        // Once it is sent, only an ERROR response says that nothing happened.
        old.map_err(|_| link.take_failure(FTYPE).unwrap_or(ETIMEDOUT))
    }

    /// Returns whether the CPU is the quicker way to move `part`, and can tell the result.
    ///
    /// A store is posted: were it an NWRITE_R, nothing would say whose response had failed.
    pub(super) fn suits(part: &Part) -> bool {
        let most = match part.method() {
            Method::Read => module_parameters::cpu_read_max.value(),
            Method::Write => module_parameters::cpu_write_max.value(),
            Method::WriteAcknowledged | Method::WriteLastAcknowledged => 0,
        };
        part.size() <= most.into() && part.is_whole() && part.cpu_can_copy()
    }

    /// Moves a part that [`Direct::suits`].
    pub(super) fn transfer(&self, part: &Part) -> Result {
        let mut buffer = [0; TRANSFER_MAX];
        let buffer = buffer.get_mut(..part.size()).ok_or(EINVAL)?;
        if part.method() == Method::Write {
            part.copy_to(buffer)?;
            return each_access(part, buffer, |at, bytes| self.store(at, bytes));
        }

        each_access(part, buffer, |at, bytes| {
            let value = self.load(at, bytes.len())?.to_le_bytes();
            bytes
                .iter_mut()
                .rev()
                .zip(value)
                .for_each(|(to, byte)| *to = byte);
            Ok(())
        })?;
        part.copy_from(buffer)
    }
}

/// Cuts `buffer` into the fewest naturally aligned accesses, and stops at the first that fails.
fn each_access(
    part: &Part,
    mut buffer: &mut [u8],
    mut access: impl FnMut(Target, &mut [u8]) -> Result,
) -> Result {
    let mut address = part.address();
    while !buffer.is_empty() {
        let size = match (address % 4, buffer.len()) {
            (0, 4..) => 4,
            (0 | 2, 2..) => 2,
            _ => 1,
        };
        let (bytes, rest) = buffer.split_at_mut_checked(size).ok_or(EINVAL)?;
        access(Target::memory(part.id(), address), bytes)?;
        (buffer, address) = (rest, address + size as u64);
    }
    Ok(())
}
