// SPDX-License-Identifier: GPL-2.0

//! Adding and removing a switch without a scan.
//!
//! `RIO_DEV_ADD` gives a switch neither a route table nor a lock, and `rio_del_device` frees the
//! table while sysfs still shows it.

mod description;

use core::{
    mem::offset_of,
    ptr, //
};

use kernel::error::to_result;
use srio_support::prelude::*;

use crate::{
    bindings::{
        self,
        rio_dev,
        rio_switch, //
    },
    lock::lock_ports,
    mport::Mport,
    network,
    owned::{
        allocate,
        Owned, //
    },
    rdev::{
        self,
        Found,
        Rdev, //
    }, //
};
use description::Description;

/// A device's name is also an entry in its network's folder and its driver's, which have these.
const TAKEN_NAMES: [&[u8]; 7] = [
    b".", b"..", b"bind", b"module", b"power", b"uevent", b"unbind",
];

impl Mport {
    /// Tells the core of the switch that lies `hops` along the route to `id`. May sleep.
    ///
    /// Clients get its port-writes, but the core never services it. Fails with `EINVAL` if `name`
    /// cannot be a file's, `EEXIST` if a device has it, `ENXIO` if what answers is no switch, and
    /// `EBUSY` during a scan.
    pub fn add_switch(&self, id: u16, hops: u8, name: &CStr) -> Result {
        let bytes = name.to_bytes();
        let is_unfit = |byte: &u8| *byte == b'/' || byte.is_ascii_control();
        if bytes.is_empty() || bytes.iter().any(is_unfit) || TAKEN_NAMES.contains(&bytes) {
            return Err(EINVAL);
        }
        let mut owned = self.owned.lock();
        let owned = (*owned).as_mut().ok_or(ENODEV)?;
        // Before the next lock, which a silent switch would keep from port-writes.
        let description = Description::read(|offset| {
            let (raw, mut value) = (self.as_raw(), 0);
            // SAFETY: The port is registered while it has `owned`.
            to_result(unsafe {
                bindings::rio_mport_read_config_32(raw, id, hops, offset, &mut value)
            })?;
            Ok(value)
        })?;

        let _ports = lock_ports();
        self.refuse_during_scan()?;
        if Found::by_name(name).is_some() {
            return Err(EEXIST);
        }
        // SAFETY: The port is registered while it has `owned`, and the lock is held.
        unsafe {
            let result = self.register_switch(owned, &description, (id, hops), name);
            if result.is_err() {
                network::free_if_empty(self);
                owned.reap();
            }
            result
        }
    }

    /// # Safety
    ///
    /// The port must be registered, and the caller must hold the lock over all ports.
    unsafe fn register_switch(
        &self,
        owned: &mut Owned,
        description: &Description,
        place: (u16, u8),
        name: &CStr,
    ) -> Result {
        let ids = 1 << if self.config.large_ids { 16 } else { 8 };
        let no_route = bindings::RIO_INVALID_ROUTE as u8;
        let mut routes = KVec::from_elem(no_route, ids, GFP_KERNEL | __GFP_NOWARN)?;
        // SAFETY: By the caller's guarantee.
        let net = unsafe { network::get_or_make(self, owned) }?;
        owned.reserve()?;
        let neighbours = usize::from(description.ports()) * size_of::<*mut rio_dev>();
        let raw: *mut rio_dev =
            allocate(size_of::<rio_dev>() + size_of::<rio_switch>() + neighbours)?;

        // SAFETY: The memory is zeroed, has room for a switch with these ports, and is unknown to
        // others until the last call, which fails only if the device's registration does.
        unsafe {
            description.fill(&mut *raw);
            ((*raw).destid, (*raw).hopcount) = place;
            // The core cuts a report's tag to 17 bits, so none matches. The rest is random, since
            // `RIO_DEV_DEL` by tag drops a reference that it does not hold.
            (*raw).comp_tag = bindings::get_random_u32() | 1 << 31;
            (*raw).net = net;
            (*raw).dev.parent = &raw mut (*net).dev;
            (*raw).dma_mask = u32::MAX.into();
            (*raw).dev.dma_mask = &raw mut (*raw).dma_mask;
            (*raw).dev.coherent_dma_mask = u32::MAX.into();
            let switch = (&raw mut (*raw).rswitch).cast::<rio_switch>();
            (*switch).route_table = routes.as_mut_ptr();
            bindings::srio_switch_init_lock(switch);
            bindings::rio_attach_device(raw);

            let (dev, add) = (&raw mut (*raw).dev, || bindings::rio_add_device(raw));
            owned.register::<{ offset_of!(rio_dev, dev) }>(dev, name, add)?;
        }
        // The core frees the table as it deletes the device.
        core::mem::forget(routes);
        Ok(())
    }

