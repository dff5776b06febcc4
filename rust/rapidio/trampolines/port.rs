// SPDX-License-Identifier: GPL-2.0

//! The entry points for configuration space, doorbells and the port's attributes.

use core::mem::MaybeUninit;

use srio_support::prelude::*;

use super::entry::{
    status,
    Entry, //
};
use crate::{
    bindings::{
        self,
        rio_mport, //
    },
    dma::TRANSFER_MAX,
    link_loss,
    mport::Mport,
    ops::{
        Operations,
        Remote, //
    }, //
};

const CONFIG_SPACE: u32 = 1 << 24;
const DMA_FLAGS: bindings::rio_mport_flags =
    bindings::rio_mport_flags_RIO_MPORT_DMA | bindings::rio_mport_flags_RIO_MPORT_DMA_SG;

/// The bytes of a configuration word that an access of 1, 2 or 4 bytes covers.
#[derive(Clone, Copy)]
struct Lanes {
    word: u32,
    shift: u32,
    mask: u32,
}

impl Lanes {
    #[inline]
    fn new(offset: u32, length: c_int) -> Result<Self> {
        // Byte 0 of a register is its most significant.
        let (shift, mask) = match (length, offset % 4) {
            (4, 0) => (0, u32::MAX),
            (2, byte @ (0 | 2)) => (16 - 8 * byte, 0xffff),
            (1, byte) => (24 - 8 * byte, 0xff),
            _ => return Err(EINVAL),
        };
        let word = offset & !3;
        Ok(Self { word, shift, mask })
    }

    #[inline]
    fn extract(self, word: u32) -> u32 {
        (word >> self.shift) & self.mask
    }

    /// Returns the word to write, which for part of a word takes a `read` of the rest.
    fn merge(self, value: u32, read: impl FnOnce() -> Result<u32>) -> Result<u32> {
        let rest = if self.mask == u32::MAX { 0 } else { read()? };
        Ok(rest & !(self.mask << self.shift) | (value & self.mask) << self.shift)
    }

    #[inline]
    fn remote(self, mport: &Mport, id: u16, hops: u8) -> Result<Remote> {
        let (id, offset) = (mport.check_id(id)?, self.word);
        (offset < CONFIG_SPACE)
            .then_some(Remote { id, hops, offset })
            .ok_or(EINVAL)
    }
}

/// Stores the result of a read. Most callers ignore a failure, so it must store a value that ends
/// their loops: zero, except that the host lock must read as free.
#[inline]
fn finish_read(result: Result<u32>, offset: u32, data: &mut MaybeUninit<u32>) -> c_int {
    data.write(match result {
        Ok(value) => value,
        Err(_) if offset == bindings::RIO_HOST_DID_LOCK_CSR => 0xffff,
        Err(_) => 0,
    });
    status(result)
}

pub(super) unsafe extern "C" fn read_local<T: Operations>(
    raw: *mut rio_mport,
    _: c_int,
    offset: u32,
    length: c_int,
    data: *mut u32,
) -> c_int {
    // SAFETY: By the table's contract, which makes `data` writable.
    let (port, data) = unsafe { (Entry::<T>::new(raw), &mut *data.cast()) };
    let result = port.enter(|driver| {
        port.mport.guard_against_rescan();
        let lanes = Lanes::new(offset, length)?;
        Ok(lanes.extract(driver.read_local(lanes.word)?))
    });
    finish_read(result, offset, data)
}

pub(super) unsafe extern "C" fn write_local<T: Operations>(
    raw: *mut rio_mport,
    _: c_int,
    offset: u32,
    length: c_int,
    data: u32,
) -> c_int {
    // SAFETY: By the table's contract.
    let port = unsafe { Entry::<T>::new(raw) };
    status(port.enter(|driver| {
        port.mport.guard_against_rescan();
        let lanes = Lanes::new(offset, length)?;
        let word = lanes.merge(data, || driver.read_local(lanes.word))?;
        driver.write_local(lanes.word, word)
    }))
}

pub(super) unsafe extern "C" fn read_remote<T: Operations>(
    raw: *mut rio_mport,
    _: c_int,
    id: u16,
    hops: u8,
    offset: u32,
    length: c_int,
    data: *mut u32,
) -> c_int {
    // SAFETY: By the table's contract, which makes `data` writable.
    let (port, data) = unsafe { (Entry::<T>::new(raw), &mut *data.cast()) };
    let result = port.enter_sleeping(|driver| {
        port.mport.guard_against_rescan();
        let lanes = Lanes::new(offset, length)?;
        Ok(lanes.extract(driver.read_remote(lanes.remote(port.mport, id, hops)?)?))
    });
    link_loss::note_read(port.mport, Remote { id, hops, offset }, result.unwrap_or(0));
    finish_read(result, offset, data)
}

pub(super) unsafe extern "C" fn write_remote<T: Operations>(
    raw: *mut rio_mport,
    _: c_int,
    id: u16,
    hops: u8,
    offset: u32,
    length: c_int,
    data: u32,
) -> c_int {
    // SAFETY: By the table's contract.
    let port = unsafe { Entry::<T>::new(raw) };
    status(port.enter_sleeping(|driver| {
        let lanes = Lanes::new(offset, length)?;
        let at = lanes.remote(port.mport, id, hops)?;
        driver.write_remote(at, lanes.merge(data, || driver.read_remote(at))?)
    }))
}

pub(super) unsafe extern "C" fn send_doorbell<T: Operations>(
    raw: *mut rio_mport,
    _: c_int,
    id: u16,
    info: u16,
) -> c_int {
    // SAFETY: By the table's contract.
    let port = unsafe { Entry::<T>::new(raw) };
    status(match port.mport.config.doorbells {
        true => port.enter_sleeping(|driver| driver.send_doorbell(port.mport.check_id(id)?, info)),
        false => Err(EOPNOTSUPP),
    })
}

pub(super) unsafe extern "C" fn query<T: Operations>(
    raw: *mut rio_mport,
    out: *mut bindings::rio_mport_attr,
) -> c_int {
    // SAFETY: By the table's contract, which makes `out` writable.
    let (port, out) = unsafe { (Entry::<T>::new(raw), &mut *out.cast::<MaybeUninit<_>>()) };
    let (flags, dma_max) = match port.mport.has_dma.load(Relaxed) {
        true => (DMA_FLAGS, TRANSFER_MAX),
        false => (0, 0),
    };
    status(port.enter_sleeping(|driver| {
        let attributes = driver.attributes();
        Ok(out.write(bindings::rio_mport_attr {
            flags: flags as c_int,
            link_speed: attributes.rate as c_int,
            link_width: attributes.width as c_int,
            dma_max_sge: dma_max,
            dma_max_size: dma_max,
            dma_align: 0,
        }))
    }))
}
