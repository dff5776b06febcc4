// SPDX-License-Identifier: GPL-2.0

//! A ring that the controller fills, with messages or with doorbells.

use srio_hal::{
    prelude::*,
    Backlog, //
};
use srio_support::irq::{
    Line,
    Reason, //
};

use crate::regs::{
    self,
    Buffer,
    IMMR,
    IMSR, //
};

/// Disables a unit that runs in `mode`, and with it its interrupts.
pub(crate) fn stop(regs: &regs::InboundUnit, mode: IMMR) {
    let mode = mode.with_mi(false).with_me(false);
    regs.write_reg(mode.with_miqie(false).with_eie(false));
    regs.write_reg(IMSR::EVENTS);
}

/// The most that arrives in one piece.
const SEGMENT: usize = 256;

/// What a ring is for.
pub(crate) struct Shape {
    pub(crate) name: &'static str,
    /// Where the unit is in configuration space.
    pub(crate) offset: u32,
    /// A power of two.
    pub(crate) entry_size: usize,
    /// The mode bits that are particular to the unit.
    pub(crate) mode: IMMR,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    /// An error has stopped the unit. What it had received is taken before it is restarted.
    Halted,
    /// The unit has forgotten its pointers. The entries that are known are taken first.
    /// Nothing is released to it.
    Broken,
}

pub(crate) struct Ring {
    regs: regs::InboundUnit,
    line: Arc<Line>,
    statistics: Arc<Statistics>,
    name: &'static str,
    offset: u32,
    memory: Buffer,
    mode: IMMR,
    entry_size: usize,
    /// The size of the ring in bytes, less one.
    mask: usize,
    /// The offset of the oldest entry.
    next: usize,
    /// The bytes from there on that are known to be filled.
    filled: usize,
    /// The bytes before it that a program has. The unit is not restarted while there are any.
    lent: usize,
    /// Something may have been dropped when the unit last stopped.
    has_lost: bool,
    state: State,
    listening: bool,
    /// It has been stopped for good.
    is_closed: bool,
}

impl Ring {
    /// Starts the unit on `memory`, whose size is a power of two. It is not yet listening.
    pub(crate) fn new(
        memory: Buffer,
        regs: regs::InboundUnit,
        line: Arc<Line>,
        statistics: Arc<Statistics>,
        shape: Shape,
    ) -> Result<Self> {
        let size = memory.size();
        let mode = shape.mode.with_snoop(true).with_miqie(true).with_eie(true);
        let mode =
            mode.try_with_cirq_siz(regs::size_code(size >> shape.entry_size.trailing_zeros()))?;
        line.set_masked(Reason::Polling, true);
        let mut ring = Self {
            memory,
            regs,
            line,
            statistics,
            name: shape.name,
            offset: shape.offset,
            mode,
            entry_size: shape.entry_size,
            mask: size - 1,
            next: 0,
            filled: 0,
            lent: 0,
            has_lost: false,
            state: State::Broken,
            listening: false,
            is_closed: false,
        };
        stop(&ring.regs, ring.regs.read(IMMR));
        ring.start();
        Ok(ring)
    }

    /// Starts the stopped unit on an empty ring, unless it is still busy.
    fn start(&mut self) {
        if self.regs.read(IMSR).mb() {
            return;
        }
        // Half of a message may have been written to the next entry.
        let _ = self.memory.clear(0, self.mask + 1);

        let (high, low) = regs::split(self.memory.bus_address());
        self.regs.write_reg(regs::EIMFQDPAR::from_raw(high));
        self.regs.write_reg(regs::IMFQDPAR::from_raw(low));
        self.regs.write_reg(regs::EIMFQEPAR::from_raw(high));
        self.regs.write_reg(regs::IMFQEPAR::from_raw(low));
        self.regs.write_reg(self.mode);
        self.regs.write_reg(self.mode.with_me(true));
        (self.next, self.filled, self.state) = (0, 0, State::Running);
    }

    #[cold]
    fn restart(&mut self) {
        if self.lent != 0 || self.is_closed {
            return;
        }
        stop(&self.regs, self.mode);
        self.state = State::Broken;
        self.start();
        if self.state == State::Running {
            self.statistics.count(Counter::UnitRestarts);
        }
    }

    /// Returns whether an entry is waiting. Restarts a halted unit once none is.
    #[inline(always)]
    pub(crate) fn has_entry(&mut self) -> bool {
        self.knows_of_entry() || self.refresh()
    }

    /// The same, as far as the hardware has been asked.
    #[inline(always)]
    pub(crate) fn knows_of_entry(&self) -> bool {
        self.filled != 0
    }

