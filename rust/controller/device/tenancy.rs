// SPDX-License-Identifier: GPL-2.0

//! What files have of a port, which its removal takes back without waiting for them to be closed.

use kernel::{
    new_srcu,
    sync::Srcu, //
};
use srio_hal::prelude::*;
use srio_uapi::FILES_MAX;

use crate::port::Port;

/// A file's hold on hardware.
pub(super) trait Tenant: Send + Sync {
    /// Gives the hardware back, unless that has been done, and returns when it has. May sleep.
    fn vacate(&self);
}

#[pin_data]
pub(super) struct Tenancy {
    #[pin]
    port: Mutex<Option<Arc<Port>>>,
    /// The calls that are using the port.
    #[pin]
    calls: Srcu,
    #[pin]
    tenants: Mutex<KVec<Arc<dyn Tenant>>>,
}

/// Keeps a tenant on the list. Dropping it vacates.
pub(super) struct Lease {
    pub(super) tenancy: Arc<Tenancy>,
    tenant: Arc<dyn Tenant>,
}

impl Tenancy {
    pub(super) fn new(port: Arc<Port>) -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            port <- new_mutex!(Some(port)),
            calls <- new_srcu!(),
            tenants <- new_mutex!(KVec::new()),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Runs `call`, or fails with `ENODEV`. The removal waits for it, so it must end by a deadline
    /// and cannot touch a user's memory.
    pub(super) fn with_port<R>(&self, call: impl FnOnce(&Arc<Port>) -> Result<R>) -> Result<R> {
        let _call = self.calls.read_lock();
        let port = self.port.lock().clone().ok_or(ENODEV)?;
        call(&port)
    }

    /// Lists `tenant`, and then has `move_in` give it hardware. If that fails, it vacates.
    pub(super) fn admit(
        self: &Arc<Self>,
        tenant: Arc<dyn Tenant>,
        move_in: impl FnOnce(&Arc<Port>) -> Result,
    ) -> Result<Lease> {
        self.with_port(|port| {
            let mut tenants = self.tenants.lock();
            if tenants.len() >= FILES_MAX {
                return Err(EMFILE);
            }
            tenants.push(tenant.clone(), GFP_KERNEL)?;
            drop(tenants);

            let tenancy = self.clone();
            let lease = Lease { tenancy, tenant };
            move_in(port).map(|()| lease)
        })
    }

    /// Fails every later call, and has every tenant vacate. May sleep.
    pub(super) fn end(&self) {
        *self.port.lock() = None;
        self.calls.synchronize_expedited();
        let tenants = core::mem::take(&mut *self.tenants.lock());
        tenants.iter().for_each(|tenant| tenant.vacate());
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // In this order, a removal either waits for the tenant or finds it gone.
        self.tenant.vacate();
        let mut tenants = self.tenancy.tenants.lock();
        tenants.retain(|tenant| !Arc::ptr_eq(tenant, &self.tenant));
    }
}