    /// Takes a switch of this port from the core, however it was added. May sleep.
    ///
    /// Fails with `ENODEV` if there is none of that name, and with `EBUSY` during a scan.
    pub fn remove_switch(&self, name: &CStr) -> Result {
        let mut owned = self.owned.lock();
        let owned = (*owned).as_mut().ok_or(ENODEV)?;
        let _ports = lock_ports();
        self.refuse_during_scan()?;
        let found = Found::by_name(name).filter(|it| self.has_switch(it.get()));
        let found = found.ok_or(ENODEV)?;
        let switch = found.get();

        withdraw_routes(switch);
        rdev::for_each(|other| unlink(other, switch));
        // SAFETY: The switch is on the bus, and the port is registered while it has `owned`. The
        // lock keeps out a second removal, and the handler that follows links to a route table.
        unsafe {
            let state = bindings::rio_device_state_RIO_DEVICE_SHUTDOWN;
            bindings::rio_del_device(switch.as_raw(), state);
            network::free_if_empty(self);
        }
        drop(found);
        owned.reap();
        Ok(())
    }

    /// Readies the switches for the port's removal, which frees their route tables.
    pub(crate) fn withdraw_all_routes(&self) {
        rdev::for_each(|rdev| {
            if self.has_switch(rdev) {
                withdraw_routes(rdev);
            }
        });
    }

    fn has_switch(&self, rdev: Rdev<'_>) -> bool {
        rdev.network() == self.network() && rdev.switch().is_some()
    }

    fn refuse_during_scan(&self) -> Result {
        // SAFETY: The mport is initialised, and the core has no way to unregister an enumerator.
        match unsafe { bindings::srio_scan_is_running(self.as_raw()) } {
            true => Err(EBUSY),
            false => Ok(()),
        }
    }
}

/// Removes the switch's `routes` file, and waits for its readers.
fn withdraw_routes(switch: Rdev<'_>) {
    let mut file = bindings::device_attribute::default();
    file.attr.name = c"routes".as_char_ptr();
    // SAFETY: The device is alive, and a file is removed by its name alone. The core does not mind
    // finding it gone.
    unsafe { bindings::device_remove_file(&raw mut (*switch.as_raw()).dev, &file) };
}

/// Clears the links from `rdev` to `gone`.
///
/// A reader of `lprev` or `lnext` may have one in hand. But only a scan makes links, and it keeps a
/// reference to each of its devices for good.
fn unlink(rdev: Rdev<'_>, gone: Rdev<'_>) {
    // SAFETY: The device is alive, and a switch has a link for each port. C expects any to be null.
    unsafe {
        let clear = |link: *mut *mut rio_dev| {
            if link.read_volatile() == gone.as_raw() {
                link.write_volatile(ptr::null_mut());
            }
        };
        clear(&raw mut (*rdev.as_raw()).prev);
        if let Some((switch, ports)) = rdev.switch() {
            let links = (&raw mut (*switch).nextdev).cast::<*mut rio_dev>();
            (0..ports).for_each(|port| clear(links.add(port.into())));
        }
    }
}