    /// Returns whether the controller has begun to fill the next entry, if that was zeroed. One that
    /// starts with zeroes goes unnoticed.
    pub(crate) fn next_entry_is_begun(&self) -> bool {
        self.memory
            .read_words(self.next)
            .is_ok_and(|[first, second]| first | second != 0)
    }

    /// Returns the offset of the entry that the unit fills next, or its pointer if that is impossible.
    #[inline]
    fn enqueued(&self) -> Result<usize, u32> {
        let pointer = self.regs.read(regs::IMFQEPAR).into_raw();
        let end = pointer.wrapping_sub(self.memory.bus_address() as u32) as usize;
        let is_entry = end & !self.mask == 0 && end & self.entry_size.wrapping_sub(1) == 0;
        is_entry.then_some(end).ok_or(pointer)
    }

    #[inline(never)]
    fn refresh(&mut self) -> bool {
        let status = self.note_error();
        if self.state != State::Broken && !status.qe() {
            let enqueued = self.enqueued();
            if let Ok(end) = enqueued {
                // Equal pointers on a ring that is not empty mean that it is full.
                let oldest = self.next.wrapping_sub(self.lent);
                let used = (end.wrapping_sub(oldest).wrapping_sub(1) & self.mask).wrapping_add(1);
                if used >= self.lent && (used <= self.mask || self.regs.read(IMSR).qf()) {
                    self.filled = used.wrapping_sub(self.lent);
                    return self.filled != 0;
                }
            }
            let value = enqueued.map_or_else(|pointer| pointer, |end| end as u32);
            self.statistics
                .hardware_fault(self.name, "impossible enqueue pointer", value);
            self.restore();
            if self.filled != 0 {
                return true;
            }
        }
        if self.state != State::Running {
            self.restart();
        }
        false
    }

    /// Reads the status, and acknowledges an error, which would hold the shared line.
    #[inline]
    pub(crate) fn note_error(&mut self) -> IMSR {
        let status = self.regs.read(IMSR);
        if status.has_error() {
            self.regs
                .write_reg(IMSR::zeroed().with_mrt(status.mrt()).with_te(status.te()));
            if self.state == State::Running {
                self.state = State::Halted;
                self.has_lost |= status.mrt();
                // If the rest is only late, its sender will take it for delivered.
                self.statistics.lost_messages(status.mrt().into());
            }
        }
        status
    }

    /// Moves past the oldest entry, and returns the memory and that entry's offset in it.
    ///
    /// The hardware keeps off the entry until it is released.
    #[inline]
    pub(crate) fn pop(&mut self) -> Result<(&mut Buffer, usize)> {
        self.filled = self.filled.checked_sub(self.entry_size).ok_or(ENODATA)?;
        let offset = self.next;
        self.next = offset.wrapping_add(self.entry_size) & self.mask;
        Ok((&mut self.memory, offset))
    }

    /// Gives one popped entry back to the hardware.
    #[inline]
    pub(crate) fn release_one(&self) {
        // This would enable a unit that has been reset, with its pointers at address 0.
        if self.regs.read(IMMR).me() {
            self.regs.write_reg(self.mode.with_me(true).with_mi(true));
        }
    }

    /// Gives popped entries back to the hardware, if they end a group of `batch` bytes or were the
    /// last known.
    #[inline]
    pub(crate) fn release_batch(&self, batch: usize) {
        if self.filled == 0 || self.next % batch == 0 {
            self.release_before(self.next);
        }
    }

    #[inline]
    fn release_before(&self, offset: usize) {
        if self.state != State::Broken && !self.is_closed {
            let pointer = (self.memory.bus_address() as u32).wrapping_add(offset as u32);
            self.regs.write_reg(regs::IMFQDPAR::from_raw(pointer));
        }
    }

    /// Moves past the oldest entry, and returns its offset. It is a program's until it is returned.
    #[inline]
    pub(crate) fn lend(&mut self) -> Result<usize> {
        let (_, offset) = self.pop()?;
        self.lent = self.lent.wrapping_add(self.entry_size);
        Ok(offset)
    }

    /// Zeroes the oldest `count` entries that are lent, and gives them back to the hardware.
    pub(crate) fn take_back(&mut self, count: usize) {
        let (was_full, mut oldest) = (self.lent > self.mask, self.next.wrapping_sub(self.lent));
        for done in 0..count {
            // A pointer that moved by a whole ring would not seem to have moved.
            if was_full && done == 1 {
                self.release_before(oldest & self.mask);
            }
            let _ = self.memory.clear(oldest & self.mask, self.entry_size);
            oldest = oldest.wrapping_add(self.entry_size);
            self.lent = self.lent.saturating_sub(self.entry_size);
        }
        self.release_before(oldest & self.mask);
    }

