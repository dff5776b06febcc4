// SPDX-License-Identifier: GPL-2.0

//! A guest, as the hub and its controller's model see it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use sim_fabric::{BusError, DeviceId, Machine};

use crate::protocol::{Connection, FromGuest, FromHub};

const PAGE: u64 = 4096;

pub struct Guest {
    pub connection: Connection,
    pub host: Option<DeviceId>,
    pub gone: bool,
    /// Requests that came while the hub was waiting for memory.
    early: VecDeque<FromGuest>,
    /// RAM is known to reach this far, so a write below it need not be waited for.
    ram_end: u64,
    /// The rest of the page that was last read, and its address. A message is read a segment at a
    /// time, and this saves a round trip for each.
    read_ahead: (u64, Vec<u8>),
}

impl Guest {
    pub fn new(stream: UnixStream) -> Self {
        Self {
            connection: Connection::new(stream),
            host: None,
            gone: false,
            early: VecDeque::new(),
            ram_end: 0,
            read_ahead: Default::default(),
        }
    }

    pub fn has_request(&self) -> bool {
        !self.early.is_empty() || self.connection.has_buffered()
    }

    pub fn next_request(&mut self) -> Option<FromGuest> {
        self.early.pop_front().or_else(|| self.receive())
    }

    /// Lets the guest run on, after which its memory may change.
    pub fn flush(&mut self) {
        self.read_ahead.1.clear();
        self.gone |= self.connection.flush().is_err();
    }

    fn receive(&mut self) -> Option<FromGuest> {
        let message = self.connection.receive().ok();
        self.gone |= message.is_none();
        message
    }

    /// Waits for an access of `len` bytes to be done. A guest that has powered off reads as
    /// zeros, because DMA that was under way then is not its driver's mistake.
    fn access(&mut self, request: &FromHub, address: u64, len: usize) -> Result<Vec<u8>, BusError> {
        self.connection.send(request);
        let mut data = loop {
            match self.receive() {
                Some(FromGuest::Memory(result)) => break result.ok_or(BusError)?,
                Some(request) => self.early.push_back(request),
                None => break Vec::new(),
            }
        };
        self.ram_end = self.ram_end.max(address + len as u64);
        data.resize(len, 0);
        Ok(data)
    }

    fn read_ahead(&self, address: u64, len: usize) -> Option<&[u8]> {
        let (start, bytes) = &self.read_ahead;
        bytes
            .get(usize::try_from(address.checked_sub(*start)?).ok()?..)?
            .get(..len)
    }
}

pub struct Remote(pub Rc<RefCell<Guest>>);

impl Machine for Remote {
    fn read(&mut self, address: u64, data: &mut [u8]) -> Result<(), BusError> {
        let mut guest = self.0.borrow_mut();
        if guest.read_ahead(address, data.len()).is_none() {
            let len = ((address + data.len() as u64).next_multiple_of(PAGE) - address) as u32;
            guest.read_ahead = (
                address,
                guest.access(&FromHub::Read { address, len }, address, len as usize)?,
            );
        }
        data.copy_from_slice(guest.read_ahead(address, data.len()).ok_or(BusError)?);
        Ok(())
    }

    fn write(&mut self, address: u64, data: &[u8]) -> Result<(), BusError> {
        let mut guest = self.0.borrow_mut();
        guest.read_ahead.1.clear();
        let posted = address + data.len() as u64 <= guest.ram_end.next_multiple_of(PAGE);
        let request = FromHub::Write {
            address,
            data: data.into(),
            posted,
        };
        if posted {
            guest.connection.send(&request);
            return Ok(());
        }
        guest.access(&request, address, data.len()).map(drop)
    }

    fn set_irq(&mut self, line: u32, level: bool) {
        self.0
            .borrow_mut()
            .connection
            .send(&FromHub::Irq { line, level });
    }
}
