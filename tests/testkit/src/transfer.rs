// SPDX-License-Identifier: GPL-2.0

//! `RIO_TRANSFER`.

use std::io;

use srio_uapi::mport::{self as abi, AsyncTxWait, DmaMem, Transaction, TransferIo};

use crate::device::{Remote, address, ioctl, milliseconds};
use crate::{Mport, PATIENCE};

/// The packets of a write.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u16)]
pub enum Method {
    Default = abi::EXCHANGE_DEFAULT,
    Nwrite = abi::EXCHANGE_NWRITE,
    Swrite = abi::EXCHANGE_SWRITE,
    LastNwriteR = abi::EXCHANGE_NWRITE_R,
    AllNwriteR = abi::EXCHANGE_NWRITE_R_ALL,
}

/// An asynchronous transfer, which owns its buffer until it has ended.
#[must_use]
pub struct Pending<'a> {
    port: &'a Mport,
    token: u32,
    buffer: Option<Vec<u8>>,
}

impl Pending<'_> {
    /// Returns the buffer once the transfer has succeeded.
    pub fn wait(mut self) -> io::Result<Vec<u8>> {
        self.result()?;
        Ok(self.buffer.take().unwrap())
    }

    /// Returns the buffer of a transfer that has failed too.
    #[track_caller]
    pub fn finish(mut self) -> (io::Result<()>, Vec<u8>) {
        let result = self.result();
        if let Err(error) = &result {
            assert_eq!(
                error.raw_os_error(),
                Some(libc::EIO),
                "a transfer has not ended"
            );
        }
        (result, self.buffer.take().unwrap())
    }

    fn result(&self) -> io::Result<()> {
        let mut argument = AsyncTxWait {
            token: self.token,
            timeout: milliseconds(PATIENCE),
        };
        // SAFETY: The request takes this type.
        unsafe { ioctl(&self.port.file, abi::WAIT_FOR_ASYNC, &mut argument) }.map(drop)
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        // The device may still be using it.
        std::mem::forget(self.buffer.take());
    }
}

impl Mport {
    /// # Safety
    ///
    /// A read's `buffer` must be writable, and unused until the transfer has ended.
    unsafe fn transfer(
        &self,
        remote: Remote,
        buffer: *const [u8],
        method: Option<Method>,
        sync: u16,
    ) -> io::Result<u32> {
        let local = TransferIo {
            loc_addr: address(buffer.cast::<u8>()),
            length: buffer.len() as u64,
            ..TransferIo::default()
        };
        // SAFETY: The caller vouches for the buffer.
        unsafe { self.submit(remote, local, method, sync) }
    }

    /// `local` names the memory at this end. A `method` makes it a write.
    ///
    /// # Safety
    ///
    /// As for [`Mport::transfer`], if that memory is this process's.
    unsafe fn submit(
        &self,
        (rioid, rio_addr): Remote,
        local: TransferIo,
        method: Option<Method>,
        sync: u16,
    ) -> io::Result<u32> {
        let mut block = TransferIo {
            rio_addr,
            rioid,
            method: method.unwrap_or(Method::Default) as u16,
            ..local
        };
        let mut transaction = Transaction {
            block: address(&raw mut block),
            count: 1,
            transfer_mode: self.properties()?.transfer_mode,
            sync,
            dir: method.map_or(abi::TRANSFER_DIR_READ, |_| abi::TRANSFER_DIR_WRITE),
            pad0: 0,
        };
        // SAFETY: The request takes this type, and the caller vouches for the buffer.
        unsafe { ioctl(&self.file, abi::TRANSFER, &mut transaction) }.map(|token| token as u32)
    }

    /// Returns the handle of a buffer in the kernel, which is physically contiguous.
    pub fn allocate(&self, length: usize) -> u64 {
        let mut request = DmaMem {
            length: length as u64,
            ..DmaMem::default()
        };
        // SAFETY: The request takes a length, a handle and an address that it does not follow.
        unsafe { ioctl(&self.file, abi::ALLOC_DMA, &mut request) }.unwrap();
        request.dma_handle
    }

    /// Moves the start of such a buffer: a write if there is a `method`, and otherwise a read.
    pub fn move_allocated(
        &self,
        remote: Remote,
        handle: u64,
        length: usize,
        method: Option<Method>,
    ) -> io::Result<()> {
        let local = TransferIo {
            handle,
            length: length as u64,
            ..TransferIo::default()
        };
        // SAFETY: The memory is the kernel's.
        unsafe { self.submit(remote, local, method, abi::TRANSFER_SYNC) }.map(drop)
    }

    pub fn read_memory(&self, from: Remote, buffer: &mut [u8]) -> io::Result<()> {
        // SAFETY: The call waits. If it gives up, the test that expects that keeps the buffer.
        unsafe { self.transfer(from, buffer, None, abi::TRANSFER_SYNC) }.map(drop)
    }

    pub fn write_memory(&self, to: Remote, data: &[u8], method: Method) -> io::Result<()> {
        // SAFETY: This is a write.
        unsafe { self.transfer(to, data, Some(method), abi::TRANSFER_SYNC) }.map(drop)
    }

    pub fn write_and_forget(&self, to: Remote, data: &[u8], method: Method) -> io::Result<()> {
        // SAFETY: This is a write.
        unsafe { self.transfer(to, data, Some(method), abi::TRANSFER_FAF) }.map(drop)
    }

    /// Starts to move `buffer[range]`: a write if there is a `method`, and otherwise a read.
    #[track_caller]
    pub fn start(
        &self,
        remote: Remote,
        mut buffer: Vec<u8>,
        range: std::ops::Range<usize>,
        method: Option<Method>,
    ) -> Pending<'_> {
        // SAFETY: `Pending` keeps the buffer until the transfer has ended.
        let token =
            unsafe { self.transfer(remote, &raw mut buffer[range], method, abi::TRANSFER_ASYNC) };
        Pending {
            port: self,
            token: token.expect("cannot start a transfer"),
            buffer: Some(buffer),
        }
    }

    #[track_caller]
    pub fn start_read(&self, from: Remote, length: usize) -> Pending<'_> {
        self.start(from, vec![0; length], 0..length, None)
    }

    #[track_caller]
    pub fn start_write(&self, to: Remote, data: Vec<u8>, method: Method) -> Pending<'_> {
        let length = data.len();
        self.start(to, data, 0..length, Some(method))
    }
}

/// Returns a copy of `data` whose pages were not allocated in their order, so that no two merge.
pub fn scattered(data: &[u8]) -> Vec<u8> {
    const PAGE: usize = 4096;
    let mut copy = vec![0; data.len()];
    for first in [0, PAGE] {
        for byte in copy.iter_mut().skip(first).step_by(2 * PAGE) {
            *std::hint::black_box(byte) = 1;
        }
    }
    copy.copy_from_slice(data);
    copy
}
