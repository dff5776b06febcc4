// SPDX-License-Identifier: GPL-2.0

//! An endpoint's memory, and the patterns and checksums that tests compare it with.

use crc::{CRC_32_ISO_HDLC, Crc};

use crate::machine::region;
use crate::{Body, ReadKind, WriteKind};

pub(super) const LARGEST: usize = 1 << 30;

/// The checksum of zlib and of the `crc32` command.
pub(super) static CRC32: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

/// Test data from byte `offset` on. Its big-endian word `k` is `seed + k * 0x9e3779b1`, so the
/// first word tells the seed and no word repeats.
pub fn pattern(seed: u32, offset: usize) -> impl Iterator<Item = u8> {
    let word = move |index: usize| seed.wrapping_add((index as u32).wrapping_mul(0x9e37_79b1));
    (offset..).map(move |at| word(at / 4).to_be_bytes()[at % 4])
}

pub(super) struct Memory {
    size: usize,
    /// Empty until first used, so that idle nodes cost nothing.
    bytes: Vec<u8>,
}

impl Memory {
    pub fn new(size: usize) -> Self {
        Self {
            size,
            bytes: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.bytes = Vec::new();
    }

    pub fn region(&mut self, address: u64, len: usize) -> Result<&mut [u8], String> {
        let size = self.size;
        if self.bytes.is_empty() {
            self.bytes = vec![0; size];
        }
        region(&mut self.bytes, address, len).ok_or_else(|| {
            format!("{len} bytes at {address:#x} go past the end of memory, {size:#x}")
        })
    }

    /// Leaves an idle node's memory unallocated. `None` for a region past the end.
    pub fn checksum(&self, address: u64, len: usize) -> Option<u32> {
        let start = usize::try_from(address).ok()?;
        let end = start.checked_add(len).filter(|&end| end <= self.size)?;
        Some(match self.bytes.get(start..end) {
            Some(bytes) => CRC32.checksum(bytes),
            None => CRC32.checksum(&vec![0; len]),
        })
    }

    /// Carries out a read, a write or an atomic. Returns the response's data, or `None` for an
    /// address outside memory.
    pub fn access(&mut self, request: &Body) -> Option<Vec<u8>> {
        match *request {
            Body::Read {
                kind, address, len, ..
            } => {
                let bytes = self.region(address, len).ok()?;
                let old = bytes.to_vec();
                match kind {
                    ReadKind::Plain => {}
                    ReadKind::Increment => add(bytes, 1),
                    ReadKind::Decrement => add(bytes, u32::MAX),
                    ReadKind::Set => bytes.fill(0xff),
                    ReadKind::Clear => bytes.fill(0),
                }
                Some(old)
            }
            Body::Write {
                kind,
                address,
                ref data,
                ..
            } => {
                let operand = if kind == WriteKind::CompareAndSwap {
                    data.len() / 2
                } else {
                    0
                };
                let (compare, new) = data.split_at(operand);
                let bytes = self.region(address, new.len()).ok()?;
                let old = if kind.is_atomic() {
                    bytes.to_vec()
                } else {
                    Vec::new()
                };
                let stores = match kind {
                    WriteKind::CompareAndSwap => old == compare,
                    WriteKind::TestAndSwap => old.iter().all(|&byte| byte == 0),
                    _ => true,
                };
                if stores {
                    bytes.copy_from_slice(new);
                }
                Some(old)
            }
            _ => None,
        }
    }
}

/// Reads up to four bytes as a big-endian number.
pub(super) fn value(bytes: &[u8]) -> u32 {
    bytes
        .iter()
        .fold(0, |value, &byte| value << 8 | u32::from(byte))
}

fn add(bytes: &mut [u8], amount: u32) {
    let sum = value(bytes).wrapping_add(amount).to_be_bytes();
    bytes.copy_from_slice(&sum[4 - bytes.len()..]);
}
