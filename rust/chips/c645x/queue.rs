// SPDX-License-Identifier: GPL-2.0

//! A list of descriptors that the hardware follows, in either direction.
//!
//! The hardware may read a descriptor's link just before software sets it. It then marks that
//! descriptor as the end of the queue and stops. So each completion is examined once, in order, and
//! no frame is used again before that.

use kernel::io::register::Register;
use srio_common::Fifo;
use srio_hal::prelude::*;

use crate::{
    hardware::Hardware,
    memory::Frame,
    regs::{
        self,
        Indexed, //
    }, //
};

/// Where the registers of a queue are, which is all that the two directions differ in.
pub(crate) struct Direction {
    head: usize,
    completion: usize,
    teardown: usize,
    clear: usize,
}

impl Direction {
    pub(crate) const TRANSMIT: Self = Self {
        head: regs::TXDMA_HDP::OFFSET,
        completion: regs::TXDMA_CP::OFFSET,
        teardown: regs::TX_QUEUE_TEARDOWN::OFFSET,
        clear: regs::TX_CPPI_ICCR::OFFSET,
    };
    pub(crate) const RECEIVE: Self = Self {
        head: regs::RXDMA_HDP::OFFSET,
        completion: regs::RXDMA_CP::OFFSET,
        teardown: regs::RX_QUEUE_TEARDOWN::OFFSET,
        clear: regs::RX_CPPI_ICCR::OFFSET,
    };
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// The hardware will not look at a link until it is given a new head.
    Stopped,
    Running,
    TearingDown,
}

/// Frames in their order: first the completed, then the hardware's, then those that wait for it.
pub(crate) struct Queue {
    hardware: Arc<Hardware>,
    registers: Direction,
    /// Its own among the queues of its direction.
    bit: u32,
    frames: Fifo<Frame>,
    completed: usize,
    /// The completed frames and the hardware's.
    handed_over: usize,
    state: State,
    /// The last completion, until the hardware is told that it has been seen.
    unacknowledged: Option<Frame>,
}

impl Queue {
    pub(crate) fn new(
        hardware: Arc<Hardware>,
        direction: Direction,
        number: usize,
        capacity: usize,
    ) -> Result<Self> {
        Ok(Self {
            hardware,
            registers: Direction {
                head: direction.head + 4 * number,
                completion: direction.completion + 4 * number,
                ..direction
            },
            bit: 1 << number,
            frames: Fifo::new(capacity)?,
            completed: 0,
            handed_over: 0,
            state: State::Stopped,
            unacknowledged: None,
        })
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.frames.len()
    }

    /// Returns how many frames have completed and are yet to be popped.
    #[inline]
    pub(crate) fn completed(&self) -> usize {
        self.completed
    }

    /// Returns how many frames the hardware has.
    #[inline]
    pub(crate) fn in_hardware(&self) -> usize {
        self.handed_over - self.completed
    }

    pub(crate) fn oldest(&self) -> Option<Frame> {
        self.frames.get(0).copied()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Frame> + '_ {
        self.frames.iter().copied()
    }

    #[inline]
    pub(crate) fn push(&mut self, frame: Frame) -> Result {
        self.frames.push(frame)
    }

    /// Removes the oldest frame, if it has completed.
    #[inline]
    pub(crate) fn pop(&mut self) -> Option<Frame> {
        self.completed = self.completed.checked_sub(1)?;
        self.handed_over -= 1;
        self.frames.pop()
    }

