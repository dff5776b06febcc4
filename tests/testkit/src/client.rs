// SPDX-License-Identifier: GPL-2.0

//! `/dev/rio_client`, the kernel client in `../module`, as its `abi.h` defines it.
//!
//! A wait that times out gives `EAGAIN`. Dropping a client releases all that it opened.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use libc::{_IO, _IOR, _IOW, _IOWR};

use crate::device::{self, Request, address, ioctl, milliseconds};
use crate::system::{PATIENCE, first_port_id, sh};

pub const LARGEST_MESSAGE: usize = 4096;
/// The ring size that rionet and rio_cm ask for.
pub const ENTRIES: u32 = 128;

const PATH: &str = "/dev/rio_client";
const MAGIC: u32 = b't' as u32;

#[repr(C)]
struct Send {
    buffer: u64,
    id: u32,
    len: u32,
    count: u32,
    timeout_ms: u32,
}

#[repr(C)]
struct Fetch {
    buffer: u64,
    timeout_ms: u32,
    reserved: u32,
}

#[repr(C)]
struct Ring {
    results: u64,
    id: u16,
    interrupts_off: u16,
    first_info: u16,
    count: u16,
}

#[repr(C)]
struct Read {
    id: u16,
    hops: u16,
    offset: u32,
    value: u32,
    result: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Doorbell {
    pub source: u16,
    pub destination: u16,
    pub info: u16,
}

#[repr(C)]
#[derive(Debug, Default)]
pub struct Status {
    /// Calls to the driver, the refused ones included.
    pub sent: u32,
    pub completed: u32,
    /// The most slots that one callback completed.
    pub largest_step: u32,
    pub tx_callbacks: u32,
    pub rx_callbacks: u32,
    /// Doorbells and port-writes that the client's own queues had no room for.
    pub events_dropped: u32,
}

/// The CPU's state while the client calls the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupts {
    On,
    Off,
}

pub struct Client {
    file: File,
}

impl Client {
    /// Attaches to the first port.
    #[track_caller]
    pub fn open() -> Self {
        Self::open_id(first_port_id()).expect("cannot attach to the port")
    }

    pub fn open_id(port_id: u8) -> io::Result<Self> {
        if !Path::new(PATH).exists() {
            sh("modprobe rio_client");
        }
        let client = Self {
            file: device::open(PATH)?,
        };
        client.set(1, u32::from(port_id))?;
        Ok(client)
    }

    /// Attaches to the first port and opens a mailbox both ways.
    #[track_caller]
    pub fn on_mailbox(mailbox: u32) -> Self {
        let client = Self::open();
        client
            .open_rx(mailbox, ENTRIES)
            .expect("cannot open the inbound mailbox");
        client
            .open_tx(mailbox, ENTRIES)
            .expect("cannot open the outbound mailbox");
        client
    }

    fn call<T>(&self, request: Request, argument: &mut T) -> io::Result<()> {
        // SAFETY: Each caller passes the structure of its request. The addresses in it are of
        // buffers that outlive the call and have the size that the request uses.
        unsafe { ioctl(&self.file, request, argument) }.map(drop)
    }

    fn set<T>(&self, number: u32, mut argument: T) -> io::Result<()> {
        self.call(_IOW::<T>(MAGIC, number), &mut argument)
    }

    fn fetch<T>(&self, number: u32, mut item: T, timeout: Duration) -> io::Result<T> {
        let buffer = address(&raw mut item);
        self.set(
            number,
            Fetch {
                buffer,
                timeout_ms: milliseconds(timeout),
                reserved: 0,
            },
        )?;
        Ok(item)
    }

    pub fn open_tx(&self, mailbox: u32, entries: u32) -> io::Result<()> {
        self.set(2, [mailbox, entries])
    }

    /// Also posts `entries` buffers.
    pub fn open_rx(&self, mailbox: u32, entries: u32) -> io::Result<()> {
        self.set(3, [mailbox, entries])
    }

    /// Queues a message, with interrupts off, once the ring has room. Gives the driver's result.
    pub fn send(&self, id: u16, message: &[u8]) -> io::Result<()> {
        self.flood(id, message, 1)
    }

    /// Sends `count` copies from a loop in the kernel, adding one to the first big-endian word
    /// each time.
    pub fn flood(&self, id: u16, message: &[u8], count: u32) -> io::Result<()> {
        let (buffer, len) = (address(message.as_ptr()), message.len() as u32);
        self.set(
            4,
            Send {
                buffer,
                id: id.into(),
                len,
                count,
                timeout_ms: milliseconds(PATIENCE),
            },
        )
    }

    /// Waits until every slot has completed.
    pub fn flush(&self) -> io::Result<()> {
        self.set(5, milliseconds(PATIENCE))
    }

    /// The core passes no length, so this gives the whole buffer. Between calls, messages wait in
    /// the driver.
    pub fn receive(&self, timeout: Duration) -> io::Result<[u8; LARGEST_MESSAGE]> {
        self.fetch(6, [0; LARGEST_MESSAGE], timeout)
    }

    pub fn status(&self) -> Status {
        let mut status = Status::default();
        self.call(_IOR::<Status>(MAGIC, 7), &mut status)
            .expect("status");
        status
    }

    /// Rings `first_info` and upwards with interrupts on, and gives 0 or an errno for each.
    pub fn ring(&self, id: u16, first_info: u16, count: u16) -> io::Result<Vec<i32>> {
        self.ring_with(Interrupts::On, id, first_info, count)
    }

    /// The same, from either context.
    pub fn ring_with(
        &self,
        interrupts: Interrupts,
        id: u16,
        first_info: u16,
        count: u16,
    ) -> io::Result<Vec<i32>> {
        let mut returned = vec![0i32; count.into()];
        let results = address(returned.as_mut_ptr());
        self.set(
            8,
            Ring {
                results,
                id,
                interrupts_off: (interrupts == Interrupts::Off).into(),
                first_info,
                count,
            },
        )?;
        Ok(returned.into_iter().map(|result| -result).collect())
    }

    pub fn listen_for_doorbells(&self, low: u16, high: u16) -> io::Result<()> {
        self.set(9, [low, high])
    }

    pub fn next_doorbell(&self, timeout: Duration) -> io::Result<Doorbell> {
        self.fetch(10, Doorbell::default(), timeout)
    }

    pub fn listen_for_port_writes(&self) -> io::Result<()> {
        self.call(_IO(MAGIC, 11), &mut ())
    }

    pub fn next_port_write(&self, timeout: Duration) -> io::Result<[u32; 16]> {
        self.fetch(12, [0; 16], timeout)
    }

    /// A maintenance read with interrupts off. Gives 0 or an errno, and what the driver stored.
    pub fn read_atomically(&self, id: u16, hops: u8, offset: u32) -> io::Result<(i32, u32)> {
        let mut read = Read {
            id,
            hops: hops.into(),
            offset,
            value: 0,
            result: 0,
        };
        self.call(_IOWR::<Read>(MAGIC, 13), &mut read)?;
        Ok((-read.result, read.value))
    }

    /// Makes the kernel warn, to show that a warning fails a run.
    pub fn warn(&self) -> io::Result<()> {
        self.call(_IO(MAGIC, 14), &mut ())
    }
}
