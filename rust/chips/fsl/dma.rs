// SPDX-License-Identifier: GPL-2.0

//! Transfers by a channel of the SoC's DMA controller, in basic chaining mode.
//!
//! The channel copies between memory and an outbound window of its own. Bypassing the windows would
//! limit ids to 8 bits, and not every part can do it.
//!
//! Each part has a slot of descriptors, and is appended by clearing the end mark of the slot before.
//! If the channel had already fetched that mark it stops there, and is started again.

mod chain;
mod channel;
mod stage;
mod watch;

pub(crate) use channel::{
    Channel,
    End, //
};

pub(crate) use stage::Stage;
pub(crate) use watch::Failures;

use kernel::sizes::SZ_4M;
use rapidio::dma::{
    Limits,
    Method,
    Part, //
};
use srio_common::Turn;
use srio_hal::{
    prelude::*,
    Progress,
    QUEUE_DEPTH, //
};

use self::{
    chain::{
        Chain,
        Chains,
        Run, //
    },
    watch::Watch, //
};
use crate::{
    atmu::{
        Atmu,
        Reserved,
        Target, //
    },
    direct::Direct,
    regs, //
};

/// The remote addresses that the window covers at a time.
const REACH: usize = SZ_4M;

/// Large enough to make an interrupt's cost small, and small enough not to keep others waiting.
const PART_BYTES: usize = stage::BUFFER_SIZE;

/// How one SoC's channels differ from another's.
#[derive(Clone, Copy)]
pub(crate) struct Habits {
    /// As in [`crate::parts::Family`].
    pub(crate) no_last_response: u32,
    pub(crate) failures: Failures,
}

/// What is known of one part.
#[derive(Clone, Copy, Default)]
struct Slot {
    chain: Chain,
    size: usize,
    is_staged: bool,
}

pub(crate) struct Engine {
    channel: Arc<Channel>,
    window: Reserved,
    turn: Arc<Turn>,
    direct: Direct,
    habits: Habits,
    chains: Chains,
    slots: [Slot; QUEUE_DEPTH],
    /// The slot of the oldest part, and the number of slots in use.
    oldest: usize,
    queued: usize,
    stage: Option<Stage>,
    /// Whether the newest part is a write whose buffer is not yet full. Its chain is held back.
    is_gathering: bool,
    /// The result of a part that the CPU has moved. No other is queued then.
    moved: Option<Result>,
    /// Judges a part whose failure would not halt the channel. No other is queued then.
    watch: Option<Watch>,
    statistics: Arc<Statistics>,
}

impl Engine {
    /// Fails with `ENOSPC` if there is no window for it.
    pub(crate) fn new(
        dev: &Device<Bound>,
        channel: &Arc<Channel>,
        atmu: &Arc<Atmu>,
        turn: &Arc<Turn>,
        direct: &Direct,
        habits: Habits,
        statistics: &Arc<Statistics>,
    ) -> Result<Self> {
        Ok(Self {
            window: atmu.reserve(REACH)?,
            turn: turn.clone(),
            chains: Chains::new(dev, QUEUE_DEPTH)?,
            slots: Default::default(),
            oldest: 0,
            queued: 0,
            stage: None,
            is_gathering: false,
            moved: None,
            watch: None,
            channel: channel.clone(),
            direct: direct.clone(),
            habits,
            statistics: statistics.clone(),
        })
    }

    /// Lets it pass scattered parts through `stage`.
    pub(crate) fn set_stage(&mut self, stage: Option<Stage>) {
        self.stage = stage;
    }

    /// Returns the slot of the part that is `age` places behind the oldest.
    fn slot(&mut self, age: usize) -> &mut Slot {
        &mut self.slots[(self.oldest + age) % QUEUE_DEPTH]
    }

    /// Returns whether the link has enough else to carry while `part` is being copied, and gains.
    fn should_stage(&mut self, part: &Part) -> bool {
        let cover = match part.method() {
            Method::Read => {
                let in_reach = REACH - part.address() as usize % REACH;
                part.bytes_after().min(in_reach.saturating_sub(part.size()))
            }
            Method::WriteAcknowledged if self.queued != 0 => self.slot(self.queued - 1).size,
            _ => return false,
        };
        self.stage.as_ref().is_some_and(|it| it.suits(part, cover))
    }

    /// Returns whether `part` may be queued behind those that the engine has.
    fn can_append(&mut self, part: &Part, target: Target, is_to_be_staged: bool) -> bool {
        let has_to_wait = self.stage.as_ref().is_some_and(|stage| {
            // It may be for the pages into which an earlier read has yet to be copied.
            let could_overtake = part.is_first() && part.method() != Method::WriteAcknowledged;
            (could_overtake && !stage.is_empty()) || (is_to_be_staged && stage.is_full())
        });
        !has_to_wait
            && !self.is_gathering
            && self.window.leads_to(target)
            && self.habits.failures == Failures::Halt
    }

    /// Writes the chain of `part` to the next free slot.
    fn describe(&mut self, part: &Part, is_to_be_staged: bool) -> Result {
        let remote =
            End::window(self.window.local() + self.window.offset_of(part.address()) as u64);
        let run = match part.method() {
            Method::Read => Run::From(remote),
            Method::WriteAcknowledged => Run::To(remote),
            Method::Write | Method::Stream => Run::To(remote.with(self.habits.no_last_response)),
        };
        let is_read = part.method() == Method::Read;
        let stage = self.stage.as_mut().filter(|_| is_to_be_staged);
        let buffer = stage.and_then(|it| it.take(part, is_read));
        let place = (self.oldest + self.queued) % QUEUE_DEPTH;
        let chain = match buffer {
            Some(buffer) => self.chains.write(place, run, core::iter::once(buffer))?,
            None => self.chains.write(place, run, part.segments())?,
        };
        // The end of a transfer may pass in silence. Any other part makes room for the next.
        if part.wants_interrupt() || !part.is_last() || buffer.is_some() {
            self.chains.interrupt_after(chain)?;
        }
        self.is_gathering = buffer.is_some() && !is_read;
        *self.slot(self.queued) = Slot {
            chain,
            size: part.size(),
            is_staged: buffer.is_some(),
        };
        Ok(())
    }

