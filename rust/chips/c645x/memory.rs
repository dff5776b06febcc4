// SPDX-License-Identifier: GPL-2.0

//! The DSP's memory, which is all that the controller can reach.
//!
//! The payload memory is cut into pages. The first four belong to the load/store units. Each of the
//! others makes a [`Frame`] with one descriptor.

use core::ops::Range;

use kernel::io::Mmio;
use srio_hal::prelude::*;
use srio_support::io::Block;

use crate::regs::{
    self,
    Descriptors,
    Indexed, //
};

/// The longest message, and the longest request of a load/store unit.
pub(crate) const PAGE: usize = 4096;
pub(crate) const FRAMES_MAX: usize = 1024;

const LSU_PAGES: usize = 4;
/// The load/store units' pages, and two frames for each side of one mailbox.
const BUFFERS_MIN: usize = (LSU_PAGES + 4) * PAGE;
const DESCRIPTOR: usize = 16;

/// A range of the DSP's memory, as the host and the DSP see it.
pub(crate) struct Ram<const SIZE: usize> {
    pub(crate) block: Block<SIZE>,
    pub(crate) dsp_address: u32,
}

impl<const SIZE: usize> Ram<SIZE> {
    fn is_addressable(&self) -> bool {
        let last = u32::try_from(self.block.size() - 1).unwrap_or(u32::MAX);
        // A descriptor at zero would read as the end of a list.
        self.dsp_address != 0
            && self.dsp_address.is_multiple_of(8)
            && self.dsp_address.checked_add(last).is_some()
    }

    #[inline]
    fn address(&self, offset: usize) -> u32 {
        self.dsp_address.wrapping_add(offset as u32)
    }
}

/// A page of the payload memory.
#[derive(Clone, Copy)]
pub(crate) struct Page(usize);

impl Page {
    pub(crate) const fn of_lsu(lsu: usize) -> Self {
        Self(lsu)
    }
}

/// A descriptor and its page: room for one message.
#[derive(Clone, Copy)]
pub(crate) struct Frame(pub(crate) u16);

impl Frame {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub(crate) fn page(self) -> Page {
        Page(LSU_PAGES + self.index())
    }
}

pub(crate) struct Memory {
    descriptors: Ram<0x4000>,
    buffers: Ram<BUFFERS_MIN>,
}

impl Memory {
    pub(crate) fn new(
        dev: &Device,
        descriptors: Ram<0x4000>,
        buffers: Ram<BUFFERS_MIN>,
    ) -> Result<Self> {
        if !descriptors.is_addressable() || !buffers.is_addressable() {
            dev_err!(
                dev,
                "ti,dsp-addresses has a range at 0, unaligned or beyond 4 GiB\n"
            );
            return Err(EINVAL);
        }
        Ok(Self {
            descriptors,
            buffers,
        })
    }

    pub(crate) fn frames(&self) -> usize {
        (self.buffers.block.size() / PAGE - LSU_PAGES).min(FRAMES_MAX)
    }

    #[inline]
    pub(crate) fn descriptors(&self) -> &Descriptors {
        &self.descriptors.block
    }

    #[inline]
    pub(crate) fn status(&self, frame: Frame) -> regs::STATUS {
        self.descriptors().get(frame.index())
    }

    #[inline]
    pub(crate) fn descriptor_address(&self, frame: Frame) -> u32 {
        self.descriptors.address(frame.index() * DESCRIPTOR)
    }

    #[inline]
    pub(crate) fn page_address(&self, page: Page) -> u32 {
        self.buffers.address(page.0 * PAGE)
    }

    #[inline]
    pub(crate) fn read(&self, page: Page, offset: usize, bytes: &mut [u8]) -> Result {
        self.bytes(page, offset, bytes.len())
            .map(|it| it.copy_to_slice(bytes))
    }

    #[inline]
    pub(crate) fn write(&self, page: Page, offset: usize, bytes: &[u8]) -> Result {
        self.bytes(page, offset, bytes.len())
            .map(|it| it.copy_from_slice(bytes))
    }

    #[inline]
    pub(crate) fn bytes(&self, page: Page, offset: usize, size: usize) -> Result<Mmio<'_, [u8]>> {
        self.buffers.block.bytes(page.0 * PAGE + offset, size)
    }
}

/// The runs of frames that open mailboxes hold, in ascending order.
#[derive(Default)]
pub(crate) struct Leases(KVec<Range<u16>>);

impl Leases {
    /// Takes the first run of `count` free frames among `total`.
    pub(crate) fn take(&mut self, count: usize, total: usize) -> Result<Range<u16>> {
        let (mut position, mut start) = (0, 0);
        for run in &self.0 {
            if usize::from(run.start) - start >= count {
                break;
            }
            (position, start) = (position + 1, run.end.into());
        }
        if total - start < count {
            return Err(ENOSPC);
        }

        let run = start as u16..(start + count) as u16;
        self.0.reserve(1, GFP_KERNEL)?;
        self.0.insert_within_capacity(position, run.clone())?;
        Ok(run)
    }

    pub(crate) fn give_back(&mut self, run: &Range<u16>) {
        self.0.retain(|held| held != run);
    }
}
