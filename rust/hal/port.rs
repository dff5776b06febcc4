// SPDX-License-Identifier: GPL-2.0

//! One port of a controller.

use rapidio::window::Windows;
use srio_link::Audit;
use srio_support::{
    io::Span,
    prelude::*, //
};

use crate::transfers::Engine;

/// What the CPU's stores to a window send.
#[derive(Clone, Copy)]
pub enum Stores {
    /// NWRITE.
    Plain,
    /// SWRITE.
    Streaming,
}

/// An outbound window that is open until it is dropped.
pub trait Window: Send {
    /// Returns the addresses at which the CPU reaches it.
    fn span(&self) -> Span;
}

/// One port of a controller.
pub trait Port: srio_link::Port + Send + Sync {
    /// Returns whether device ids have 16 bits rather than 8.
    fn has_large_ids(&self) -> bool;

    /// Reads configuration space for a client, who may give any aligned `offset`.
    fn read_local(&self, offset: u32) -> Result<u32>;

    /// Writes configuration space for a client, unless that could break memory safety.
    fn write_local(&self, offset: u32, value: u32) -> Result;

    /// Starts or stops accepting packets for the id that no enumerated device has.
    fn accept_unassigned(&self, accept: bool);

    /// Puts right the registers that recovery does not know. Calls are serialised with
    /// [`Port::accept_unassigned`], which was last given `accept_unassigned`.
    fn audit(&self, accept_unassigned: bool, audit: &mut Audit);

    /// Returns the address windows, if the hardware has any.
    fn windows(&self) -> Option<&dyn Windows> {
        None
    }

    /// Opens a window of its own onto `size` bytes at `address` in device `id`. May sleep.
    ///
    /// What cannot be mapped exactly must be refused.
    fn open_window(
        &self,
        _id: u16,
        _address: u64,
        _size: u32,
        _: Stores,
    ) -> Result<KBox<dyn Window>> {
        Err(EOPNOTSUPP)
    }

    /// Sets up the engines for transfers, of which there may be none. Called once. May sleep.
    fn engines(&self, dev: &Device<Bound>) -> Result<KVec<KBox<dyn Engine>>>;
}

/// Returns the id that no enumerated device has.
pub fn unassigned_id(large_ids: bool) -> u16 {
    base_id(u32::MAX, large_ids)
}

/// Returns the id that a value of the base device id register gives.
pub fn base_id(register: u32, large_ids: bool) -> u16 {
    (if large_ids {
        register
    } else {
        (register >> 16) & 0xff
    }) as u16
}
