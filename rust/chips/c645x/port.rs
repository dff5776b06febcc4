// SPDX-License-Identifier: GPL-2.0

//! The port: its configuration space, and the ids that it answers to.

use kernel::io::register::Register;
use srio_common::Turn;
use srio_hal::prelude::*;

use crate::{
    engine::Engine,
    hardware::Hardware,
    lsu::{
        Lsu,
        TRANSFER_LSUS, //
    },
    regs::{
        self,
        SP_IP_MODE, //
    },
    scheduler::Scheduler, //
};

/// The registers that open configuration space to plain reads and writes from the fabric.
const LOCAL_CONFIGURATION_BASE: [u32; 2] = [0x58, 0x5c];

pub(crate) struct Port {
    pub(crate) hardware: Arc<Hardware>,
    scheduler: Arc<Scheduler>,
    /// One for each load/store unit.
    pub(crate) turns: [Arc<Turn>; TRANSFER_LSUS.end],
}

impl Port {
    pub(crate) fn new(hardware: &Arc<Hardware>, scheduler: &Arc<Scheduler>) -> Result<Arc<Self>> {
        let port = Self {
            hardware: hardware.clone(),
            scheduler: scheduler.clone(),
            turns: [Turn::new()?, Turn::new()?, Turn::new()?, Turn::new()?],
        };
        Ok(Arc::new(port, GFP_KERNEL)?)
    }

    /// Returns a load/store unit, which may be used only during its turn.
    pub(crate) fn lsu(&self, number: usize) -> Lsu {
        Lsu::new(self.hardware.clone(), self.scheduler.clone(), number)
    }
}

impl srio_hal::Port for Port {
    fn has_large_ids(&self) -> bool {
        self.hardware.board.large_ids
    }

    fn read_local(&self, offset: u32) -> Result<u32> {
        let value = self.hardware.read_config(offset)?;
        // A remote host names an agent with no sign, and discovery then reads that.
        if offset == regs::BASE_ID {
            self.hardware.adopt_ids(value);
        }
        Ok(value)
    }

    fn write_local(&self, offset: u32, value: u32) -> Result {
        if offset >= regs::IMPLEMENTATION || LOCAL_CONFIGURATION_BASE.contains(&offset) {
            return Err(EINVAL);
        }
        self.hardware.write_config(offset, value)
    }

    fn accept_unassigned(&self, accept: bool) {
        self.hardware.accept_unassigned(accept);
    }

    // The fabric reaches only configuration space.
    fn audit(&self, accept_unassigned: bool, audit: &mut Audit) {
        let hardware = &self.hardware;
        audit.check(
            (SP_IP_MODE::OFFSET - regs::CONFIGURATION) as u32,
            hardware.regs.read(SP_IP_MODE).into_raw(),
            SP_IP_MODE::TGT_ID_DIS_MASK | SP_IP_MODE::PW_EN_MASK,
            hardware.port_mode().into_raw(),
        );
        // This writes the mode too.
        let _ = self.read_local(regs::BASE_ID);
        hardware.accept_unassigned(accept_unassigned);
    }

    fn engines(&self, _: &Device<Bound>) -> Result<KVec<KBox<dyn srio_hal::Engine>>> {
        let mut engines = KVec::<KBox<dyn srio_hal::Engine>>::new();
        for (number, turn) in self.turns.iter().enumerate().skip(TRANSFER_LSUS.start) {
            let engine = Engine::new(self.lsu(number), turn.clone())?;
            engines.push(KBox::new(engine, GFP_KERNEL)?, GFP_KERNEL)?;
        }
        Ok(engines)
    }
}
