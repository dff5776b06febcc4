// SPDX-License-Identifier: GPL-2.0

//! A dmaengine provider on a master port.
//!
//! Clients queue transfers on virtual [`Channels`]. The driver takes each as a [`Part`], and cuts
//! that into smaller ones as its hardware needs. Once no part is left of a transfer, or of an
//! earlier one on its channel, the client gets its one callback. That reports success only if every
//! part was marked done.
//!
//! Some channels are not offered to clients. They carry what the driver starts for its own programs.
//!
//! C header: `include/linux/dmaengine.h`

#![cfg_attr(not(CONFIG_RAPIDIO_DMA_ENGINE), expect(dead_code))]

mod channels;
mod descriptor;
mod part;
mod program;
#[cfg_attr(not(CONFIG_RAPIDIO_DMA_ENGINE), path = "dma/no_provider.rs")]
mod provider;
mod waiter;

pub use channels::{
    Channels,
    CHANNELS, //
};
pub(crate) use descriptor::TRANSFER_MAX;
pub use descriptor::{
    Method,
    Segment, //
};
pub use part::{
    Limits,
    Part, //
};
pub use program::Pending;
pub use provider::Provider;

/// Whether the kernel lets a port offer DMA.
pub const CONFIGURED: bool = cfg!(CONFIG_RAPIDIO_DMA_ENGINE);
