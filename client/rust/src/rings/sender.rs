// SPDX-License-Identifier: GPL-2.0

//! The sending half of a mailbox with rings.
//!
//! Each buffer is free, in flight or retired, and only a free one is ever lent out. So no more
//! sends are in flight than there are buffers, and neither ring can be overrun.

use super::shared::Shared;
use crate::{
    error::{Error, Result, SendError},
    sys::{self, Mapping},
};
use rustix::{event::PollFlags, io::Errno, mm::ProtFlags};
use srio_uapi::{self as abi, MESSAGE_MAX, Outcome};
use std::{
    ops::{Deref, DerefMut},
    os::fd::{AsFd, BorrowedFd},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

const MOST: usize = abi::SEND_BUFFERS_MAX as usize;

/// Sends messages from buffers that the controller reads in place.
///
/// Every [submitted](Buffer::submit) message gets one [`Completion`]. Those for one device leave
/// in order, but one can fail and the next succeed. Wait for all before dropping this.
#[derive(Debug)]
pub struct Sender {
    shared: Arc<Shared>,
    buffers: Mapping,
    /// A stack of the free buffers' numbers, so that the one in the cache is used next.
    free: Box<[u16; MOST]>,
    free_count: usize,
    submitted: u32,
    completed: u32,
    /// How many completions have been made up for sends that a removed port never took.
    stranded: u32,
}

impl Sender {
    pub(super) fn new(shared: Arc<Shared>, count: usize) -> Result<Self> {
        let (length, access) = (count * MESSAGE_MAX, ProtFlags::READ | ProtFlags::WRITE);
        Ok(Self {
            buffers: Mapping::new(&shared.file, abi::MAP_SEND_BUFFERS, length, access)?,
            shared,
            free: Box::new(std::array::from_fn(|at| {
                count.saturating_sub(at + 1) as u16
            })),
            free_count: count,
            submitted: 0,
            completed: 0,
            stranded: 0,
        })
    }

    /// How many buffers there are, numbered from 0.
    pub fn buffers(&self) -> usize {
        self.buffers.len() / MESSAGE_MAX
    }

    /// How many submitted messages have not come out of [`completions`](Self::completions) yet.
    #[inline]
    pub fn in_flight(&self) -> usize {
        let settled = self.completed.wrapping_add(self.stranded);
        self.submitted.wrapping_sub(settled) as usize
    }

    /// Lends a free buffer, if there is one. It stays free unless it is submitted.
    #[inline]
    pub fn buffer(&mut self) -> Option<Buffer<'_>> {
        let index = self.free[self.free_count.checked_sub(1)? % MOST];
        Some(Buffer {
            sender: self,
            index,
        })
    }

    /// Lends buffer `index` if that is free, as for sending a failed message again.
    pub fn buffer_at(&mut self, index: usize) -> Option<Buffer<'_>> {
        let free = &mut self.free[..self.free_count];
        let at = free.iter().rposition(|&it| usize::from(it) == index)?;
        free.swap(at, free.len() - 1);
        self.buffer()
    }

    /// Has the driver take what has been submitted, and the buffers of released arrivals.
    /// It never waits.
    pub fn kick(&self) -> Result<()> {
        self.shared.kick()
    }

    /// Does a kick, and waits for a completion. Returns `false` if the time ran out, and at once
    /// if nothing is in flight.
    pub fn wait(&self, timeout: Option<Duration>) -> Result<bool> {
        if self.in_flight() == 0 {
            let cause = "the sending side is not open, or all its buffers are retired";
            return match self.free_count {
                0 => Err(Error::new(Errno::BADF, cause)),
                _ => self.kick().map(|()| false),
            };
        }
        self.unless_stranded(sys::wait(self, PollFlags::OUT, timeout))
    }

    /// Holds the news of a removal back until every send has had its completion.
    pub(super) fn unless_stranded(&self, ready: Result<bool>) -> Result<bool> {
        match ready {
            Err(_) if self.is_gone() && self.in_flight() > 0 => Ok(true),
            ready => ready,
        }
    }

    /// The results that have come. Taking one frees its buffer, unless that is retired.
    #[inline]
    pub fn completions(&mut self) -> Completions<'_> {
        // Read first, so that no completion of the driver's can follow `end` if it is set.
        let gone = self.is_gone();
        let end = self
            .shared
            .layout()
            .completion
            .produced
            .load(Ordering::Acquire);
        Completions {
            sender: self,
            end,
            gone,
        }
    }

    /// Whether the port has been removed. What is submitted then completes as not sent.
    #[inline]
    pub fn is_gone(&self) -> bool {
        self.shared.is_gone()
    }
}

