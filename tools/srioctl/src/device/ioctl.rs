// SPDX-License-Identifier: GPL-2.0

//! The ioctls of `<linux/rio_mport_cdev.h>` and `<linux/srio.h>`, behind safe functions.

#![expect(unsafe_code)]

use rustix::ioctl::{Opcode, Updater};
use srio_uapi::{self as abi, mport::*};
use std::{fs::File, io};

/// # Safety
///
/// `T` must be the argument type of `OPCODE`, valid for any bit pattern, and every address in
/// `argument` must be valid for the access that the ioctl makes.
unsafe fn call<const OPCODE: Opcode, T>(file: &File, argument: &mut T) -> io::Result<()> {
    // SAFETY: The caller's promise.
    Ok(unsafe { rustix::ioctl::ioctl(file, Updater::<OPCODE, T>::new(argument)) }?)
}

pub fn properties(mport: &File) -> io::Result<Properties> {
    let mut properties = Properties::default();
    // SAFETY: `Properties` is `struct rio_mport_properties`, which holds no address.
    unsafe { call::<{ MPORT_GET_PROPERTIES as Opcode }, _>(mport, &mut properties) }?;
    Ok(properties)
}

pub fn set_host_id(mport: &File, mut id: u16) -> io::Result<()> {
    // SAFETY: The argument is a plain `u16`.
    unsafe { call::<{ MPORT_MAINT_HDID_SET as Opcode }, _>(mport, &mut id) }
}

/// The kernel's names have 20 bytes at most.
fn copy_name(field: &mut [u8], name: &str) {
    field
        .iter_mut()
        .zip(name.bytes())
        .for_each(|(to, from)| *to = from);
}

pub fn add_endpoint(mport: &File, name: &str, id: u16, tag: u32) -> io::Result<()> {
    let mut device = RdevInfo {
        destid: id,
        hopcount: u8::MAX,
        comptag: tag,
        ..RdevInfo::default()
    };
    copy_name(&mut device.name, name);
    // SAFETY: `RdevInfo` is `struct rio_rdev_info`, which holds no address.
    unsafe { call::<{ DEV_ADD as Opcode }, _>(mport, &mut device) }
}

pub fn remove_endpoint(mport: &File, name: &str) -> io::Result<()> {
    let mut device = RdevInfo::default();
    copy_name(&mut device.name, name);
    // SAFETY: As above.
    unsafe { call::<{ DEV_DEL as Opcode }, _>(mport, &mut device) }
}

pub fn add_switch(log: &File, name: &str, id: u16, hops: u8) -> io::Result<()> {
    let mut switch = abi::Switch {
        destid: id,
        hopcount: hops,
        ..abi::Switch::default()
    };
    copy_name(&mut switch.name, name);
    // SAFETY: `Switch` is `struct srio_switch`, which holds no address.
    unsafe { call::<{ abi::IOC_ADD_SWITCH as Opcode }, _>(log, &mut switch) }
}

pub fn remove_switch(log: &File, name: &str) -> io::Result<()> {
    let mut switch = abi::Switch::default();
    copy_name(&mut switch.name, name);
    // SAFETY: As above.
    unsafe { call::<{ abi::IOC_REMOVE_SWITCH as Opcode }, _>(log, &mut switch) }
}

/// Whose registers a maintenance access reaches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Local,
    Remote { id: u16, hops: u8 },
}

fn maintenance(target: Target, offset: u32, words: *const [u32]) -> MaintIo {
    let (rioid, hopcount) = match target {
        Target::Local => (0, 0),
        Target::Remote { id, hops } => (id, hops),
    };
    MaintIo {
        rioid,
        hopcount,
        offset,
        length: 4 * words.len() as u32,
        buffer: words.expose_provenance() as u64,
        ..MaintIo::default()
    }
}

pub fn read(mport: &File, target: Target, offset: u32, words: &mut [u32]) -> io::Result<()> {
    let request = &mut maintenance(target, offset, &raw mut *words);
    // SAFETY: Both take a `MaintIo`, and the kernel writes only `words`.
    unsafe {
        match target {
            Target::Local => call::<{ MPORT_MAINT_READ_LOCAL as Opcode }, _>(mport, request),
            Target::Remote { .. } => {
                call::<{ MPORT_MAINT_READ_REMOTE as Opcode }, _>(mport, request)
            }
        }
    }
}

pub fn write(mport: &File, target: Target, offset: u32, words: &[u32]) -> io::Result<()> {
    let request = &mut maintenance(target, offset, words);
    // SAFETY: Both take a `MaintIo`, and the kernel reads only `words`.
    unsafe {
        match target {
            Target::Local => call::<{ MPORT_MAINT_WRITE_LOCAL as Opcode }, _>(mport, request),
            Target::Remote { .. } => {
                call::<{ MPORT_MAINT_WRITE_REMOTE as Opcode }, _>(mport, request)
            }
        }
    }
}

/// The local side of a transfer.
pub enum Buffer<'a> {
    ReadInto(&'a mut [u8]),
    /// The target acknowledges every packet.
    WriteFrom(&'a [u8]),
    /// It acknowledges only the last, so the loss of another goes unnoticed.
    PostFrom(&'a [u8]),
}

/// Moves `buffer` and waits.
///
/// After a time-out the kernel may still be reading into `buffer`, so exit rather than reuse it.
pub fn transfer(mport: &File, mode: u32, id: u16, address: u64, buffer: Buffer) -> io::Result<()> {
    let (dir, method, bytes) = match buffer {
        Buffer::ReadInto(bytes) => (
            TRANSFER_DIR_READ,
            EXCHANGE_DEFAULT,
            (&raw mut *bytes).cast_const(),
        ),
        Buffer::WriteFrom(bytes) => (TRANSFER_DIR_WRITE, EXCHANGE_NWRITE_R_ALL, &raw const *bytes),
        Buffer::PostFrom(bytes) => (TRANSFER_DIR_WRITE, EXCHANGE_NWRITE_R, &raw const *bytes),
    };
    let mut transfer = TransferIo {
        rio_addr: address,
        loc_addr: bytes.expose_provenance() as u64,
        length: bytes.len() as u64,
        rioid: id,
        method,
        ..TransferIo::default()
    };
    let mut transaction = Transaction {
        block: (&raw mut transfer).expose_provenance() as u64,
        count: 1,
        transfer_mode: mode,
        sync: TRANSFER_SYNC,
        dir,
        pad0: 0,
    };
    // SAFETY: The types are `struct rio_transaction` and `struct rio_transfer_io`. The kernel
    // writes only `transfer` and a `ReadInto` buffer, both borrowed mutably.
    unsafe { call::<{ TRANSFER as Opcode }, _>(mport, &mut transaction) }
}

pub fn info(log: &File) -> io::Result<abi::Info> {
    let mut info = abi::Info::default();
    // SAFETY: `Info` is `struct srio_info`, which holds no address.
    unsafe { call::<{ abi::IOC_INFO as Opcode }, _>(log, &mut info) }?;
    Ok(info)
}

pub fn seek(log: &File, mut seq: u64) -> io::Result<()> {
    // SAFETY: The argument is a plain `u64`.
    unsafe { call::<{ abi::IOC_SEEK as Opcode }, _>(log, &mut seq) }
}

pub fn atomic(log: &File, mut request: abi::Atomic) -> io::Result<u32> {
    // SAFETY: `Atomic` is `struct srio_atomic`, which holds no local address.
    unsafe { call::<{ abi::IOC_ATOMIC as Opcode }, _>(log, &mut request) }?;
    Ok(request.value)
}
