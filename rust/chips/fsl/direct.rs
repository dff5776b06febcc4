// SPDX-License-Identifier: GPL-2.0

//! Transfers that are too small for DMA, by the CPU's own loads and stores.

use kernel::sizes::SZ_4K;
use rapidio::dma::{
    Method,
    Part, //
};
use srio_hal::{
    prelude::*,
    Options, //
};

use crate::{
    atmu::Target,
    sentinel::Sentinel,
    window::Window, //
};

/// The most that `cpu_read_max` and `cpu_write_max` may be: one packet of the DMA engine's.
pub(crate) const TRANSFER_MAX: usize = 256;

pub(crate) const WINDOW_SIZE: usize = SZ_4K;

#[derive(Clone)]
pub(crate) struct Direct {
    pub(crate) window: Arc<Window>,
    pub(crate) sentinel: Arc<Sentinel>,
    pub(crate) options: Options,
}

impl Direct {
    /// Returns whether the CPU is the quicker way to move `part`, and can tell the result.
    ///
    /// A store is posted: were it an NWRITE_R, nothing would say whose response had failed. And it
    /// is too short for an SWRITE.
    pub(crate) fn suits(&self, part: &Part) -> bool {
        let most = match part.method() {
            Method::Read => self.options.cpu_read_max,
            Method::Write => self.options.cpu_write_max,
            Method::WriteAcknowledged | Method::Stream => 0,
        };
        part.size() <= most.into() && part.is_whole() && part.cpu_can_copy()
    }

    /// Moves a part that [`Direct::suits`].
    pub(crate) fn transfer(&self, part: &Part) -> Result {
        let mut buffer = [0; TRANSFER_MAX];
        let buffer = buffer.get_mut(..part.size()).ok_or(EINVAL)?;
        if part.method() == Method::Write {
            part.copy_to(buffer)?;
            return each_access(part, buffer, |at, bytes| self.window.aim(at).store(bytes));
        }

        each_access(part, buffer, |at, bytes| {
            let value = self.window.aim(at).load(bytes.len())?.to_le_bytes();
            bytes
                .iter_mut()
                .rev()
                .zip(value)
                .for_each(|(to, byte)| *to = byte);
            Ok(())
        })?;
        part.copy_from(buffer)
    }
}

/// Cuts `buffer` into the fewest naturally aligned accesses, and stops at the first that fails.
fn each_access(
    part: &Part,
    mut buffer: &mut [u8],
    mut access: impl FnMut(Target, &mut [u8]) -> Result,
) -> Result {
    let mut address = part.address();
    while !buffer.is_empty() {
        let size = match (address % 4, buffer.len()) {
            (0, 4..) => 4,
            (0 | 2, 2..) => 2,
            _ => 1,
        };
        let (bytes, rest) = buffer.split_at_mut_checked(size).ok_or(EINVAL)?;
        access(Target::memory(part.id(), address), bytes)?;
        (buffer, address) = (rest, address + size as u64);
    }
    Ok(())
}
