// SPDX-License-Identifier: GPL-2.0

//! The core's `struct rio_dev`: another device of the fabric.

use core::{
    marker::PhantomData,
    ptr, //
};

use kernel::{
    container_of,
    prelude::*, //
};

use crate::bindings::{
    self,
    rio_dev,
    rio_switch, //
};

/// A device that the core has been given. C writes to it, so no reference to a field is formed.
///
/// # Invariants
///
/// The pointer is valid during `'a`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Rdev<'a>(*mut rio_dev, PhantomData<&'a rio_dev>);

impl Rdev<'_> {
    pub(crate) fn as_raw(self) -> *mut rio_dev {
        self.0
    }

    pub(crate) fn tag(self) -> u32 {
        // SAFETY: By the invariant.
        unsafe { (*self.0).comp_tag }
    }

    pub(crate) fn network(self) -> *mut bindings::rio_net {
        // SAFETY: By the invariant.
        unsafe { (*self.0).net }
    }

    /// Returns the switch through which a scan found this device.
    pub(crate) fn previous(self) -> Option<Self> {
        // SAFETY: By the invariant.
        let raw = unsafe { (&raw const (*self.0).prev).read_volatile() };
        // INVARIANT: Only a scan sets this, and it keeps a reference to each of its devices.
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    /// For a switch, returns the part that only a switch has, and its number of ports.
    pub(crate) fn switch(self) -> Option<(*mut rio_switch, u8)> {
        let raw = self.0;
        // SAFETY: By the invariant. These fields are constant.
        unsafe {
            ((*raw).pef & bindings::RIO_PEF_SWITCH != 0)
                .then(|| ((&raw mut (*raw).rswitch).cast(), ports((*raw).swpinfo)))
        }
    }
}

/// Returns the number of ports in a Switch Port Information CAR.
pub(crate) fn ports(information: u32) -> u8 {
    (information >> 8) as u8
}

/// A reference to a device, which may have been deleted since.
pub(crate) struct Found(*mut bindings::device);

impl Found {
    pub(crate) fn get(&self) -> Rdev<'_> {
        // SAFETY: Every device on the bus is embedded in a `rio_dev`, which the reference keeps.
        Rdev(unsafe { container_of!(self.0, rio_dev, dev) }, PhantomData)
    }

    pub(crate) fn by_name(name: &CStr) -> Option<Self> {
        // SAFETY: The match takes a C string.
        unsafe { Self::search(name.as_char_ptr().cast(), bindings::device_match_name) }
    }

    /// Returns the first device that `test` accepts.
    pub(crate) fn by<F: Fn(Rdev<'_>) -> bool>(test: F) -> Option<Self> {
        /// # Safety
        ///
        /// `dev` must be a live device on the RapidIO bus, and `test` must point to an `F`.
        unsafe extern "C" fn call<F: Fn(Rdev<'_>) -> bool>(
            dev: *mut bindings::device,
            test: *const c_void,
        ) -> c_int {
            // SAFETY: By the caller's guarantee.
            unsafe { (*test.cast::<F>())(Rdev(container_of!(dev, rio_dev, dev), PhantomData)) }
                .into()
        }
        // SAFETY: The match takes an `F`.
        unsafe { Self::search((&raw const test).cast(), call::<F>) }
    }

    /// # Safety
    ///
    /// `matches` must accept `data` with any device on the bus.
    unsafe fn search(
        data: *const c_void,
        matches: unsafe extern "C" fn(*mut bindings::device, *const c_void) -> c_int,
    ) -> Option<Self> {
        let bus = &raw const bindings::rio_bus_type;
        // SAFETY: The bus is registered while the core is loaded; the caller vouches for the rest.
        let dev = unsafe { bindings::bus_find_device(bus, ptr::null_mut(), data, Some(matches)) };
        (!dev.is_null()).then(|| Self(dev))
    }
}

impl Drop for Found {
    fn drop(&mut self) {
        // SAFETY: The search gave this reference.
        unsafe { bindings::put_device(self.0) };
    }
}

/// Calls `visit`, which may sleep, for each device of every port.
pub(crate) fn for_each(visit: impl Fn(Rdev<'_>)) {
    Found::by(|rdev| {
        visit(rdev);
        false
    });
}
