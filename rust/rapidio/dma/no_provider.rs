// SPDX-License-Identifier: GPL-2.0

//! What stands for the provider without `CONFIG_RAPIDIO_DMA_ENGINE`.

use kernel::{
    prelude::*,
    sync::Arc, //
};

use super::Channels;
use crate::Mport;

/// Cannot exist: the mport has no `dma_device`.
pub enum Provider {}

impl Provider {
    /// Fails with `EOPNOTSUPP`.
    pub fn new(_: Arc<Mport>, _: Arc<Channels>) -> Result<Self> {
        Err(EOPNOTSUPP)
    }
}
