// SPDX-License-Identifier: GPL-2.0

//! The C `struct dma_device` that an mport embeds.

use kernel::{
    container_of,
    error::{
        from_result,
        to_result, //
    },
    prelude::*,
    sync::{
        atomic::Relaxed,
        Arc, //
    },
    types::Opaque, //
};

use super::{
    channels::{
        Index,
        Status, //
    },
    descriptor::{
        Descriptor,
        Request, //
    },
    Channels,
    Method,
    CHANNELS, //
};
use crate::{
    bindings::{
        self,
        dma_chan, //
    },
    Mport, //
};

const FROM_DEVICE: bindings::dma_transfer_direction =
    bindings::dma_transfer_direction_DMA_DEV_TO_MEM;
const TO_DEVICE: bindings::dma_transfer_direction = bindings::dma_transfer_direction_DMA_MEM_TO_DEV;

/// The entry points of one channel.
///
/// # Safety
///
/// Each C function here may be called only with the `raw` of a live `Channel`, and with other
/// arguments as dmaengine requires of clients. The blocks below call this "dmaengine's contract".
struct Channel {
    raw: Opaque<dma_chan>,
    index: Index,
    channels: Arc<Channels>,
    mport: Arc<Mport>,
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
pub struct Provider {
    mport: Arc<Mport>,
    channels: Arc<Channels>,
    _entries: KVec<Channel>,
}

// SAFETY: The device may be unregistered from any thread.
unsafe impl Send for Provider {}

impl Provider {
    /// Registers the channels. The port's parent must be bound, since its driver is their owner.
    pub fn new(mport: Arc<Mport>, channels: Arc<Channels>) -> Result<Self> {
        let mut entries = KVec::with_capacity(CHANNELS, GFP_KERNEL)?;
        for index in Index::all() {
            let entry = Channel {
                raw: Opaque::zeroed(),
                index,
                channels: channels.clone(),
                mport: mport.clone(),
            };
            entries.push(entry, GFP_KERNEL)?;
        }
        if mport.has_dma.xchg(true, Relaxed) {
            return Err(EBUSY);
        }

        // SAFETY: The device is zeroed, and the flag keeps anyone else from it. The entries stay
        // where they are until `drop` has unregistered it.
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
        })
    }
}

impl Drop for Provider {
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

    /// # Safety
    ///
    /// dmaengine's contract.
    unsafe extern "C" fn allocate(raw: *mut dma_chan) -> c_int {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        from_result(|| this.channels.allocate(this.index).map(|()| 0))
    }

    /// # Safety
    ///
    /// dmaengine's contract.
    unsafe extern "C" fn free(raw: *mut dma_chan) {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        this.channels.free(this.index);
    }

    /// # Safety
    ///
    /// dmaengine's contract. `context` must be null or a `rio_dma_ext`.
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
                id: this.mport.check_id(id)?,
                address,
                method,
                list,
                entries,
                flags: flags as bindings::dma_ctrl_flags,
            };
            // SAFETY: By dmaengine's contract the client keeps the list mapped until its callback.
            unsafe { Descriptor::prepare(&this.channels, this.index, raw, request) }
        };
        prepare().unwrap_or_else(Error::to_ptr)
    }

    /// # Safety
    ///
    /// dmaengine's contract.
    unsafe extern "C" fn issue(raw: *mut dma_chan) {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        this.channels.issue(this.index);
    }

    /// # Safety
    ///
    /// dmaengine's contract.
    unsafe extern "C" fn status(
        raw: *mut dma_chan,
        cookie: bindings::dma_cookie_t,
        state: *mut bindings::dma_tx_state,
    ) -> bindings::dma_status {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        let (status, cookies) = this.channels.status(this.index, cookie);
        if !state.is_null() {
            let answer = bindings::dma_tx_state {
                last: cookies.completed,
                used: cookies.submitted,
                residue: 0,
                in_flight_bytes: 0,
            };
            // SAFETY: By dmaengine's contract `state` is writable.
            unsafe { state.write(answer) };
        }
        match status {
            Status::InProgress => bindings::dma_status_DMA_IN_PROGRESS,
            Status::Complete => bindings::dma_status_DMA_COMPLETE,
            Status::Failed => bindings::dma_status_DMA_ERROR,
        }
    }

    /// # Safety
    ///
    /// dmaengine's contract.
    unsafe extern "C" fn terminate(raw: *mut dma_chan) -> c_int {
        // SAFETY: By dmaengine's contract.
        let this = unsafe { Self::from_raw(raw) };
        this.channels.terminate(this.index);
        0
    }

    /// # Safety
    ///
    /// dmaengine's contract.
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
