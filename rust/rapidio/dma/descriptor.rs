// SPDX-License-Identifier: GPL-2.0

//! One transfer, from its preparation to its callback.

use kernel::{
    error::to_result,
    list::{
        impl_list_arc_safe,
        impl_list_item,
        ListArc,
        ListLinks, //
    },
    types::Opaque, //
};
use srio_support::prelude::*;

use super::waiter::Waiter;
use crate::bindings::{
    self,
    dma_async_tx_descriptor, //
};

/// The size of the largest transfer, and of the largest scatter list.
pub(crate) const TRANSFER_MAX: i32 = i32::MAX;

/// The packets that carry a transfer.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// NREAD.
    Read,
    /// NWRITE, which succeeds once it is sent.
    Write,
    /// NWRITE_R.
    WriteAcknowledged,
    /// SWRITE, which succeeds once it is sent. Addresses and sizes must be multiples of 8.
    Stream,
}

impl Method {
    /// Returns whether each packet gets a response.
    #[inline]
    pub fn is_answered(self) -> bool {
        matches!(self, Self::Read | Self::WriteAcknowledged)
    }
}

/// A run of the client's memory, mapped for the port's parent device.
#[derive(Clone, Copy)]
pub struct Segment {
    /// The address by which the device knows the first byte.
    pub bus_address: u64,
    /// The length in bytes, which is not 0.
    pub size: usize,
}

/// As `sg_dma_len`. This and [`next_entry`] run for each page, and cost less than a call into C.
///
/// # Safety
///
/// `entry` must be part of a valid scatter list.
#[inline(always)]
unsafe fn mapped_size(entry: *mut bindings::scatterlist) -> u32 {
    // SAFETY: By the caller's guarantee.
    let entry = unsafe { &*entry };
    #[cfg(CONFIG_NEED_SG_DMA_LENGTH)]
    return entry.dma_length;
    #[cfg(not(CONFIG_NEED_SG_DMA_LENGTH))]
    return entry.length;
}

/// As `sg_next`, to which it leaves the end of an array.
///
/// # Safety
///
/// `entry` must be part of a valid scatter list.
#[inline(always)]
unsafe fn next_entry(entry: *mut bindings::scatterlist) -> *mut bindings::scatterlist {
    // SAFETY: By the caller's guarantee. An entry with no end mark has another after it.
    unsafe {
        let is_plain = (*entry).page_link & bindings::SG_END as c_ulong == 0
            && (*entry.add(1)).page_link & bindings::SG_CHAIN as c_ulong == 0;
        match is_plain {
            true => entry.add(1),
            false => bindings::sg_next(entry),
        }
    }
}

/// A place in a mapped scatter list.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub(super) entry: *mut bindings::scatterlist,
    pub(super) offset: usize,
}

impl Cursor {
    /// Returns the next segment, cut to at most `most` bytes, and moves past it.
    ///
    /// # Safety
    ///
    /// The list must be valid and have at least `most` bytes from here, and `most` must not be 0.
    #[inline(always)]
    #[allow(clippy::useless_conversion)]
    pub(super) unsafe fn advance(&mut self, most: usize) -> Segment {
        // SAFETY: Bytes remain, so an entry that is used up is not the last.
        unsafe {
            let mut size = mapped_size(self.entry) as usize;
            while size <= self.offset {
                self.entry = next_entry(self.entry);
                self.offset = 0;
                size = mapped_size(self.entry) as usize;
            }
            let segment = Segment {
                bus_address: u64::from((*self.entry).dma_address).wrapping_add(self.offset as u64),
                size: most.min(size - self.offset),
            };
            self.offset += segment.size;
            segment
        }
    }
}

/// What a client asks for.
pub(super) struct Request {
    pub(super) id: u16,
    pub(super) address: u64,
    pub(super) method: Method,
    pub(super) list: *mut bindings::scatterlist,
    pub(super) entries: u32,
    pub(super) flags: bindings::dma_ctrl_flags,
    /// Who is told of the end, if there is no client to call.
    pub(super) waiter: Option<Arc<Waiter>>,
}

/// What a client calls to submit a descriptor.
type Submit = unsafe extern "C" fn(*mut dma_async_tx_descriptor) -> bindings::dma_cookie_t;

impl Request {
    /// Adds up the entries, and refuses a size or a range that cannot be sent.
    ///
    /// # Safety
    ///
    /// `list` must be null or a valid scatter list.
    unsafe fn size(&self, address_limit: u64) -> Result<usize> {
        let (mut entry, mut size) = (self.list, 0u32);
        for _ in 0..self.entries {
            if entry.is_null() {
                return Err(EINVAL);
            }
            // SAFETY: `entry` is part of a valid list.
            unsafe {
                size = size.saturating_add(mapped_size(entry));
                entry = next_entry(entry);
            }
        }
        let fits = self.address.saturating_add(size.into()) <= address_limit;
        (fits && (1..=TRANSFER_MAX as u32).contains(&size))
            .then_some(size as usize)
            .ok_or(EINVAL)
    }
}

