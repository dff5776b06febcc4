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
    },
    lock::InterruptsOff, //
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
            start: span.start,
            size: span.size,
        };
        let aperture = KBox::pin(Opaque::new(aperture), GFP_KERNEL)?;
        // SAFETY: The structure is pinned, and `drop` takes it off the list.
        to_result(unsafe { bindings::srio_aperture_add(aperture.get()) })?;
        Ok(Self(aperture))
    }

    /// Loads 1, 2 or 4 bytes from `window`, or fails with `EIO` if the bus does.
    ///
    /// The guard proves that interrupts are off. Were they on, the controller's error interrupt
    /// could come first, and the machine check would land in its handler.
    #[inline]
    pub fn load<const SIZE: usize>(
        &self,
        window: &BigEndian<SIZE>,
        offset: usize,
        bytes: usize,
        _interrupts_off: &impl InterruptsOff,
    ) -> Result<u32> {
        let load = match bytes {
            1 => bindings::srio_checked_load8,
            2 if offset % 2 == 0 => bindings::srio_checked_load16,
            4 if offset % 4 == 0 => bindings::srio_checked_load32,
            _ => return Err(EINVAL),
        };
        let address = window.0.address(offset, bytes)? as *const c_void;
        let mut value = 0;
        // SAFETY: `address` is mapped and aligned, and the hook is installed while `self` lives.
        match unsafe { load(address, &mut value) } {
            0 => Ok(value),
            _ => Err(EIO),
        }
    }
}

impl Drop for Aperture {
    fn drop(&mut self) {
        // SAFETY: By the invariant the structure is on the list.
        unsafe { bindings::srio_aperture_remove(self.0.get()) };
    }
}
