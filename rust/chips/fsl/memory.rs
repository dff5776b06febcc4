// SPDX-License-Identifier: GPL-2.0

//! A port's ways to other devices' memory, as far as its aperture has room for them.

use kernel::sizes::{
    SZ_16M,
    SZ_4M, //
};
use srio_common::Turn;
use srio_hal::{
    prelude::*,
    Engine,
    Options, //
};
use srio_support::fault::Aperture;

use crate::{
    atmu::Atmu,
    direct::{
        self,
        Direct, //
    },
    dma,
    firmware::Firmware,
    sentinel::Sentinel,
    tree::{
        PortNode,
        Tree, //
    },
    window::Window, //
};

pub(crate) struct Memory {
    pub(crate) atmu: Arc<Atmu>,
    /// For maintenance and atomics.
    pub(crate) requests: Arc<Window>,
    direct: Option<Direct>,
    channels: KVec<Arc<dma::Channel>>,
    statistics: Arc<Statistics>,
}

impl Memory {
    #[allow(clippy::useless_conversion)]
    #[inline(never)]
    pub(crate) fn new(
        tree: &Tree,
        node: &PortNode,
        firmware: &Firmware,
        options: Options,
        sentinel: &Arc<Sentinel>,
        statistics: &Arc<Statistics>,
    ) -> Result<Self> {
        let dev = statistics.dev();
        if usize::from(options.cpu_read_max.max(options.cpu_write_max)) > direct::TRANSFER_MAX {
            let most = direct::TRANSFER_MAX;
            dev_err!(
                dev,
                "cpu_read_max and cpu_write_max may be at most {most}\n"
            );
            return Err(EINVAL);
        }

        let (start, room) = (node.aperture.start(), node.aperture.size());
        // 16 MiB covers all of a device's registers. Boards need only provide 4.
        let fits = |&size: &u32| room >= size.into() && start as u32 & (size - 1) == 0;
        let Some(size) = [SZ_16M as u32, SZ_4M as u32].into_iter().find(fits) else {
            dev_err!(
                dev,
                "a port's ranges must cover 4 MiB, and be aligned to that\n"
            );
            return Err(EINVAL);
        };
        let aperture = Aperture::new(node.aperture).inspect_err(|error| {
            dev_err!(dev, "cannot hook this CPU's machine checks: {error:?}\n");
        })?;
        let aperture = Arc::new(aperture, GFP_KERNEL)?;

        let atmu = Atmu::new(
            &tree.regs,
            node.index,
            !options.fabric_register_access,
            firmware.register_window.clone(),
            firmware.service(node.index).windows,
            node.aperture,
        )?;
        let requests = Window::new(dev, &atmu, &aperture, sentinel, size as usize)?;
        let direct = Window::new(dev, &atmu, &aperture, sentinel, direct::WINDOW_SIZE);
        let direct = if_room(dev, direct, "DMA")?.map(|window| Direct {
            window,
            sentinel: sentinel.clone(),
            options,
        });
        let mut channels = KVec::new();
        channels.extend_from_slice(&node.dma_channels, GFP_KERNEL)?;
        Ok(Self {
            atmu,
            requests,
            direct,
            channels,
            statistics: statistics.clone(),
        })
    }

    /// With a `shared` turn only one engine could run at a time, so there is only one.
    pub(crate) fn engines(
        &self,
        dev: &Device<Bound>,
        shared: Option<&Arc<Turn>>,
        habits: dma::Habits,
    ) -> Result<KVec<KBox<dyn Engine>>> {
        let mut engines = KVec::<KBox<dyn Engine>>::new();
        let Some(direct) = &self.direct else {
            return Ok(engines);
        };
        let may_stage = direct.options.dma_staging
            && shared.is_none()
            && habits.failures == dma::Failures::Halt;
        for channel in self.channels.iter().take(shared.map_or(usize::MAX, |_| 1)) {
            let turn = shared.unwrap_or(&channel.turn);
            let engine = dma::Engine::new(
                dev,
                channel,
                &self.atmu,
                turn,
                direct,
                habits,
                &self.statistics,
            );
            if let Some(mut engine) = if_room(dev, engine, "a DMA channel")? {
                // A transfer that is alone goes to the first.
                if engines.is_empty() && may_stage {
                    let stage = self.channels.get(1).map(|it| dma::Stage::new(dev, it));
                    engine.set_stage(stage.and_then(Result::ok));
                }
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
