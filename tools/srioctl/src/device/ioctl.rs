// SPDX-License-Identifier: GPL-2.0

//! The ioctls of `<linux/rio_mport_cdev.h>` and `<linux/srio.h>`, behind safe functions.

#![expect(unsafe_code)]

use rustix::ioctl::{Opcode, Updater, opcode};
use srioctl::abi;
use std::{fs::File, io};

const MPORT: u8 = b'm';

/// # Safety
///
/// `T` must be the argument type of `OPCODE`, valid for any bit pattern, and every address in
/// `argument` must be valid for the access that the ioctl makes.
unsafe fn call<const OPCODE: Opcode, T>(file: &File, argument: &mut T) -> io::Result<()> {
    // SAFETY: The caller's promise.
    Ok(unsafe { rustix::ioctl::ioctl(file, Updater::<OPCODE, T>::new(argument)) }?)
}

#[derive(Default)]
#[repr(C)]
pub struct Properties {
    pub host_id: u16,
    _ids: [u8; 2],
    _flags: u32,
    pub large_ids: u32,
    _link: [u8; 4],
    _dma_limits: [u32; 3],
    pub transfer_mode: u32,
    _capabilities: [u32; 4],
}

pub fn properties(mport: &File) -> io::Result<Properties> {
    let mut properties = Properties::default();
    // SAFETY: `Properties` is `struct rio_mport_properties`, which holds no address.
    unsafe { call::<{ opcode::read::<Properties>(MPORT, 4) }, _>(mport, &mut properties) }?;
    Ok(properties)
}

/// Whose registers a maintenance access reaches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Local,
    Remote { id: u16, hops: u8 },
}

#[repr(C)]
struct Maintenance {
    id: u16,
    hops: u8,
    _pad: [u8; 5],
    offset: u32,
    length: u32,
    buffer: u64,
}

impl Maintenance {
    fn new(target: Target, offset: u32, words: *const [u32]) -> Self {
        let (id, hops) = match target {
            Target::Local => (0, 0),
            Target::Remote { id, hops } => (id, hops),
        };
        Self {
            id,
            hops,
            _pad: [0; 5],
            offset,
            length: 4 * words.len() as u32,
            buffer: words.expose_provenance() as u64,
        }
    }
}

pub fn read(mport: &File, target: Target, offset: u32, words: &mut [u32]) -> io::Result<()> {
    const LOCAL: Opcode = opcode::read::<Maintenance>(MPORT, 5);
    const REMOTE: Opcode = opcode::read::<Maintenance>(MPORT, 7);
    let request = &mut Maintenance::new(target, offset, &raw mut *words);
    // SAFETY: `Maintenance` is `struct rio_mport_maint_io`, and the kernel writes only `words`.
    unsafe {
        match target {
            Target::Local => call::<LOCAL, _>(mport, request),
            Target::Remote { .. } => call::<REMOTE, _>(mport, request),
        }
    }
}

pub fn write(mport: &File, target: Target, offset: u32, words: &[u32]) -> io::Result<()> {
    const LOCAL: Opcode = opcode::write::<Maintenance>(MPORT, 6);
    const REMOTE: Opcode = opcode::write::<Maintenance>(MPORT, 8);
    let request = &mut Maintenance::new(target, offset, words);
    // SAFETY: `Maintenance` is `struct rio_mport_maint_io`, and the kernel reads only `words`.
    unsafe {
        match target {
            Target::Local => call::<LOCAL, _>(mport, request),
            Target::Remote { .. } => call::<REMOTE, _>(mport, request),
        }
    }
}

/// `struct rio_doorbell_filter`: source id, lowest and highest value, padding.
type DoorbellFilter = [u16; 4];