    /// Returns whether a program has any entry. The unit takes each for one that is waiting.
    #[inline]
    pub(crate) fn has_lent(&self) -> bool {
        self.lent != 0
    }

    #[inline]
    pub(crate) fn is_running(&self) -> bool {
        self.state == State::Running
    }

    /// Returns, once, whether the entry that was just taken may have followed some that were dropped.
    #[inline]
    pub(crate) fn take_loss(&mut self) -> bool {
        self.has_lost && self.is_running() && core::mem::take(&mut self.has_lost)
    }

    /// Leaves the lent entries behind, and restarts the stopped unit on `other` in exchange for the
    /// present memory. Fails with `EBUSY` while the unit may write to that.
    #[cold]
    pub(crate) fn move_to(&mut self, other: &mut Buffer) -> Result {
        if self.is_closed || !self.is_idle() {
            return Err(EBUSY);
        }
        let entries = other.size() >> self.entry_size.trailing_zeros();
        let mode = self.mode.try_with_cirq_siz(regs::size_code(entries))?;
        stop(&self.regs, self.mode);
        core::mem::swap(&mut self.memory, other);
        (self.mode, self.mask, self.lent) = (mode, self.memory.size() - 1, 0);
        self.restart();
        Ok(())
    }

    /// Turns the interrupt off, or acknowledges it and turns it on.
    ///
    /// The unit raises it again at once if entries are waiting. Its mode may not change while it
    /// runs, so the masking is done at the interrupt controller.
    pub(crate) fn listen(&mut self, listen: bool) {
        if listen {
            self.regs.write_reg(IMSR::zeroed().with_miqi(true));
        }
        if self.listening != listen {
            self.listening = listen;
            self.line.set_masked(Reason::Polling, !listen);
        }
    }

    /// Starts again after the unit has lost its place, once what it had received has been taken.
    ///
    /// Free entries are zero, which shows how far it had got. The last message that it had begun
    /// may not be whole.
    #[cold]
    pub(crate) fn restore(&mut self) {
        stop(&self.regs, self.mode);
        if core::mem::replace(&mut self.state, State::Broken) != State::Broken {
            let known = self.filled;
            self.has_lost = true;
            while self.filled + self.lent <= self.mask
                && self.is_written(self.next.wrapping_add(self.filled) & self.mask)
            {
                self.filled += self.entry_size;
            }
            if self.filled != known && self.entry_size > SEGMENT {
                self.filled -= self.entry_size;
                self.statistics.lost_messages(1);
            }
        }
        if self.filled == 0 {
            self.restart();
        }
    }

    fn is_written(&self, entry: usize) -> bool {
        let mut pairs = (entry..entry + self.entry_size).step_by(8);
        pairs.any(|offset| {
            self.memory
                .read_words(offset)
                .is_ok_and(|words| words != [0; 2])
        })
    }

    pub(crate) fn audit(&mut self, audit: &mut Audit) {
        let (found, running) = (
            self.regs.read(IMMR).into_raw(),
            self.mode.with_me(true).into_raw(),
        );
        if self.state == State::Running && !audit.check(self.offset, found, !IMMR::MI_MASK, running)
        {
            self.restore();
        }
    }

    pub(crate) fn stop(&mut self) {
        stop(&self.regs, self.mode);
        self.listen(false);
        self.is_closed = true;
    }

    /// Finds the entries that came just before the stop, once the unit has come to rest.
    ///
    /// A disabled unit calls itself empty, so only its pointer shows them. They cannot be a whole
    /// ring, since it was looked at just before.
    #[cold]
    pub(crate) fn backlog(&mut self) -> Option<Backlog> {
        if !self.is_idle() {
            return None;
        }
        if self.state != State::Broken {
            let unseen = self
                .enqueued()
                .ok()
                .map(|end| end.wrapping_sub(self.next + self.filled) & self.mask);
            match unseen.filter(|unseen| unseen + self.filled + self.lent <= self.mask + 1) {
                Some(unseen) => self.filled += unseen,
                None => self.has_lost = true,
            }
        }
        Some(Backlog {
            count: self.filled >> self.entry_size.trailing_zeros(),
            has_lost: self.has_lost,
        })
    }

    pub(crate) fn is_idle(&self) -> bool {
        !self.regs.read(IMSR).mb()
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        self.stop();
        // A message that is half received keeps the unit busy until it times out.
        if !wait_for_stop(|| self.is_idle()) {
            let status = self.regs.read(IMSR).into_raw();
            self.statistics
                .hardware_fault(self.name, "will not stop; leaking its ring", status);
            self.memory.abandon();
        }
        self.regs.write_reg(IMSR::EVENTS);
    }
}
