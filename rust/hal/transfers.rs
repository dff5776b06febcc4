// SPDX-License-Identifier: GPL-2.0

//! The engines that move data to and from other devices' memory.

use rapidio::dma::{
    Limits,
    Part, //
};
use srio_common::Turn;
use srio_support::prelude::*;

/// The most parts that an engine is given at once.
pub const QUEUE_DEPTH: usize = 8;

/// Hardware that moves parts of transfers, in the order in which they were started.
///
/// Calls are serialised, and come in process context. Dropping it may sleep.
pub trait Engine: Send {
    /// Returns the turn that must be held while the engine has any part.
    fn turn(&self) -> Arc<Turn>;

    /// Returns how large a part may be that begins at this RapidIO address.
    fn limits(&self, address: u64) -> Limits;

    /// Queues `part`, or returns false if it has to wait until an earlier one has ended.
    fn start(&mut self, part: &Part) -> Result<bool>;

    /// Looks at the oldest part, and forgets it if it has succeeded.
    ///
    /// After a failure the engine is stopped and the later parts are started again, so they should
    /// not have begun.
    fn poll(&mut self, oldest: &Part) -> Progress;

    /// Gives up every part. It is called until it returns true, for hardware that is idle.
    fn stop(&mut self) -> bool;

    /// Returns whether the hardware itself reads and writes a part's memory.
    fn is_bus_master(&self) -> bool;
}

/// A place in a part. It must change with every few packets, or a slow card looks like a stall.
pub type Position = [u32; 2];

/// How far an engine has got with a part.
pub enum Progress {
    /// An interrupt will come.
    Running(Position),
    /// No interrupt will come.
    PollAfter(Delta),
    /// The part has this result.
    Ended(Result),
}
