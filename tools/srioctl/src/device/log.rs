// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN`.

use super::{Access, explain, ioctl};
use crate::failure::unavailable;
use anyhow::Result;
use rustix::fs::OFlags;
use srio_uapi as abi;
use std::{
    fs::File,
    io::{ErrorKind, Read},
    time::Duration,
};
use zerocopy::IntoBytes;

/// How many records one read asks for.
const BATCH: usize = 256;

/// A reader, which starts at sequence number 0.
pub struct Log(File);

impl Log {
    pub fn open(port: u8, access: Access) -> Result<Self> {
        let file = super::open(&format!("/dev/srio{port}"), access, "srio")?;
        rustix::fs::fcntl_setfl(&file, OFlags::NONBLOCK)?;
        let log = Self(file);
        match log.info()?.version {
            abi::ABI_VERSION => Ok(log),
            version => Err(unavailable(format!(
                "the driver has ABI version {version} and srioctl has {}; install them together",
                abi::ABI_VERSION
            ))),
        }
    }

    pub fn info(&self) -> Result<abi::Info> {
        ioctl::info(&self.0).map_err(explain)
    }

    pub fn seek(&self, seq: u64) -> Result<()> {
        ioctl::seek(&self.0, seq).map_err(explain)
    }

    /// Skips the stored records, and returns the counters as they were then.
    pub fn skip_stored(&self) -> Result<abi::Info> {
        let info = self.info()?;
        self.seek(info.next_seq)?;
        Ok(info)
    }

    /// Returns the next few records, or none if there are none yet.
    pub fn read(&self) -> Result<Vec<abi::Event>> {
        let mut records = vec![abi::Event::default(); BATCH];
        let length = match (&self.0).read(records.as_mut_bytes()) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            result => result.map_err(explain)?,
        };
        records.truncate(length / size_of::<abi::Event>());
        Ok(records)
    }

    /// Waits for a record, for at most `timeout` or until a signal. Returns whether one came.
    pub fn wait(&self, timeout: Duration) -> Result<bool> {
        super::readable(&self.0, timeout)
    }

    /// Tells the kernel of a switch. `RIO_DEV_ADD` would leave it with files that oops.
    pub fn add_switch(&self, name: &str, id: u16, hops: u8) -> Result<()> {
        ioctl::add_switch(&self.0, name, id, hops).map_err(explain)
    }

    pub fn remove_switch(&self, name: &str) -> Result<()> {
        Ok(ioctl::remove_switch(&self.0, name)?)
    }

    /// Returns the old value.
    pub fn atomic(&self, request: abi::Atomic) -> Result<u32> {
        ioctl::atomic(&self.0, request).map_err(explain)
    }
}
