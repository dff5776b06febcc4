// SPDX-License-Identifier: GPL-2.0

//! Transfers to and from another device's memory.

use crate::{
    error::{Error, Result},
    port::Port,
    sys,
};
use rustix::io::Errno;
use srio_uapi as abi;

/// The direction and the packets of a transfer, with its local memory.
#[derive(Debug)]
pub enum Transfer<'a> {
    /// NREAD.
    Read(&'a mut [u8]),
    /// NWRITE_R: the device acknowledges every packet.
    Write(&'a [u8]),
    /// NWRITE: success means sent, but not delivered.
    Post(&'a [u8]),
    /// SWRITE: the same, in whole aligned double-words.
    Stream(&'a [u8]),
}

impl Port {
    /// Moves data to or from `address` of device `id`, and waits for the end.
    pub fn transfer(&self, id: u16, address: u64, transfer: Transfer<'_>) -> Result<()> {
        const CAUSES: &[(Errno, &str)] = &[
            (
                Errno::INVAL,
                "the id, the address or the length is not possible",
            ),
            (
                Errno::OPNOTSUPP,
                "the controller cannot make such a transfer",
            ),
        ];
        let (method, bytes) = match transfer {
            Transfer::Read(bytes) => (abi::METHOD_NREAD, (&raw mut *bytes).cast_const()),
            Transfer::Write(bytes) => (abi::METHOD_NWRITE_R, &raw const *bytes),
            Transfer::Post(bytes) => (abi::METHOD_NWRITE, &raw const *bytes),
            Transfer::Stream(bytes) => (abi::METHOD_SWRITE, &raw const *bytes),
        };
        let explain = |errno| Error::explain(errno, CAUSES);
        let mut request = abi::Transfer {
            address,
            buffer: bytes.expose_provenance() as u64,
            length: bytes.len().try_into().map_err(|_| explain(Errno::INVAL))?,
            destid: id,
            method,
            reserved: [0; 2],
        };
        // SAFETY: This is the ioctl's type. The driver writes only the buffer of a `Read`, which is
        // borrowed mutably, and is done with it when the call returns.
        unsafe { sys::ioctl(self, abi::IOC_TRANSFER, &mut request) }.map_err(explain)?;
        Ok(())
    }
}
