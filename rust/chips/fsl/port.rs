// SPDX-License-Identifier: GPL-2.0

//! One port: its configuration space, and the ids that it answers to.

use kernel::io::register::{
    Register,
    RegisterArray, //
};
use rapidio::window::Windows;
use srio_common::Turn;
use srio_hal::{
    prelude::*,
    Engine,
    Options,
    Stores,
    Window, //
};
use srio_link::Port as _;

use crate::{
    atmu::Target,
    memory::Memory,
    regs::{
        self,
        AACR,
        ADIDCSR, //
    },
    sentinel::Sentinel,
    tree::{
        PortNode,
        Tree, //
    }, //
};

pub(crate) struct Port {
    pub(crate) regs: regs::Controller,
    pub(crate) index: u8,
    pub(crate) clock_hz: u32,
    pub(crate) lane_rate: Option<u32>,
    pub(crate) has_sibling: bool,
    /// Maintenance and atomics go by DMA, and so stall no CPU.
    pub(crate) requests_by_dma: Atomic<bool>,
    pub(crate) sentinel: Arc<Sentinel>,
    pub(crate) memory: Memory,
    large_ids: bool,
    accept_all: bool,
    /// Otherwise, all that gets a response of type 13 takes this turn.
    io_turn: Arc<Turn>,
}

impl Port {
    #[inline(never)]
    pub(crate) fn new(
        tree: &Tree,
        node: &PortNode,
        options: Options,
        sentinel: &Arc<Sentinel>,
        io_turn: &Arc<Turn>,
        statistics: &Arc<Statistics>,
    ) -> Result<Arc<Self>> {
        let port = Self {
            memory: Memory::new(&tree.regs, node, options, sentinel, statistics)?,
            sentinel: sentinel.clone(),
            accept_all: options.accept_all,
            index: node.index,
            large_ids: tree.regs.read(regs::PEFCAR).ctls(),
            clock_hz: tree.clock_hz,
            lane_rate: node.lane_mbaud,
            has_sibling: tree.ports.len() > 1,
            requests_by_dma: Atomic::new(false),
            io_turn: io_turn.clone(),
            regs: tree.regs.clone(),
        };
        port.program();
        Ok(Arc::new(port, GFP_KERNEL)?)
    }

    /// Sets the registers that a reset clears, but for those of recovery.
    pub(crate) fn program(&self) {
        srio_hal::Port::audit(self, true, &mut Audit::default());
    }

    fn offset<R: RegisterArray>(&self) -> u32 {
        (R::OFFSET + R::STRIDE * usize::from(self.index)) as u32
    }
}

fn second_id(unassigned: bool) -> u32 {
    ADIDCSR::from_raw(ADIDCSR::IDS_MASK)
        .with_enable(unassigned)
        .into_raw()
}

impl srio_hal::Port for Port {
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

    fn accept_unassigned(&self, accept: bool) {
        self.write(self.offset::<ADIDCSR>(), second_id(accept));
    }

    fn audit(&self, accept_unassigned: bool, audit: &mut Audit) {
        let accept_all = AACR::zeroed().with_aa(self.accept_all).into_raw();
        audit.keep(self, self.offset::<AACR>(), AACR::AA_MASK, accept_all);
        let second = second_id(accept_unassigned);
        audit.keep(self, self.offset::<ADIDCSR>(), second_id(true), second);
        self.memory.atmu.audit(audit);
    }

    fn windows(&self) -> Option<&dyn Windows> {
        Some(&*self.memory.atmu)
    }

    fn open_window(
        &self,
        id: u16,
        address: u64,
        size: u32,
        stores: Stores,
    ) -> Result<KBox<dyn Window>> {
        let mut target = Target::memory(id, address);
        if let Stores::Streaming = stores {
            target.write_type = regs::SWRITE;
        }
        Ok(KBox::new(self.memory.atmu.lend(target, size)?, GFP_KERNEL)?)
    }

    fn engines(&self, dev: &Device<Bound>) -> Result<KVec<KBox<dyn Engine>>> {
        let shared = (!self.requests_by_dma.load(Relaxed)).then_some(&self.io_turn);
        self.memory.engines(dev, shared)
    }
}
