// SPDX-License-Identifier: GPL-2.0

//! Character devices and their ioctls.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use srio_uapi::{Atomic, IOC_ATOMIC};

/// A place in a device's memory: its id, and the RapidIO address.
pub type Remote = (u16, u64);

/// An ioctl's number.
pub type Request = libc::Ioctl;

pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

/// Opens `/dev/srioN`, so that a read does not block.
pub fn open_srio(port_id: u8) -> File {
    let mut options = File::options();
    options
        .read(true)
        .write(true)
        .custom_flags(libc::O_NONBLOCK);
    options
        .open(format!("/dev/srio{port_id}"))
        .expect("/dev/srioN")
}

/// Makes an ioctl whose argument is the address of `argument`.
///
/// # Safety
///
/// `T` must be the type that `request` takes, and each address in it must be valid for whatever
/// the request does there.
pub unsafe fn ioctl<T>(
    file: &File,
    request: impl Into<Request>,
    argument: &mut T,
) -> io::Result<i32> {
    // SAFETY: By this function's contract.
    result(unsafe {
        libc::ioctl(
            file.as_raw_fd(),
            request.into(),
            std::ptr::from_mut(argument),
        )
    })
}

/// Makes `SRIO_IOC_ATOMIC` on `/dev/srioN`, and returns the old value.
pub fn atomic(file: &File, at: Remote, operation: u8, size: u8, value: u32) -> io::Result<u32> {
    let mut request = Atomic {
        address: at.1,
        destid: at.0,
        op: operation,
        size,
        value,
    };
    // SAFETY: The request takes this type, which holds no local address.
    unsafe { ioctl(file, IOC_ATOMIC, &mut request) }?;
    Ok(request.value)
}

/// Turns a system call's -1 into its error.
pub fn result(returned: i32) -> io::Result<i32> {
    match returned {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// The errno of a call, or 0 if it succeeded.
pub fn errno<T>(result: io::Result<T>) -> i32 {
    result.err().map_or(0, |error| {
        error.raw_os_error().expect("not a system call's error")
    })
}

/// A buffer's address, as the kernel's structures hold it.
pub fn address<T>(buffer: *const T) -> u64 {
    buffer as usize as u64
}

pub fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().expect("too long a time")
}

pub fn readable_within(file: &File, timeout: Duration) -> bool {
    let mut entry = libc::pollfd {
        fd: file.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: The array has the one entry that the count says.
    let ready = unsafe { libc::poll(&mut entry, 1, milliseconds(timeout) as i32) };
    result(ready).expect("poll") > 0
}
