// SPDX-License-Identifier: GPL-2.0

//! The C `struct rio_ops`: checks the core's arguments and passes them through the gate.

mod mailbox;
mod window;

use core::marker::PhantomData;

use kernel::{
    error::from_result,
    prelude::*,
    sync::atomic::Relaxed, //
};

use crate::{
    bindings::{
        self,
        rio_mport, //
    },
    dma::TRANSFER_MAX,
    Mport,
    Operations,
    Remote, //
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
fn finish_read(result: Result<u32>, offset: u32, data: &mut u32) -> c_int {
    *data = match result {
        Ok(value) => value,
        Err(_) if offset == bindings::RIO_HOST_DID_LOCK_CSR => 0xffff,
        Err(_) => 0,
    };
    status(result)
}

#[inline]
fn status<R>(result: Result<R>) -> c_int {
    from_result(|| result.map(|_| 0))
}

/// The C entry points for a driver of type `T`.
///
/// # Safety
///
/// Each function here may be called only with the C structure of a live [`Mport`] whose gate was
/// opened with a `T`, and with other arguments as `include/linux/rio_drv.h` requires of clients.
/// The blocks below call this "the table's contract".
pub(crate) struct Trampolines<T>(PhantomData<T>);

impl<T: Operations> Trampolines<T> {
    // Port-writes are always on, so `pwenable` is left out.
    pub(crate) const TABLE: bindings::rio_ops = bindings::rio_ops {
        lcread: Some(Self::lcread),
        lcwrite: Some(Self::lcwrite),
        cread: Some(Self::cread),
        cwrite: Some(Self::cwrite),
        dsend: Some(Self::dsend),
        pwenable: None,
        open_outb_mbox: Some(Self::open_outb_mbox),
        close_outb_mbox: Some(Self::close_outb_mbox),
        open_inb_mbox: Some(Self::open_inb_mbox),
        close_inb_mbox: Some(Self::close_inb_mbox),
        add_outb_message: Some(Self::add_outb_message),
        add_inb_buffer: Some(Self::add_inb_buffer),
        get_inb_message: Some(Self::get_inb_message),
        map_inb: Some(Self::map_inb),
        unmap_inb: Some(Self::unmap_inb),
        query_mport: Some(Self::query_mport),
        map_outb: Some(Self::map_outb),
        unmap_outb: Some(Self::unmap_outb),
    };

    /// # Safety
    ///
    /// The table's contract.
    #[inline]
    unsafe fn enter<R>(
        raw: *mut rio_mport,
        call: impl FnOnce(&Mport, &T) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: By the table's contract.
        let mport = unsafe { Mport::from_raw(raw) };
        // SAFETY: By the table's contract.
        unsafe { mport.gate.enter(|driver| call(mport, driver)) }
    }

    /// # Safety
    ///
    /// The table's contract.
    #[inline]
    unsafe fn enter_waiting<R>(
        raw: *mut rio_mport,
        call: impl FnOnce(&Mport, &T) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: By the table's contract.
        let mport = unsafe { Mport::from_raw(raw) };
        // SAFETY: By the table's contract.
        unsafe { mport.gate.enter_waiting(|driver| call(mport, driver)) }
    }

    /// # Safety
    ///
    /// The table's contract.
    unsafe fn enter_sleeping<R>(
        raw: *mut rio_mport,
        call: impl FnOnce(&Mport, &T) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: By the table's contract.
        let mport = unsafe { Mport::from_raw(raw) };
        // SAFETY: By the table's contract.
        unsafe { mport.gate.enter_sleeping(|driver| call(mport, driver)) }
    }

    /// # Safety
    ///
    /// The table's contract.
    unsafe extern "C" fn lcread(
        raw: *mut rio_mport,
        _: c_int,
        offset: u32,
        length: c_int,
        data: *mut u32,
    ) -> c_int {
        let read = |mport: &Mport, driver: &T| {
            mport.guard_against_rescan();
            let lanes = Lanes::new(offset, length)?;
            Ok(lanes.extract(driver.read_local(lanes.word)?))
        };
        // SAFETY: By the table's contract, which makes `data` writable.
        unsafe { finish_read(Self::enter(raw, read), offset, &mut *data) }
    }

    /// # Safety
    ///
    /// The table's contract.
    unsafe extern "C" fn lcwrite(
        raw: *mut rio_mport,
        _: c_int,
        offset: u32,
        length: c_int,
        data: u32,
    ) -> c_int {
        let write = |mport: &Mport, driver: &T| {
            mport.guard_against_rescan();
            let lanes = Lanes::new(offset, length)?;
            let word = lanes.merge(data, || driver.read_local(lanes.word))?;
            driver.write_local(lanes.word, word)
        };
        // SAFETY: By the table's contract.
        status(unsafe { Self::enter(raw, write) })
    }

    /// # Safety
    ///
    /// The table's contract.
    unsafe extern "C" fn cread(
        raw: *mut rio_mport,
        _: c_int,
        id: u16,
        hops: u8,
        offset: u32,
        length: c_int,
        data: *mut u32,
    ) -> c_int {
        let read = |mport: &Mport, driver: &T| {
            mport.guard_against_rescan();
            let lanes = Lanes::new(offset, length)?;
            Ok(lanes.extract(driver.read_remote(lanes.remote(mport, id, hops)?)?))
        };
        // SAFETY: By the table's contract, which makes `data` writable.
        unsafe { finish_read(Self::enter_waiting(raw, read), offset, &mut *data) }
    }

    /// # Safety
    ///
    /// The table's contract.
    unsafe extern "C" fn cwrite(
        raw: *mut rio_mport,
        _: c_int,
        id: u16,
        hops: u8,
        offset: u32,
        length: c_int,
        data: u32,
    ) -> c_int {
        let write = |mport: &Mport, driver: &T| {
            let lanes = Lanes::new(offset, length)?;
            let at = lanes.remote(mport, id, hops)?;
            driver.write_remote(at, lanes.merge(data, || driver.read_remote(at))?)
        };
        // SAFETY: By the table's contract.
        status(unsafe { Self::enter_waiting(raw, write) })
    }

    /// # Safety
    ///
    /// The table's contract.
    unsafe extern "C" fn dsend(raw: *mut rio_mport, _: c_int, id: u16, info: u16) -> c_int {
        let send = |mport: &Mport, driver: &T| driver.send_doorbell(mport.check_id(id)?, info);
        // SAFETY: By the table's contract.
        status(unsafe { Self::enter_waiting(raw, send) })
    }

    /// # Safety
    ///
    /// The table's contract.
    unsafe extern "C" fn query_mport(
        raw: *mut rio_mport,
        out: *mut bindings::rio_mport_attr,
    ) -> c_int {
        let query = |mport: &Mport, driver: &T| {
            let attributes = driver.attributes();
            let (flags, dma_max) = match mport.has_dma.load(Relaxed) {
                true => (DMA_FLAGS, TRANSFER_MAX),
                false => (0, 0),
            };
            let answer = bindings::rio_mport_attr {
                flags: flags as c_int,
                link_speed: attributes.rate as c_int,
                link_width: attributes.width as c_int,
                dma_max_sge: dma_max,
                dma_max_size: dma_max,
                dma_align: 0,
            };
            // SAFETY: By the table's contract `out` is writable, though not initialised.
            unsafe { out.write(answer) };
            Ok(())
        };
        // SAFETY: By the table's contract.
        status(unsafe { Self::enter_sleeping(raw, query) })
    }
}
