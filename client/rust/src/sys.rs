// SPDX-License-Identifier: GPL-2.0

//! The system calls that the driver's files share.

use crate::error::{Error, Result};
use rustix::{
    event::{PollFd, PollFlags, Timespec},
    io::Errno,
    ioctl::{Ioctl, IoctlOutput, Opcode},
    mm::{MapFlags, ProtFlags},
};
use std::{
    ffi::c_void,
    os::fd::{AsFd, FromRawFd, OwnedFd},
    ptr,
    time::Duration,
};

struct Call(Opcode, *mut c_void);

// SAFETY: Only `ioctl` makes one, and its caller vouches for the opcode and the argument.
unsafe impl Ioctl for Call {
    type Output = IoctlOutput;

    const IS_MUTATING: bool = true;

    fn opcode(&self) -> Opcode {
        self.0
    }

    fn as_ptr(&mut self) -> *mut c_void {
        self.1
    }

    unsafe fn output_from_ptr(out: IoctlOutput, _: *mut c_void) -> Result<IoctlOutput, Errno> {
        Ok(out)
    }
}

/// # Safety
///
/// `file` must be the driver's, `T` the argument type of `opcode`, and every address in `argument`
/// valid for the access that the ioctl makes.
pub unsafe fn ioctl<T>(file: impl AsFd, opcode: u32, argument: &mut T) -> Result<i32, Errno> {
    let call = Call(opcode as Opcode, ptr::from_mut(argument).cast());
    // SAFETY: The caller's promise.
    unsafe { rustix::ioctl::ioctl(file, call) }
}

/// # Safety
///
/// As for [`ioctl`], and `opcode` must return a new descriptor.
pub unsafe fn open<T>(port: impl AsFd, opcode: u32, mut argument: T) -> Result<OwnedFd, Errno> {
    // SAFETY: The caller's promise; nothing else knows the descriptor yet.
    unsafe { Ok(OwnedFd::from_raw_fd(ioctl(port, opcode, &mut argument)?)) }
}

/// Whether one of `events` came in time. What is left from before a removal still counts.
pub fn wait(file: impl AsFd, events: PollFlags, timeout: Option<Duration>) -> Result<bool> {
    let mut files = [PollFd::new(&file, events)];
    // One that is too long to express is as good as none.
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    rustix::event::poll(&mut files, timeout.as_ref())?;
    match files[0].revents() {
        ready if ready.intersects(events) => Ok(true),
        ready if ready.is_empty() => Ok(false),
        _ => Err(Error::GONE),
    }
}

pub fn set_nonblocking(file: impl AsFd, nonblocking: bool) -> Result<()> {
    Ok(rustix::io::ioctl_fionbio(file, nonblocking)?)
}

/// Memory that is shared with the driver. It may be empty.
#[derive(Debug)]
pub struct Mapping {
    start: *mut u8,
    length: usize,
}

// SAFETY: A mapping belongs to no thread, and gives access only through a raw pointer.
unsafe impl Send for Mapping {}
// SAFETY: As above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn new(file: impl AsFd, offset: u32, length: usize, access: ProtFlags) -> Result<Self> {
        let mut start = ptr::null_mut();
        if length > 0 {
            // SAFETY: The kernel picks the address, so nothing is replaced.
            start = unsafe {
                rustix::mm::mmap(start, length, access, MapFlags::SHARED, file, offset.into())
            }?;
        }
        let start = start.cast();
        Ok(Self { start, length })
    }

    /// The start, which is aligned to a page.
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.length > 0 {
            // SAFETY: `new` mapped this, and every reference into it borrows its owner.
            let _ = unsafe { rustix::mm::munmap(self.start.cast(), self.length) };
        }
    }
}
