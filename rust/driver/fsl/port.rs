// SPDX-License-Identifier: GPL-2.0

//! One port: its configuration space, and the requests that it makes.

use kernel::{
    device::{
        Bound,
        Device, //
    },
    io::{
        register::{
            Array,
            Register, //
        },
        Io, //
    },
    prelude::*,
    sync::Arc, //
};
use rapidio::{
    window::Windows,
    Remote, //
};

use super::{
    doorbell::DoorbellSender,
    maintenance::Maintenance,
    memory::Memory,
    regs,
    tree::PortNode, //
};
use crate::{
    events::AtomicRequest,
    hal,
    link::Link,
    statistics::Statistics,
    transfer::Engine, //
};

#[pin_data]
pub(super) struct Port {
    pub(super) regs: regs::Controller,
    pub(super) index: u8,
    pub(super) large_ids: bool,
    pub(super) clock_hz: u32,
    pub(super) lane_rate: Option<u32>,
    #[pin]
    pub(super) maintenance: Maintenance,
    memory: Memory,
    doorbells: Arc<DoorbellSender>,
}

impl Port {
    pub(super) fn new(
        regs: &regs::Controller,
        node: &PortNode,
        clock_hz: u32,
        doorbells: Arc<DoorbellSender>,
        statistics: &Arc<Statistics>,
    ) -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            maintenance <- Maintenance::new(statistics.dev(), regs, node),
            memory: Memory::new(regs, node, &maintenance, statistics)?,
            index: node.index,
            large_ids: regs.read(regs::PEFCAR).ctls(),
            clock_hz,
            lane_rate: node.lane_mbaud,
            doorbells,
            regs: regs.clone(),
        });
        let port = Arc::pin_init(init, GFP_KERNEL)?;
        port.program();
        Ok(port)
    }

    /// Sets the registers that a reset clears.
    pub(super) fn program(&self) {
        self.memory.atmu.program();
        // Both ports share one id register, and an agent has no id until it is enumerated.
        if let Some(accept_all) = regs::AACR::try_at(self.index.into()) {
            self.regs
                .write(accept_all, regs::AACR::zeroed().with_aa(true));
        }
        self.maintenance.program();
    }
}

impl hal::Port for Port {
    fn has_large_ids(&self) -> bool {
        self.large_ids
    }

    fn read_local(&self, offset: u32) -> Result<u32> {
        self.regs.try_read32(offset as usize)
    }

    fn write_local(&self, offset: u32, value: u32) -> Result {
        // Either would let the caller point the controller, or a peer, at any memory.
        if offset >= regs::IMPLEMENTATION || offset == regs::LCSBA1CSR::OFFSET as u32 {
            return Err(EINVAL);
        }
        self.regs.try_write32(value, offset as usize)
    }

    fn read_remote(&self, at: Remote, link: &Link) -> Result<u32> {
        self.maintenance.read(at, link)
    }

    fn write_remote(&self, at: Remote, value: u32, link: &Link) -> Result {
        self.maintenance.write(at, value, link)
    }

    fn send_doorbell(&self, destination: u16, info: u16, link: &Link) -> Result {
        self.doorbells.send(self.index, destination, info, link)
    }

    fn windows(&self) -> Option<&dyn Windows> {
        Some(&*self.memory.atmu)
    }

    fn engines(&self, dev: &Device<Bound>) -> Result<KVec<KBox<dyn Engine>>> {
        self.memory.engines(dev)
    }

    fn atomic(&self, request: AtomicRequest, link: &Link) -> Result<u32> {
        self.memory.atomic(request, link)
    }
}
