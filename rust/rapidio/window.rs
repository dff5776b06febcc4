// SPDX-License-Identifier: GPL-2.0

//! Windows, through which the CPU reaches a peer's memory and a peer reaches ours.

use kernel::prelude::*;
use srio_support::io::Span;

/// The address windows of a port. Interrupts are off in every method.
///
/// Sizes and addresses may come from user space. What the hardware cannot map exactly must be
/// refused: rounding would expose the memory next to it.
pub trait Windows {
    /// Lets any peer reach `size` bytes at bus address `local` by RapidIO address `remote`.
    fn map_inbound(&self, local: u64, remote: u64, size: u32) -> Result;

    /// Shuts the window onto `local`, if there is one. The memory is freed on return.
    fn unmap_inbound(&self, local: u64);

    /// Shuts every inbound window, and refuses new ones from now on.
    ///
    /// The port is going, and clients will free their memory without being able to say so. Their
    /// outbound windows should stay: a process may still have one mapped.
    fn revoke_inbound(&self);

    /// Returns the addresses at which the CPU reaches `size` bytes at `remote` in device `id`.
    fn map_outbound(&self, id: u16, remote: u64, size: u32) -> Result<Span>;

    /// Shuts the window onto `remote` in device `id`, if there is one.
    fn unmap_outbound(&self, id: u16, remote: u64);
}
