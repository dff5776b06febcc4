// SPDX-License-Identifier: GPL-2.0

//! The C `struct dma_device` that an mport embeds.
//!
//! # Safety
//!
//! Each C function here may be called only for a live `Channel`, and with other arguments as
//! dmaengine requires of clients. The blocks below call this "dmaengine's contract".

#![expect(clippy::missing_safety_doc)]

use core::marker::PhantomData;

use kernel::{
    container_of,
    error::{
        from_result,
        to_result, //
    },
    list::ListArc,
    types::Opaque, //
};
use srio_support::prelude::*;

use super::{
    channels::{
        Channels,
        Index,
        OFFERED, //
    },
    descriptor::{
        Descriptor,
        Method,
        Request, //
    }, //
};
use crate::{
    bindings::{
        self,
        dma_chan, //
    },
    mport::Mport, //
};

const FROM_DEVICE: bindings::dma_transfer_direction =
    bindings::dma_transfer_direction_DMA_DEV_TO_MEM;
const TO_DEVICE: bindings::dma_transfer_direction = bindings::dma_transfer_direction_DMA_MEM_TO_DEV;

/// The entry points of one channel.
struct Channel {
    raw: Opaque<dma_chan>,
    index: Index,
    channels: Arc<Channels>,
}

/// Offers [`Channels`] to the clients of a port.
///
/// It should be created before the port is registered, and dropped after the port has been removed.
/// Dropping it ends every transfer, and waits until the driver has dropped them all and every
/// client has released its channel.
///
/// # Invariants
///
/// The `dma_device` of `mport` is registered, with `_entries` as its channels. They never move.
pub struct Provider<'bound> {
    mport: Arc<Mport>,
    channels: Arc<Channels>,
    _entries: KVec<Channel>,
    _parent: PhantomData<&'bound Device<Bound>>,
}

// SAFETY: The device may be unregistered from any thread.
unsafe impl Send for Provider<'_> {}

impl<'bound> Provider<'bound> {
    /// Registers channels on `mport`, a child of `parent`, for addresses below `address_limit`.
    ///
    /// `wake` is called in any context when a transfer has been issued or aborted. The driver must
    /// then take every transfer, and drop it in bounded time.
    pub fn new(
        parent: &'bound Device<Bound>,
        mport: Arc<Mport>,
        address_limit: u64,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self> {
        if !core::ptr::eq::<Device>(&**parent, &*mport.parent) {
            return Err(EINVAL);
        }
        let channels = Channels::new(mport.clone(), address_limit, wake)?;
        let mut entries = KVec::with_capacity(OFFERED, GFP_KERNEL)?;
        for index in Index::all().take(OFFERED) {
            let entry = Channel {
                raw: Opaque::zeroed(),
                index,
                channels: channels.clone(),
            };
            entries.push(entry, GFP_KERNEL)?;
        }
        if mport.has_dma.xchg(true, Relaxed) {
            return Err(EBUSY);
        }

        // SAFETY: The device is zeroed, and the flag keeps anyone else from it. The parent has a
        // driver. The entries stay where they are until `drop` has unregistered the device.
        to_result(unsafe {
            let raw = mport.as_raw();
            let device = &raw mut (*raw).dma;
            bindings::srio_dma_device_init(device, (*raw).dev.parent);
            (*device).directions = 1 << FROM_DEVICE | 1 << TO_DEVICE;
            (*device).device_alloc_chan_resources = Some(Channel::allocate);
            (*device).device_free_chan_resources = Some(Channel::free);
            (*device).device_prep_slave_sg = Some(Channel::prepare);
            (*device).device_issue_pending = Some(Channel::issue);
            (*device).device_tx_status = Some(Channel::status);
            (*device).device_terminate_all = Some(Channel::terminate);
            (*device).device_synchronize = Some(Channel::synchronize);
            for entry in &entries {
                let chan = entry.raw.get();
                (*chan).device = device;
                bindings::list_add_tail(&raw mut (*chan).device_node, &raw mut (*device).channels);
            }
            bindings::dma_async_device_register(device)
        })?;
        Ok(Self {
            mport,
            channels,
            _entries: entries,
            _parent: PhantomData,
        })
    }

    /// Returns the channels from which to take transfers.
    pub fn channels(&self) -> &Arc<Channels> {
        &self.channels
    }
}

impl Drop for Provider<'_> {
    fn drop(&mut self) {
        self.channels.close();
        // SAFETY: The device is registered, and has no clients. This takes the mutex under which
        // the last of them released its channel, so nothing touches the entries afterwards.
        unsafe { bindings::dma_async_device_unregister(&raw mut (*self.mport.as_raw()).dma) };
    }
}

