// SPDX-License-Identifier: GPL-2.0

//! Adding a port to the core, and taking it away from under its users.

use core::marker::PhantomData;

use kernel::{
    container_of,
    devres,
    error::to_result,
    sync::atomic::Full,
    time::delay::fsleep, //
};
use srio_support::{
    prelude::*,
    sysfs::Directory, //
};

use crate::{
    bindings,
    lock::lock_ports,
    mport::Mport,
    ops::Operations,
    owned::Owned,
    trampolines, //
};

/// A port that the core knows.
///
/// Dropping it removes the port, and then waits until every `/dev/rio_mportN` file is closed: those
/// files call the operations without holding a reference to the port or the module.
///
/// # Invariants
///
/// The port is registered, its gate is closed or open to `driver`, and this owns a reference to its
/// device. `directory` is that device's.
pub struct Registration<'bound, T: Operations> {
    mport: Arc<Mport>,
    driver: Arc<T>,
    directory: Arc<Directory>,
    _parent: PhantomData<&'bound Device<Bound>>,
}

/// The operations are told that the parent is bound, so they must end even if a [`Registration`]
/// is leaked.
struct CloseAtUnbind(Arc<Mport>);

impl Drop for CloseAtUnbind {
    fn drop(&mut self) {
        self.0.gate.close();
    }
}

impl<'bound, T: Operations> Registration<'bound, T> {
    /// Registers `mport`, a child of `parent`. Clients may call `driver` before this returns.
    pub fn new(parent: &'bound Device<Bound>, mport: Arc<Mport>, driver: Arc<T>) -> Result<Self> {
        if !core::ptr::eq::<Device>(&**parent, &*mport.parent)
            || mport.was_registered.xchg(true, Full)
        {
            return Err(EINVAL);
        }
        devres::register(parent, CloseAtUnbind(mport.clone()), GFP_KERNEL)?;

        let (raw, directory) = (mport.as_raw(), Directory::new()?);
        // SAFETY: The core does not know the port yet. `driver` is held until the gate is closed
        // and the device released, and the table is for the type that the gate is opened with.
        let status = unsafe {
            mport.ops.get().write(trampolines::table::<T>());
            (*raw).dev.release = Some(release);
            mport.gate.open::<T>(&driver);
            bindings::rio_register_mport(raw)
        };
        if let Err(error) = to_result(status) {
            // The core has dropped the device's only reference.
            mport.gate.close();
            mport.released.wait_for_completion();
            return Err(error);
        }

        // SAFETY: The device is registered until `drop` has closed the directory.
        unsafe { directory.open(Device::from_raw(bindings::get_device(&raw mut (*raw).dev))) };
        *mport.owned.lock() = Some(Owned::default());
        Ok(Self {
            mport,
            driver,
            directory,
            _parent: PhantomData,
        })
    }

    /// Returns the directory `rapidioN` in sysfs. It is closed before the port is removed.
    pub fn directory(&self) -> &Arc<Directory> {
        &self.directory
    }

    /// Takes from clients their inbound windows and their mailboxes, and fails every later
    /// operation. The port stays registered, and nobody is waited for who is not in a call.
    pub fn close(&self) {
        if let Some(windows) = self.driver.windows() {
            windows.revoke_inbound();
        }
        self.mport.gate.close();
        trampolines::close_abandoned_mailboxes(&self.mport, &*self.driver);
    }

    /// Waits until only the caller's reference to `dev` is left.
    ///
    /// This has no deadline, since going on would let those users run code that has been unloaded.
    /// It stands in for a kernel patch that would have `rio_mport_cdev` hold the port and the
    /// module that owns its operations, or fail its files' calls once the port has gone.
    ///
    /// # Safety
    ///
    /// The caller must hold a reference to `dev`.
    unsafe fn outwait_users(&self, dev: *mut bindings::device, path: &str) {
        const POLL: Delta = Delta::from_millis(20);
        const POLLS_BETWEEN_MESSAGES: u32 = 1500;

        let mut polls = 0;
        // SAFETY: The caller's reference keeps `dev` alive.
        while let users @ 1.. = unsafe { bindings::srio_device_references(dev) }.saturating_sub(1) {
            if polls == 1 {
                let (parent, id) = (&self.mport.parent, self.mport.id());
                dev_info!(
                    parent,
                    "waiting for {users} user(s) of {path}{id} to close it\n"
                );
            }
            polls = (polls + 1) % POLLS_BETWEEN_MESSAGES;
            fsleep(POLL);
        }
    }
}

impl<T: Operations> Drop for Registration<'_, T> {
    fn drop(&mut self) {
        self.directory.close();
        let owned = self.mport.owned.lock().take();
        let (raw, ports) = (self.mport.as_raw(), lock_ports());
        self.mport.withdraw_all_routes();
        // SAFETY: The port is registered, and the match takes no data.
        let (dev, character_device) = unsafe {
            let dev = &raw mut (*raw).dev;
            let child = bindings::device_find_child(dev, core::ptr::null(), Some(has_node));
            // Clients close what they hold from within this call.
            bindings::rio_unregister_mport(raw);
            (dev, child)
        };
        drop(ports);
        self.close();

        // SAFETY: The search above and the invariant each give one reference, dropped here.
        unsafe {
            if !character_device.is_null() {
                self.outwait_users(character_device, "/dev/rio_mport");
                bindings::put_device(character_device);
            }
            self.outwait_users(dev, "rapidio");
            bindings::put_device(dev);
        }
        self.mport.released.wait_for_completion();
        drop(owned);
    }
}

/// # Safety
///
/// `dev` must be a live device.
unsafe extern "C" fn has_node(dev: *mut bindings::device, _: *const c_void) -> c_int {
    // SAFETY: By the caller's guarantee.
    (unsafe { (*dev).devt } != 0).into()
}

/// # Safety
///
/// `dev` must be the device of an [`Mport`] that was given to the core.
unsafe extern "C" fn release(dev: *mut bindings::device) {
    // SAFETY: Whoever registered the port keeps it alive until this completion.
    let mport = unsafe { Mport::from_raw(container_of!(dev, bindings::rio_mport, dev)) };
    mport.released.complete_all();
}