/// Starts or stops the delivery to this file of doorbells that carry `info`, from any source.
pub fn receive_doorbell(mport: &File, info: u16, enable: bool) -> io::Result<()> {
    const ENABLE: Opcode = opcode::write::<DoorbellFilter>(MPORT, 9);
    const DISABLE: Opcode = opcode::write::<DoorbellFilter>(MPORT, 10);
    const SET_EVENT_MASK: Opcode = opcode::write::<u32>(MPORT, 13);
    const DOORBELLS: usize = 1;
    let filter: &mut DoorbellFilter = &mut [u16::MAX, info, info, 0];
    // SAFETY: A filter holds no address, and the event mask is passed by value.
    unsafe {
        if !enable {
            return call::<DISABLE, _>(mport, filter);
        }
        let mask = rustix::ioctl::IntegerSetter::<SET_EVENT_MASK>::new_usize(DOORBELLS);
        rustix::ioctl::ioctl(mport, mask)?;
        call::<ENABLE, _>(mport, filter)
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

#[repr(C)]
struct Transfer {
    address: u64,
    buffer: u64,
    _kernel_buffer: [u64; 2],
    length: u64,
    id: u16,
    method: u16,
    _completion_code: u32,
}

#[repr(C)]
struct Transaction {
    transfers: u64,
    count: u32,
    mode: u32,
    sync: u16,
    direction: u16,
    _pad: u32,
}

/// Moves `buffer` and waits.
///
/// After a time-out the kernel may still be reading into `buffer`, so exit rather than reuse it.
pub fn transfer(mport: &File, mode: u32, id: u16, address: u64, buffer: Buffer) -> io::Result<()> {
    const TRANSFER: Opcode = opcode::read_write::<Transaction>(MPORT, 21);
    const SYNCHRONOUS: u16 = 0;
    const LAST_WITH_RESPONSE: u16 = 3;
    const ALL_WITH_RESPONSE: u16 = 5;
    let (direction, method, bytes) = match buffer {
        Buffer::ReadInto(bytes) => (0, 0, (&raw mut *bytes).cast_const()),
        Buffer::WriteFrom(bytes) => (1, ALL_WITH_RESPONSE, &raw const *bytes),
        Buffer::PostFrom(bytes) => (1, LAST_WITH_RESPONSE, &raw const *bytes),
    };
    let mut transfer = Transfer {
        address,
        buffer: bytes.expose_provenance() as u64,
        _kernel_buffer: [0; 2],
        length: bytes.len() as u64,
        id,
        method,
        _completion_code: 0,
    };
    let mut transaction = Transaction {
        transfers: (&raw mut transfer).expose_provenance() as u64,
        count: 1,
        mode,
        sync: SYNCHRONOUS,
        direction,
        _pad: 0,
    };
    // SAFETY: The types are `struct rio_transaction` and `struct rio_transfer_io`. The kernel
    // writes only `transfer` and a `ReadInto` buffer, both borrowed mutably.
    unsafe { call::<TRANSFER, _>(mport, &mut transaction) }
}

pub fn info(log: &File) -> io::Result<abi::Info> {
    const INFO: Opcode = opcode::read::<abi::Info>(abi::IOC_MAGIC, abi::IOC_INFO);
    let mut info = abi::Info::default();
    // SAFETY: `Info` is `struct srio_info`, which holds no address.
    unsafe { call::<INFO, _>(log, &mut info) }?;
    Ok(info)
}

pub fn seek(log: &File, mut seq: u64) -> io::Result<()> {
    const SEEK: Opcode = opcode::write::<u64>(abi::IOC_MAGIC, abi::IOC_SEEK);
    // SAFETY: The argument is a plain `u64`.
    unsafe { call::<SEEK, _>(log, &mut seq) }
}

pub fn atomic(log: &File, mut request: abi::Atomic) -> io::Result<u32> {
    const ATOMIC: Opcode = opcode::read_write::<abi::Atomic>(abi::IOC_MAGIC, abi::IOC_ATOMIC);
    // SAFETY: `Atomic` is `struct srio_atomic`, which holds no local address.
    unsafe { call::<ATOMIC, _>(log, &mut request) }?;
    Ok(request.value)
}