impl Channel {
    /// # Safety
    ///
    /// `raw` must be the C structure of a `Channel` that outlives `'a`.
    unsafe fn from_raw<'a>(raw: *mut dma_chan) -> &'a Self {
        // SAFETY: By the caller's guarantee.
        unsafe { &*container_of!(Opaque::cast_from(raw), Self, raw) }
    }

    unsafe extern "C" fn allocate(raw: *mut dma_chan) -> c_int {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        from_result(|| this.channels.allocate(this.index).map(|()| 0))
    }

    unsafe extern "C" fn free(raw: *mut dma_chan) {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        this.channels.free(this.index);
    }

    /// `context` must be null or a `rio_dma_ext`.
    unsafe extern "C" fn prepare(
        raw: *mut dma_chan,
        list: *mut bindings::scatterlist,
        entries: c_uint,
        direction: bindings::dma_transfer_direction,
        flags: c_ulong,
        context: *mut c_void,
    ) -> *mut bindings::dma_async_tx_descriptor {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        let target = context.cast::<bindings::rio_dma_ext>();
        if target.is_null() {
            // A client that knows nothing of RapidIO does not expect an error pointer either.
            return core::ptr::null_mut();
        }

        let prepare = || {
            // SAFETY: `target` is valid, and these fields are initialised.
            let (id, address, upper_bits) =
                unsafe { ((*target).destid, (*target).rio_addr, (*target).rio_addr_u) };
            let method = match direction {
                _ if upper_bits != 0 => return Err(EINVAL),
                FROM_DEVICE => Method::Read,
                // SAFETY: `target` is valid, and a client who writes has initialised this field.
                TO_DEVICE => write_method(unsafe { (*target).wr_type })?,
                _ => return Err(EINVAL),
            };
            let request = Request {
                id: this.channels.mport.check_id(id)?,
                address,
                method,
                list,
                entries,
                flags: flags as bindings::dma_ctrl_flags,
                waiter: None,
            };
            // SAFETY: By dmaengine's contract the client keeps the list mapped until its callback.
            // The descriptor is live, as its reference is leaked to the client.
            unsafe {
                let limit = this.channels.address_limit;
                let new = Descriptor::new(request, limit, Some((raw, Self::submit)))?;
                Ok(Opaque::cast_into(&raw const (*new.into_raw()).raw))
            }
        };
        prepare().unwrap_or_else(Error::to_ptr)
    }

    unsafe extern "C" fn submit(raw: *mut bindings::dma_async_tx_descriptor) -> c_int {
        // SAFETY: By dmaengine's contract this takes back the reference that `prepare` leaked.
        let (this, descriptor) = unsafe {
            let descriptor = container_of!(Opaque::cast_from(raw), Descriptor, raw);
            (Self::from_raw((*raw).chan), ListArc::from_raw(descriptor))
        };
        this.channels.submit(this.index, descriptor)
    }

    unsafe extern "C" fn issue(raw: *mut dma_chan) {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        this.channels.issue(this.index);
    }

    unsafe extern "C" fn status(
        raw: *mut dma_chan,
        cookie: bindings::dma_cookie_t,
        state: *mut bindings::dma_tx_state,
    ) -> bindings::dma_status {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        let (status, cookies) = this.channels.status(this.index, cookie);
        if !state.is_null() {
            // SAFETY: By dmaengine's contract `state` is writable.
            unsafe { state.write(cookies) };
        }
        status
    }

    unsafe extern "C" fn terminate(raw: *mut dma_chan) -> c_int {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        this.channels.terminate(this.index);
        0
    }

    unsafe extern "C" fn synchronize(raw: *mut dma_chan) {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        this.channels.synchronize(this.index);
    }
}

/// Only a client that asks for plain NWRITE gets any. A response to the last packet alone would say
/// nothing of the others, which a switch may have dropped.
fn write_method(kind: bindings::rio_write_type) -> Result<Method> {
    match kind {
        bindings::rio_write_type_RDW_ALL_NWRITE => Ok(Method::Write),
        bindings::rio_write_type_RDW_DEFAULT
        | bindings::rio_write_type_RDW_ALL_NWRITE_R
        | bindings::rio_write_type_RDW_LAST_NWRITE_R => Ok(Method::WriteAcknowledged),
        _ => Err(EINVAL),
    }
}
