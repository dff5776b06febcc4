// SPDX-License-Identifier: GPL-2.0

//! A program's buffers for one side of a mailbox.

use kernel::{
    mm::virt::VmaNew,
    page::PAGE_SIZE, //
};
use rapidio::mailbox::MESSAGE_MAX;
use srio_support::{
    pages::Pages,
    prelude::*, //
};

/// Room for a number of messages, which the program may change at any moment.
pub struct Frames {
    runs: KVec<Arc<Pages>>,
    count: usize,
    /// A run has two to the power of this many frames.
    shift: u32,
}

impl Frames {
    /// Allocates `count` frames, which is a power of two. May sleep.
    pub fn new(count: usize, is_contiguous: bool) -> Result<Arc<Self>> {
        let in_a_run = if is_contiguous { count } else { 1 }.max(PAGE_SIZE / MESSAGE_MAX);
        let mut runs = KVec::new();
        for _ in (0..count).step_by(in_a_run) {
            runs.push(Pages::new(in_a_run * MESSAGE_MAX)?, GFP_KERNEL_ACCOUNT)?;
        }
        let shift = in_a_run.trailing_zeros();
        Ok(Arc::new(Self { runs, count, shift }, GFP_KERNEL_ACCOUNT)?)
    }

    /// Returns how many there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Returns the pages that hold `frame`, and its offset in them.
    #[inline]
    pub fn get(&self, frame: u16) -> Result<(&Arc<Pages>, usize)> {
        let run = usize::from(frame) >> self.shift;
        let place = usize::from(frame) - (run << self.shift);
        Ok((self.runs.get(run).ok_or(EINVAL)?, place * MESSAGE_MAX))
    }

    /// Fills a program's `area` with them.
    pub fn map(&self, area: &VmaNew) -> Result {
        Pages::map(area, &self.runs)
    }
}