    /// Hands the channel the chain of the part that is `age` places behind the oldest.
    fn release(&mut self, age: usize) -> Result {
        let chain = self.slot(age).chain;
        let Some(previous) = age.checked_sub(1).map(|age| self.slot(age).chain) else {
            self.channel.start(chain.entry);
            return Ok(());
        };
        self.chains.append(previous, chain)
    }

    /// Releases a write whose buffer has become full. Returns the copy's state while one is held.
    fn follow_gather(&mut self) -> Option<Progress> {
        let stage = self.stage.as_mut().filter(|_| self.is_gathering)?;
        match stage.poll() {
            Progress::Ended(Ok(())) => {
                self.is_gathering = self.release(self.queued.wrapping_sub(1)).is_err();
                self.is_gathering.then_some(Progress::Ended(Err(EIO)))
            }
            state => Some(state),
        }
    }

    /// Ends the oldest part, which the channel has moved.
    fn finish_oldest(&mut self, part: &Part) -> Progress {
        if self.direct.sentinel.was_reset() || !self.window.has_held() {
            return Progress::Ended(Err(ESTALE));
        }
        if let Some(verdict) = self
            .watch
            .as_mut()
            .and_then(|it| it.objection(&self.direct.sentinel))
        {
            return verdict;
        }
        let is_staged = self.slot(0).is_staged;
        if let Some(stage) = self.stage.as_mut().filter(|_| is_staged) {
            if part.method() == Method::Read {
                match stage.scatter(part) {
                    Progress::Ended(Ok(())) => {}
                    state => return state,
                }
            }
            stage.give_back();
        }
        self.oldest = (self.oldest + 1) % QUEUE_DEPTH;
        self.queued = self.queued.saturating_sub(1);
        Progress::Ended(Ok(()))
    }
}

impl srio_hal::Engine for Engine {
    fn turn(&self) -> Arc<Turn> {
        self.turn.clone()
    }

    fn limits(&self, address: u64) -> Limits {
        Limits {
            bytes: PART_BYTES.min(REACH - address as usize % REACH),
            segments: chain::SEGMENTS_MAX,
        }
    }

    fn start(&mut self, part: &Part) -> Result<bool> {
        if self.direct.sentinel.was_reset() {
            return Err(ENOLINK);
        }
        if !self.direct.sentinel.requests_can_end() {
            return Err(ESTALE);
        }
        if self.moved.is_some() || self.queued == QUEUE_DEPTH {
            return Ok(false);
        }
        let mut target = Target::memory(part.id(), part.address());
        match part.method() {
            Method::WriteAcknowledged => target.write_type = regs::NWRITE_R,
            Method::Stream => target.write_type = regs::SWRITE,
            Method::Read | Method::Write => {}
        }

        self.follow_gather();
        let is_to_be_staged = self.should_stage(part);
        if self.queued != 0 {
            if !self.can_append(part, target, is_to_be_staged) {
                return Ok(false);
            }
        } else if self.direct.suits(part) {
            self.statistics.count(Counter::TransfersByCpu);
            self.moved = Some(self.direct.transfer(part));
            return Ok(true);
        } else if self.channel.status().busy {
            // It has not stopped when it was told to.
            return Err(EIO);
        } else {
            self.window.aim(target);
            self.watch = Watch::begin(self.habits.failures, part.method(), &self.direct.sentinel);
        }
        self.describe(part, is_to_be_staged)?;
        if !self.is_gathering {
            self.release(self.queued)?;
        }
        self.queued += 1;
        Ok(true)
    }

    fn poll(&mut self, oldest: &Part) -> Progress {
        if let Some(result) = self.moved.take() {
            return Progress::Ended(result);
        }
        if let Some(state) = self.follow_gather().filter(|_| self.queued == 1) {
            return state;
        }
        let released = self.queued - usize::from(self.is_gathering);
        let (status, chain) = (self.channel.status(), self.slot(0).chain);
        let slot = self.chains.slot_of(status.descriptor);
        let age = slot.map_or(usize::MAX, |it| it.wrapping_sub(self.oldest) % QUEUE_DEPTH);

        let symptom = if age >= released {
            "is outside its chain"
        } else if age != 0 {
            return self.finish_oldest(oldest);
        } else if status.failed {
            return Progress::Ended(Err(EIO));
        } else if status.busy {
            // The pointer is not enough: contiguous memory is one descriptor of many packets.
            return Progress::Running([status.descriptor, self.channel.bytes_left()]);
        } else if self.chains.is_at_fence(chain, status.descriptor) {
            if released > 1 {
                let next = self.slot(1).chain;
                self.channel.start(next.entry);
            }
            return self.finish_oldest(oldest);
        } else {
            "has stopped for no reason"
        };
        self.statistics
            .hardware_fault("DMA channel", symptom, status.descriptor);
        Progress::Ended(Err(EIO))
    }

    fn stop(&mut self) -> bool {
        (self.queued, self.moved, self.is_gathering) = (0, None, false);
        self.channel.stop() & self.stage.as_mut().is_none_or(Stage::stop)
    }

    fn is_bus_master(&self) -> bool {
        true
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if !wait_for_stop(|| srio_hal::Engine::stop(self)) {
            self.chains.abandon();
            self.stage.iter_mut().for_each(Stage::abandon);
        }
    }
}
