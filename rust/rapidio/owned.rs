// SPDX-License-Identifier: GPL-2.0

//! Devices whose `release` is in this module.
//!
//! The core can delete such a device without a word, and anyone may hold it beyond the module's
//! life. So each keeps one reference here, which is dropped only when it is the last.

use core::alloc::Layout;

use kernel::{
    alloc::{
        allocator::Kmalloc,
        Allocator,
        NumaNode, //
    },
    sync::{
        aref::ARef,
        atomic::Full, //
    },
    time::delay::fsleep, //
};
use srio_support::{
    prelude::*,
    raw_device, //
};

use crate::bindings;

/// Releases that are due. They run at once, unless kobject debugging delays them by up to 4 s.
static RELEASES_DUE: Atomic<i32> = Atomic::new(0);

/// Returns zeroed memory that `kfree` can free.
pub(crate) fn allocate<T>(size: usize) -> Result<*mut T> {
    let layout = Layout::from_size_align(size, align_of::<T>()).map_err(|_| EINVAL)?;
    let memory = Kmalloc::alloc(layout, GFP_KERNEL | __GFP_ZERO, NumaNode::NO_NODE)?;
    Ok(memory.as_ptr().cast())
}

/// # Safety
///
/// `dev` must lie `OFFSET` bytes into an allocation of `kmalloc`, which nothing uses any more.
unsafe extern "C" fn release<const OFFSET: usize>(dev: *mut bindings::device) {
    // SAFETY: By the caller's guarantee.
    unsafe { bindings::kfree(dev.byte_sub(OFFSET).cast()) };
    RELEASES_DUE.fetch_add(-1, Full);
}

/// The devices that one port has made. Dropping it waits for their other users, and may sleep.
#[derive(Default)]
pub(crate) struct Owned(KVec<ARef<Device>>);

impl Owned {
    /// Makes room for [`Owned::register`], which then cannot fail for want of it.
    pub(crate) fn reserve(&mut self) -> Result {
        self.reap();
        Ok(self.0.reserve(1, GFP_KERNEL)?)
    }

    /// Has `register` register `dev` as `name`, and takes over its memory whatever the result.
    ///
    /// # Safety
    ///
    /// `dev` must lie `OFFSET` bytes into an allocation of `kmalloc`, and `register` must call
    /// `device_register` on it and fail only if that does. [`Owned::reserve`] must have succeeded
    /// since the last call.
    pub(crate) unsafe fn register<const OFFSET: usize>(
        &mut self,
        dev: *mut bindings::device,
        name: &CStr,
        register: impl FnOnce() -> c_int,
    ) -> Result {
        // SAFETY: The driver core copies the name. Even a failed registration leaves one reference,
        // which is then nobody's. There is room in the list, so the new one is not dropped.
        unsafe {
            (*dev).release = Some(release::<OFFSET>);
            (*dev).init_name = name.as_char_ptr();
            let result = kernel::error::to_result(register());
            _ = self.0.push_within_capacity(Device::get_device(dev));
            if result.is_err() {
                (*dev).init_name = core::ptr::null();
                bindings::put_device(dev);
            }
            result
        }
    }

    /// Frees the devices that nobody else holds. Registration counts as a holder.
    pub(crate) fn reap(&mut self) {
        self.0.retain(|dev| {
            // SAFETY: The list's reference keeps the device alive.
            let is_held = unsafe { bindings::srio_device_references(raw_device(dev)) } > 1;
            if !is_held {
                RELEASES_DUE.fetch_add(1, Full);
            }
            is_held
        });
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        const POLL: Delta = Delta::from_millis(20);
        const POLLS: u32 = 250;

        for _ in 0..POLLS {
            self.reap();
            if self.0.is_empty() {
                break;
            }
            fsleep(POLL);
        }
        while let Some(dev) = self.0.pop() {
            dev_warn!(dev, "still in use, so it is never freed\n");
            core::mem::forget(dev);
        }
        for _ in 0..POLLS {
            if RELEASES_DUE.load(Relaxed) == 0 {
                break;
            }
            fsleep(POLL);
        }
    }
}
