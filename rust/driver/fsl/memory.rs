// SPDX-License-Identifier: GPL-2.0

//! A port's ways to other devices' memory, as far as its aperture has room for them.

use kernel::{
    device::{
        Bound,
        Device, //
    },
    prelude::*,
    sync::Arc, //
};
use srio_support::io::Span;

use super::{
    atmu::Atmu,
    direct::{
        self,
        Direct, //
    },
    dma,
    maintenance::Maintenance,
    regs,
    tree::PortNode, //
};
use crate::{
    events::AtomicRequest,
    link::Link,
    module_parameters,
    statistics::Statistics,
    transfer::Engine, //
};

pub(super) struct Memory {
    pub(super) atmu: Arc<Atmu>,
    direct: Option<Arc<Direct>>,
    channels: KVec<Arc<dma::Channel>>,
    statistics: Arc<Statistics>,
}

impl Memory {
    /// Uses the part of the aperture that `maintenance` leaves.
    #[allow(clippy::useless_conversion)]
    #[inline(never)]
    pub(super) fn new(
        regs: &regs::Controller,
        node: &PortNode,
        maintenance: &Maintenance,
        statistics: &Arc<Statistics>,
    ) -> Result<Self> {
        let dev = statistics.dev();
        let read = module_parameters::cpu_read_max.value();
        if usize::from(read.max(module_parameters::cpu_write_max.value())) > direct::TRANSFER_MAX {
            let most = direct::TRANSFER_MAX;
            dev_err!(
                dev,
                "cpu_read_max and cpu_write_max may be at most {most}\n"
            );
            return Err(EINVAL);
        }

        let end = |span: Span| u64::from(span.start).saturating_add(span.size.into());
        let atmu = Atmu::new(regs, node.index, end(maintenance.span)..end(node.aperture))?;
        let direct = Direct::new(&atmu, maintenance.regs.clone());
        let direct = if_room(dev, direct, "atomics and DMA")?;
        let mut channels = KVec::new();
        channels.extend_from_slice(&node.dma_channels, GFP_KERNEL)?;
        Ok(Self {
            atmu,
            direct,
            channels,
            statistics: statistics.clone(),
        })
    }

    pub(super) fn atomic(&self, request: AtomicRequest, link: &Link) -> Result<u32> {
        self.direct.as_ref().ok_or(ENOSPC)?.atomic(request, link)
    }

    pub(super) fn engines(&self, dev: &Device<Bound>) -> Result<KVec<KBox<dyn Engine>>> {
        let mut engines = KVec::<KBox<dyn Engine>>::new();
        let Some(direct) = &self.direct else {
            return Ok(engines);
        };
        for channel in &self.channels {
            let engine = dma::Engine::new(dev, channel, &self.atmu, direct, &self.statistics);
            if let Some(engine) = if_room(dev, engine, "a DMA channel")? {
                engines.push(KBox::new(engine, GFP_KERNEL)?, GFP_KERNEL)?;
            }
        }
        Ok(engines)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.atmu.shut_all();
    }
}

/// A small aperture costs the features that need a window, and not the port.
fn if_room<T>(dev: &Device, made: Result<T>, feature: &str) -> Result<Option<T>> {
    match made {
        Err(error) if error == ENOSPC => {
            dev_warn!(dev, "a port's ranges have no room for {feature}\n");
            Ok(None)
        }
        made => made.map(Some),
    }
}
