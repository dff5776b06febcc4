// SPDX-License-Identifier: GPL-2.0

//! The port: its configuration space, and the requests that it makes.

use kernel::{
    device::{
        Bound,
        Device, //
    },
    new_spinlock_irq,
    prelude::*,
    sync::{
        Arc,
        SpinLockIrq, //
    },
    time::{
        Delta,
        Instant,
        Monotonic, //
    }, //
};
use rapidio::Remote;

use super::{
    atomic,
    engine::Engine,
    hardware::Hardware,
    lsu::{
        Kind,
        Lsu,
        Request, //
    },
    regs,
    scheduler::Scheduler, //
};
use crate::{
    events::AtomicRequest,
    hal,
    link::Link,
    transfer, //
};

/// How long a maintenance request is offered to a link that has no credit. Interrupts may be off.
const CREDIT_PATIENCE: Delta = Delta::from_micros(500);

/// The load/store unit that makes maintenance requests, and so uses only a word of its page.
pub(super) const MAINTENANCE_LSU: usize = 0;
const SIGNAL_LSU: usize = 1;
const TRANSFER_LSUS: [usize; 2] = [2, 3];

/// The registers that open configuration space to plain reads and writes from the fabric.
const LOCAL_CONFIGURATION_BASE: [u32; 2] = [0x58, 0x5c];

#[pin_data]
pub(super) struct Port {
    pub(super) hardware: Arc<Hardware>,
    scheduler: Arc<Scheduler>,
    #[pin]
    maintenance: SpinLockIrq<Lsu>,
    /// For doorbells and atomics.
    #[pin]
    signals: SpinLockIrq<Lsu>,
}

impl Port {
    pub(super) fn new(hardware: &Arc<Hardware>, scheduler: &Arc<Scheduler>) -> Result<Arc<Self>> {
        let lsu = |number| Lsu::new(hardware.clone(), scheduler.clone(), number);
        let init = pin_init!(Self {
            hardware: hardware.clone(),
            scheduler: scheduler.clone(),
            maintenance <- new_spinlock_irq!(lsu(MAINTENANCE_LSU)),
            signals <- new_spinlock_irq!(lsu(SIGNAL_LSU)),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Writes `value` to another device's register, or reads that. At most one packet leaves.
    pub(super) fn maintain(&self, at: Remote, value: Option<u32>) -> Result<u32> {
        let kind = if value.is_some() {
            Kind::MaintenanceWrite
        } else {
            Kind::MaintenanceRead
        };
        let request = Request {
            hops: at.hops,
            ..Request::new(kind, at.id, at.offset.into(), 4)
        };
        let mut word = value.unwrap_or(0).to_be_bytes();

        let mut lsu = self.maintenance.lock();
        let started = Instant::<Monotonic>::now();
        let mut result = lsu.perform(&request, &word);
        while result == Err(EAGAIN) && started.elapsed() < CREDIT_PATIENCE {
            result = lsu.perform(&request, &word);
        }
        result?;
        lsu.unload(&mut word)?;
        Ok(u32::from_be_bytes(word))
    }
}

impl hal::Port for Port {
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

    fn read_remote(&self, at: Remote, _: &Link) -> Result<u32> {
        self.maintain(at, None)
    }

    fn write_remote(&self, at: Remote, value: u32, _: &Link) -> Result {
        self.maintain(at, Some(value)).map(drop)
    }

    fn send_doorbell(&self, destination: u16, info: u16, _: &Link) -> Result {
        let request = Request {
            info,
            ..Request::new(Kind::Doorbell, destination, 0, 0)
        };
        match self.signals.lock().perform(&request, &[]) {
            Err(error) if error == EBUSY => Err(EAGAIN),
            result => result,
        }
    }

    fn engines(&self, _: &Device<Bound>) -> Result<KVec<KBox<dyn transfer::Engine>>> {
        let mut engines = KVec::<KBox<dyn transfer::Engine>>::new();
        for number in TRANSFER_LSUS {
            let lsu = Lsu::new(self.hardware.clone(), self.scheduler.clone(), number);
            engines.push(KBox::new(Engine::new(lsu)?, GFP_KERNEL)?, GFP_KERNEL)?;
        }
        Ok(engines)
    }

    fn atomic(&self, request: AtomicRequest, _: &Link) -> Result<u32> {
        atomic::perform(&self.signals, request)
    }
}
