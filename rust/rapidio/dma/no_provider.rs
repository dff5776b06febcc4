// SPDX-License-Identifier: GPL-2.0

//! What stands for the provider without `CONFIG_RAPIDIO_DMA_ENGINE`.

use srio_support::prelude::*;

use super::channels::Channels;
use crate::mport::Mport;

/// Cannot be made: the mport has no `dma_device`.
pub struct Provider<'bound>(&'bound Arc<Channels>);

impl<'bound> Provider<'bound> {
    /// Fails with `EOPNOTSUPP`.
    pub fn new(_: &'bound Device<Bound>, _: Arc<Mport>, _: u64, _: impl Fn()) -> Result<Self> {
        Err(EOPNOTSUPP)
    }

    /// Returns the channels.
    pub fn channels(&self) -> &Arc<Channels> {
        self.0
    }
}
