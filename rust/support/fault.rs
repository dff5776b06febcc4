// SPDX-License-Identifier: GPL-2.0

//! Loads that the bus may fail. The machine-check hook is in `rust/helpers/mcheck.c`.

use kernel::{
    error::to_result,
    prelude::*,
    types::Opaque, //
};

use crate::{
    bindings,
    io::{
        BigEndian,
        Span, //
    }, //
};

/// A span in which a failed load is survived: [`Aperture::load`] returns an error, and a process
/// that has mapped part of it gets `SIGBUS`.
///
/// # Invariants
///
/// The structure is on the hook's list.
pub struct Aperture(Pin<KBox<Opaque<bindings::srio_aperture>>>);

// SAFETY: The C side guards the list with a mutex, from whichever thread it is called.
unsafe impl Send for Aperture {}
// SAFETY: Nothing reaches the structure through a shared reference.
unsafe impl Sync for Aperture {}

impl Aperture {
    /// Fails with `EOPNOTSUPP` on a CPU whose machine checks the hook does not know.
    pub fn new(span: Span) -> Result<Self> {
        let aperture = bindings::srio_aperture {
            node: bindings::list_head::default(),
            start: span.start(),
            size: span.size(),
        };
        let aperture = KBox::pin(Opaque::new(aperture), GFP_KERNEL)?;
        // SAFETY: The structure is pinned, and `drop` takes it off the list.
        to_result(unsafe { bindings::srio_aperture_add(aperture.get()) })?;
        Ok(Self(aperture))
    }

    /// Loads 1, 2 or 4 bytes from `window`, or fails with `EIO` if the bus does.
    #[inline]
    pub fn load(&self, window: &BigEndian, offset: usize, bytes: usize) -> Result<u32> {
        let (address, mut value) = (window.0.address(offset, bytes)? as *const c_void, 0);
        // SAFETY: The bytes are mapped, and the hook is installed while `self` lives.
        to_result(unsafe { bindings::srio_checked_load(address, bytes, &mut value) })?;
        Ok(value)
    }
}

impl Drop for Aperture {
    fn drop(&mut self) {
        // SAFETY: By the invariant the structure is on the list.
        unsafe { bindings::srio_aperture_remove(self.0.get()) };
    }
}