/// A transfer.
///
/// # Invariants
///
/// `request.list` has `size` bytes. It and its memory stay valid and mapped while `held` is not 0.
#[pin_data]
pub(super) struct Descriptor {
    #[pin]
    pub(super) raw: Opaque<dma_async_tx_descriptor>,
    #[pin]
    links: ListLinks,
    pub(super) request: Request,
    pub(super) size: usize,
    /// The channel's epoch at the time of issue.
    pub(super) epoch: Atomic<u32>,
    /// The bytes that have not been taken, or are in a part that exists.
    pub(super) held: Atomic<usize>,
    /// The bytes that are not in a part that is done.
    pub(super) residue: Atomic<usize>,
    /// The errno of the first failure, or 0.
    pub(super) cause: Atomic<i32>,
    /// The client is not to be called.
    pub(super) abandoned: Atomic<bool>,
}

// SAFETY: dmaengine lets any thread run and complete a transfer.
unsafe impl Send for Descriptor {}
// SAFETY: The C structure is written only before the descriptor is queued, and the list only read.
unsafe impl Sync for Descriptor {}

impl_list_arc_safe! {
    impl ListArcSafe<0> for Descriptor { untracked; }
}
impl_list_item! {
    impl ListItem<0> for Descriptor { using ListLinks { self.links }; }
}

impl Descriptor {
    /// Creates a transfer, for a client with its channel and its way to submit. Never sleeps.
    ///
    /// # Safety
    ///
    /// `request.list` must be null, or stay valid and mapped until the transfer is completed.
    pub(super) unsafe fn new(
        request: Request,
        address_limit: u64,
        client: Option<(*mut bindings::dma_chan, Submit)>,
    ) -> Result<ListArc<Self>> {
        // SAFETY: By the caller's guarantee.
        let size = unsafe { request.size(address_limit) }?;
        let flags = request.flags;
        let init = try_pin_init!(Self {
            // SAFETY: `raw` points to pinned memory for a C descriptor.
            raw <- Opaque::ffi_init(|raw: *mut dma_async_tx_descriptor| unsafe {
                raw.write_bytes(0, 1);
                if let Some((chan, submit)) = client {
                    bindings::srio_dma_descriptor_init(raw, chan);
                    (*raw).flags = flags;
                    (*raw).tx_submit = Some(submit);
                }
            }),
            links <- ListLinks::new(),
            request,
            size,
            epoch: Atomic::new(0),
            held: Atomic::new(*size),
            residue: Atomic::new(*size),
            cause: Atomic::new(0),
            abandoned: Atomic::new(false),
        });
        ListArc::pin_init(init, client.map_or(GFP_KERNEL, |_| GFP_ATOMIC))
    }

    /// Records why the transfer has failed, unless it had before.
    pub(super) fn fail(&self, cause: Error) {
        let _ = self.cause.cmpxchg(0, cause.to_errno(), Relaxed);
    }

    /// Returns what to tell a program.
    fn outcome(&self, result: &bindings::dmaengine_result, aborted: Error) -> Result {
        match result.result {
            _ if self.abandoned.load(Relaxed) => Err(ENOTRECOVERABLE),
            bindings::dmaengine_tx_result_DMA_TRANS_NOERROR => Ok(()),
            bindings::dmaengine_tx_result_DMA_TRANS_ABORTED => Err(aborted),
            _ => to_result(self.cause.load(Relaxed)).and(Err(EIO)),
        }
    }

    /// Returns what to tell the client, given the present epoch of the channel.
    pub(super) fn result(&self, epoch: u32) -> bindings::dmaengine_result {
        let residue = self.residue.load(Relaxed) as u32;
        let result = match self.request.method {
            _ if self.epoch.load(Relaxed) != epoch => {
                bindings::dmaengine_tx_result_DMA_TRANS_ABORTED
            }
            _ if residue == 0 => bindings::dmaengine_tx_result_DMA_TRANS_NOERROR,
            Method::Read => bindings::dmaengine_tx_result_DMA_TRANS_READ_FAILED,
            _ => bindings::dmaengine_tx_result_DMA_TRANS_WRITE_FAILED,
        };
        bindings::dmaengine_result { result, residue }
    }

    /// Calls the client, which may sleep. A program is given `aborted` if the result says that.
    ///
    /// # Safety
    ///
    /// The transfer must have been submitted, `held` must be 0, and this may be called only once.
    pub(super) unsafe fn call_back(&self, result: &bindings::dmaengine_result, aborted: Error) {
        if let Some(waiter) = &self.request.waiter {
            return waiter.finish(self.outcome(result, aborted));
        }
        // SAFETY: The client set its function and argument before it submitted the descriptor.
        unsafe {
            let raw = &*self.raw.get();
            match (raw.callback_result, raw.callback) {
                _ if self.abandoned.load(Relaxed) => {}
                (Some(callback), _) => callback(raw.callback_param, result),
                (None, Some(callback)) => callback(raw.callback_param),
                (None, None) => {}
            }
        }
    }
}