impl AsFd for Sender {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.shared.file.as_fd()
    }
}

/// A free send buffer. It still holds what was last put in it, apart from the driver's padding.
#[derive(Debug)]
pub struct Buffer<'a> {
    sender: &'a mut Sender,
    /// The top of the stack of free ones.
    index: u16,
}

impl Buffer<'_> {
    /// Its number, by which its [`Completion`] names it.
    #[inline]
    pub fn index(&self) -> usize {
        self.index.into()
    }

    /// Queues its first `length` bytes for device `id`. They leave at the next kick or wait, if
    /// not before. A length that is not 1 to 4096 completes as not sent.
    #[inline]
    pub fn submit(self, id: u16, length: usize) {
        let Self { sender, index } = self;
        let entry = abi::Submission {
            buffer: index,
            length: u16::try_from(length).unwrap_or(0),
            destid: id,
            reserved: 0,
        };
        let (layout, at) = (sender.shared.layout(), sender.submitted);
        sender.free_count -= 1;
        sender.submitted = at.wrapping_add(1);
        // SAFETY: A buffer was free, so the driver is done with this entry, and it does not look
        // at it again before the store below.
        unsafe { layout.sends.at(at).write(entry) };
        layout
            .send
            .produced
            .store(sender.submitted, Ordering::Release);
    }

    #[inline]
    fn as_raw(&self) -> *mut [u8; MESSAGE_MAX] {
        let first = self.sender.buffers.as_ptr().cast::<[u8; MESSAGE_MAX]>();
        first.wrapping_add(self.index())
    }
}

impl Deref for Buffer<'_> {
    type Target = [u8; MESSAGE_MAX];

    #[inline]
    fn deref(&self) -> &Self::Target {
        // SAFETY: A free buffer is within the mapping, and neither driver nor controller uses it.
        unsafe { &*self.as_raw() }
    }
}

impl DerefMut for Buffer<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        // SAFETY: As in `deref`, and `self` has the only borrow of the sender.
        unsafe { &mut *self.as_raw() }
    }
}

/// The iterator of [`Sender::completions`]. What it is not asked for stays for the next.
#[derive(Debug)]
#[must_use = "a buffer is not free until its completion has been taken"]
pub struct Completions<'a> {
    sender: &'a mut Sender,
    end: u32,
    gone: bool,
}

impl Iterator for Completions<'_> {
    type Item = Completion;

    #[inline]
    fn next(&mut self) -> Option<Completion> {
        let sender = &mut *self.sender;
        let (layout, at) = (sender.shared.layout(), sender.completed);
        let entry = if at != self.end {
            sender.completed = at.wrapping_add(1);
            // SAFETY: The driver wrote this before `end`, and will not again before another
            // message is submitted.
            unsafe { layout.completions.at(at).read() }
        } else if self.gone && sender.in_flight() > 0 {
            // The driver has completed as many as it took, so the rest start at that count.
            let entry = layout.sends.at(at.wrapping_add(sender.stranded));
            sender.stranded = sender.stranded.wrapping_add(1);
            abi::Completion {
                // SAFETY: Only this sender writes that ring.
                buffer: unsafe { entry.read() }.buffer,
                result: Outcome::NotSent as u16,
                ..Default::default()
            }
        } else {
            return None;
        };
        let completion = Completion(entry);
        if !completion.is_retired() {
            sender.free[sender.free_count % MOST] = entry.buffer;
            sender.free_count += 1;
        }
        Some(completion)
    }
}

impl Drop for Completions<'_> {
    #[inline]
    fn drop(&mut self) {
        let counts = &self.sender.shared.layout().completion;
        counts
            .consumed
            .store(self.sender.completed, Ordering::Release);
    }
}

/// What became of one submitted message.
#[derive(Clone, Copy, Debug)]
pub struct Completion(abi::Completion);

impl Completion {
    /// The [number](Buffer::index) of the buffer that held it.
    #[inline]
    pub fn buffer(&self) -> usize {
        self.0.buffer.into()
    }

    /// `Ok` if the device has it.
    #[inline]
    pub fn result(&self) -> Result<(), SendError> {
        match self.0.result {
            result if result == Outcome::Delivered as u16 => Ok(()),
            result => Err(SendError::from_completion(result, self.0.reason)),
        }
    }

    /// Whether a broken controller may still read the buffer, which is then never lent again.
    #[inline]
    pub fn is_retired(&self) -> bool {
        self.0.flags & abi::RETIRED != 0
    }
}
