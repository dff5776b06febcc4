// SPDX-License-Identifier: GPL-2.0

//! Another device's memory, mapped.

use crate::{
    error::{Error, Result},
    port::Port,
    sys::{self, Mapping},
};
use rustix::{io::Errno, mm::ProtFlags};
use srio_uapi as abi;

/// What a store to a window sends. Neither is acknowledged.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Stores {
    /// NWRITE.
    Posted,
    /// SWRITE.
    Streaming,
}

/// A window onto another device's memory. A load that is not answered raises `SIGBUS`.
#[derive(Debug)]
pub struct Window(Mapping);

impl Window {
    /// Maps `size` bytes, a power of two from 4096, at a multiple of that in device `id`.
    pub fn open(port: &Port, id: u16, address: u64, size: u32, stores: Stores) -> Result<Self> {
        const CAUSES: &[(Errno, &str)] = &[
            (
                Errno::INVAL,
                "the id, the address or the size is not possible",
            ),
            (Errno::OPNOTSUPP, "the controller has no windows"),
        ];
        let request = abi::Window {
            address,
            size,
            destid: id,
            method: match stores {
                Stores::Posted => abi::METHOD_NWRITE,
                Stores::Streaming => abi::METHOD_SWRITE,
            },
            reserved: [0; 2],
        };
        // SAFETY: This is the ioctl's type, with no local address, and it returns a descriptor.
        let file = unsafe { sys::open(port, abi::IOC_OPEN_WINDOW, request) };
        let file = file.map_err(|errno| Error::explain(errno, CAUSES))?;
        Mapping::new(file, 0, size as usize, ProtFlags::READ | ProtFlags::WRITE).map(Self)
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// The start, for volatile accesses while `self` lives.
    pub fn as_ptr(&self) -> *mut u8 {
        self.0.as_ptr()
    }
}
