// SPDX-License-Identifier: GPL-2.0

//! Contiguous buffers that stand in for a part's scattered pages.
//!
//! A channel waits for its responses at the end of each descriptor, so one for each page leaves the
//! link idle for a seventh of the time. A staged part takes one descriptor. A second channel copies
//! it to or from the pages while the link carries another part, so the packets keep their order.
//!
//! That channel is borrowed only for each copy, which no peer can hold up.

use kernel::sizes::SZ_512K;
use rapidio::dma::{
    Part,
    Segment, //
};
use srio_hal::{
    prelude::*,
    Progress, //
};

use super::{
    chain::{
        Chain,
        Chains,
        Run, //
    },
    channel::{
        Channel,
        End, //
    }, //
};
use crate::regs::Buffer;

pub(super) const BUFFER_SIZE: usize = SZ_512K;
/// One is on the link while the other is being copied.
const BUFFERS: usize = 2;

/// Fewer segments than this lose less time than a copy's interrupt takes.
const SEGMENTS_MIN: usize = 32;

const STOP_TIME: Delta = Delta::from_secs(1);

pub(crate) struct Stage {
    channel: Arc<Channel>,
    chains: Chains,
    buffers: Buffer,
    /// The buffers are taken and given back in turn.
    oldest: usize,
    used: usize,
    /// The copy that is under way. The channel's turn is held for it.
    copy: Option<Chain>,
    /// Until when a copy that has been told to stop keeps the turn.
    stop_limit: Option<Deadline>,
    /// One has outlasted that, and may still write to a buffer.
    is_stuck: bool,
}

impl Stage {
    pub(crate) fn new(dev: &Device<Bound>, channel: &Arc<Channel>) -> Result<Self> {
        Ok(Self {
            channel: channel.clone(),
            chains: Chains::new(dev, 1)?,
            buffers: Buffer::new(dev, BUFFERS * BUFFER_SIZE)?,
            oldest: 0,
            used: 0,
            copy: None,
            stop_limit: None,
            is_stuck: false,
        })
    }

    /// Returns whether `part` would gain, if the link has `cover` other bytes to carry during its copy.
    pub(super) fn suits(&self, part: &Part, cover: usize) -> bool {
        cover >= part.size()
            && !self.is_stuck
            && part.segments().nth(SEGMENTS_MIN - 1).is_some()
            && (self.copy.is_some() || self.channel.turn.is_free())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.used == BUFFERS
    }

    /// Returns the offset of the buffer that is `age` places behind the oldest.
    fn offset(&self, age: usize) -> usize {
        (self.oldest + age) % BUFFERS * BUFFER_SIZE
    }

    fn address(&self, age: usize) -> u64 {
        self.buffers.bus_address() + self.offset(age) as u64
    }

    /// Takes a buffer for `part`. A write's is being filled until [`Stage::poll`] says otherwise.
    ///
    /// Returns nothing if the part has to go from or to its own pages after all.
    pub(super) fn take(&mut self, part: &Part, is_read: bool) -> Option<Segment> {
        let (bus_address, size) = (self.address(self.used), part.size());
        let is_possible = match is_read {
            true => part.cpu_can_copy(),
            false => self.begin_copy(part, Run::To(End::memory(bus_address))),
        };
        self.used += usize::from(is_possible);
        is_possible.then_some(Segment { bus_address, size })
    }

    pub(super) fn give_back(&mut self) {
        self.oldest = (self.oldest + 1) % BUFFERS;
        self.used = self.used.saturating_sub(1);
    }

    fn begin_copy(&mut self, part: &Part, buffer: Run) -> bool {
        if !self.channel.turn.take_if_free() {
            return false;
        }
        let chain = self.chains.write(0, buffer, part.segments());
        // Its last user may have failed to stop it.
        self.copy = chain.ok().filter(|_| !self.channel.status().busy);
        match self.copy {
            Some(chain) => self.channel.start(chain.entry),
            None => self.channel.turn.release(Delta::ZERO),
        }
        self.copy.is_some()
    }

    /// Begins or goes on to empty the oldest buffer into `part`.
    ///
    /// The CPU stands in for a channel that is busy or fails, since later parts have already begun.
    pub(super) fn scatter(&mut self, part: &Part) -> Progress {
        if self.copy.is_some() || self.begin_copy(part, Run::From(End::memory(self.address(0)))) {
            match self.poll() {
                Progress::Ended(Err(_)) => {}
                state => return state,
            }
        }
        let data = self.buffers.bytes(self.offset(0), part.size());
        Progress::Ended(data.and_then(|data| part.copy_from_shared(data)))
    }

    /// Looks at the copy, and gives the channel back if that has ended.
    pub(super) fn poll(&mut self) -> Progress {
        let Some(chain) = self.copy else {
            return Progress::Ended(Err(EIO));
        };
        let status = self.channel.status();
        if status.busy || !self.stop_copy() {
            return Progress::Running([status.descriptor, 0]);
        }
        let is_whole = !status.failed && self.chains.is_at_fence(chain, status.descriptor);
        Progress::Ended(is_whole.then_some(()).ok_or(EIO))
    }

    fn stop_copy(&mut self) -> bool {
        if self.copy.is_some() && self.channel.stop() {
            self.release_channel();
        }
        self.copy.is_none()
    }

    fn release_channel(&mut self) {
        (self.copy, self.stop_limit) = (None, None);
        self.channel.turn.release(Delta::ZERO);
    }

    /// Gives up every buffer, and returns whether the channel has let go.
    pub(super) fn stop(&mut self) -> bool {
        self.used = 0;
        let limit = || Deadline::after(STOP_TIME);
        if !self.stop_copy() && self.stop_limit.get_or_insert_with(limit).has_passed() {
            // Its other users must get to find it broken, or they would wait for ever.
            self.release_channel();
            self.is_stuck = true;
        }
        self.is_stuck = self.is_stuck && self.channel.status().busy;
        self.copy.is_none() && !self.is_stuck
    }

    /// Keeps the memory for a channel that will not stop.
    pub(super) fn abandon(&mut self) {
        self.chains.abandon();
        self.buffers.abandon();
    }
}
