// SPDX-License-Identifier: GPL-2.0

//! Transfers to and from another device's memory.

use crate::{
    error::{Error, Result},
    port::Port,
    sys,
};
use rustix::io::Errno;
use srio_uapi as abi;
use std::io::Write;

/// The direction and the packets of a transfer, with its local memory.
#[derive(Debug)]
pub enum Transfer<'a> {
    /// NREAD.
    Read(&'a mut [u8]),
    /// NWRITE_R: the device acknowledges every packet.
    Write(&'a [u8]),
    /// NWRITE: success means sent, but not delivered.
    Post(&'a [u8]),
    /// SWRITE: the same. The address, the length and the slice's own address are multiples of 8.
    Stream(&'a [u8]),
}

const CAUSES: &[(Errno, &str)] = &[
    (
        Errno::INVAL,
        "the id, the address or the length is not possible",
    ),
    (
        Errno::OPNOTSUPP,
        "the port has no DMA; it needs CONFIG_RAPIDIO_DMA_ENGINE, and DMA channels in the device tree",
    ),
    (Errno::IO, "the device answered with an error"),
    (Errno::TIMEDOUT, "the device did not answer in time"),
    (Errno::NOLINK, "the link is not up, or failed meanwhile"),
    (Errno::NOTRECOVERABLE, "the DMA engine does not stop"),
];

impl Port {
    /// Moves data to or from `address` of device `id`, and waits for the end.
    ///
    /// A failure may have moved some of the data. If a broken engine cannot be stopped during a
    /// read, it could write the buffer at any later time, so the process is aborted.
    pub fn transfer(&self, id: u16, address: u64, transfer: Transfer<'_>) -> Result<()> {
        let (method, bytes) = match transfer {
            Transfer::Read(bytes) => (abi::METHOD_NREAD, (&raw mut *bytes).cast_const()),
            Transfer::Write(bytes) => (abi::METHOD_NWRITE_R, &raw const *bytes),
            Transfer::Post(bytes) => (abi::METHOD_NWRITE, &raw const *bytes),
            Transfer::Stream(bytes) => (abi::METHOD_SWRITE, &raw const *bytes),
        };
        let explain = |errno| Error::explain(errno, CAUSES);
        if method == abi::METHOD_SWRITE
            && !(address as usize | bytes.addr() | bytes.len()).is_multiple_of(8)
        {
            let cause = "SWRITE needs an address, a length and a buffer that are multiples of 8";
            return Err(Error::new(Errno::INVAL, cause));
        }
        let mut request = abi::Transfer {
            address,
            buffer: bytes.expose_provenance() as u64,
            length: bytes.len().try_into().map_err(|_| explain(Errno::INVAL))?,
            destid: id,
            method,
            reserved: [0; 2],
        };
        // SAFETY: This is the ioctl's type. The driver writes only the buffer of a `Read`, which is
        // borrowed mutably, and is done with it when the call returns, but for the case below.
        match unsafe { sys::ioctl(self, abi::IOC_TRANSFER, &mut request) } {
            Err(errno @ Errno::NOTRECOVERABLE) if method == abi::METHOD_NREAD => {
                // Not `eprintln!`, whose panic would give the buffer back.
                let _ = writeln!(std::io::stderr(), "srio: {}", explain(errno));
                std::process::abort()
            }
            result => result.map(drop).map_err(explain),
        }
    }
}