    /// Gives the hardware waiting frames until it has `limit` or one cannot be described,
    /// and restarts it if it has stopped.
    pub(crate) fn hand_over(
        &mut self,
        limit: usize,
        mut describe: impl FnMut(Frame) -> Option<(regs::ROUTE, regs::STATUS)>,
    ) {
        if self.is_tearing_down() {
            return;
        }
        let memory = &self.hardware.memory;
        let descriptors = memory.descriptors();
        while self.handed_over - self.completed < limit {
            let Some(&frame) = self.frames.get(self.handed_over) else {
                break;
            };
            let Some((route, status)) = describe(frame) else {
                break;
            };
            let index = frame.index();
            descriptors.set(index, regs::NEXT::zeroed());
            descriptors.set(
                index,
                regs::BUFFER::from_raw(memory.page_address(frame.page())),
            );
            descriptors.set(index, route);
            descriptors.set(
                index,
                status.with_sop(true).with_eop(true).with_ownership(true),
            );

            let last = (self.completed..self.handed_over).next_back();
            if let Some(tail) = last.and_then(|age| self.frames.get(age)) {
                let link = regs::NEXT::from_raw(memory.descriptor_address(frame));
                descriptors.set(tail.index(), link);
            }
            self.handed_over += 1;
        }

        if let (State::Stopped, Some(head)) = (self.state, self.head()) {
            // The hardware may not have cleared its pointer yet, and forbids a write until then.
            if self.read(self.registers.head) == 0 {
                self.write(self.registers.head, memory.descriptor_address(head));
                self.state = State::Running;
            }
        }
    }

    /// Returns the oldest of the hardware's frames.
    #[inline]
    pub(crate) fn head(&self) -> Option<Frame> {
        self.frames
            .get(self.completed)
            .copied()
            .filter(|_| self.completed < self.handed_over)
    }

    /// Examines the next completion, if there is one. [`Queue::hand_over`] must follow the last.
    pub(crate) fn complete(&mut self) -> Option<regs::STATUS> {
        let frame = self.head()?;
        let status = self.hardware.memory.status(frame);
        // Memory that a reset has wiped would otherwise read as a success.
        if status.ownership() || status.teardown_complete() || !status.sop() {
            return None;
        }
        self.completed += 1;
        self.unacknowledged = Some(frame);
        if status.eoq() && self.state == State::Running {
            self.state = State::Stopped;
        }
        Some(status)
    }

    /// Drops the interrupt for the completions so far, and returns whether there were any.
    ///
    /// One that happens meanwhile may raise no interrupt, so the caller has to look again.
    pub(crate) fn acknowledge(&mut self) -> bool {
        let Some(frame) = self.unacknowledged.take() else {
            return false;
        };
        let address = self.hardware.memory.descriptor_address(frame);
        self.write(self.registers.completion, address);
        true
    }

    /// Asks the hardware to stop, which it does once the messages that it has begun are over.
    pub(crate) fn tear_down(&mut self) {
        self.state = State::TearingDown;
        self.write(self.registers.teardown, self.bit);
    }

    #[inline]
    pub(crate) fn is_tearing_down(&self) -> bool {
        self.state == State::TearingDown
    }

    /// Returns whether a teardown is over. That of an idle queue raises no interrupt.
    pub(crate) fn is_torn_down(&self) -> bool {
        self.read(self.registers.teardown) & self.bit == 0 && self.read(self.registers.head) == 0
    }

    /// Takes the hardware's frames back after a teardown or a reset. They wait for it again.
    pub(crate) fn reclaim(&mut self) {
        (self.handed_over, self.state) = (self.completed, State::Stopped);
        self.unacknowledged = None;

        // A teardown leaves a mark of its own here, unless the queue was idle.
        self.write(
            self.registers.completion,
            self.read(self.registers.completion),
        );
        self.write(self.registers.clear, self.bit);
    }

    /// As [`Queue::reclaim`], but the completed frames wait again too, and only those to `keep`.
    pub(crate) fn rewind(&mut self, mut keep: impl FnMut(Frame) -> bool) {
        self.completed = 0;
        self.reclaim();
        self.frames.retain(|&frame| keep(frame));
    }

    fn read(&self, offset: usize) -> u32 {
        self.hardware.regs.try_read32(offset).unwrap_or(u32::MAX)
    }

    fn write(&self, offset: usize, value: u32) {
        let _ = self.hardware.regs.try_write32(value, offset);
    }
}
