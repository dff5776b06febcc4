// SPDX-License-Identifier: GPL-2.0

//! Tells a sender when the link has been tested since its request went unanswered.
//!
//! A partner whose output has stopped keeps its answers for any time, and recovery sets them free.
//! One of them would then complete whatever had been sent in its request's place.

use kernel::{
    prelude::*,
    sync::{
        atomic::{
            Acquire,
            Atomic,
            Full,
            Relaxed,
            Release, //
        },
        Arc, //
    }, //
};

/// Counts a link's doubts. Both numbers wrap.
pub(super) struct Doubts {
    raised: Atomic<u32>,
    settled: Atomic<u32>,
}

/// A test of the link that somebody has asked for.
pub(crate) struct Doubt {
    doubts: Arc<Doubts>,
    number: u32,
}

impl Doubts {
    pub(super) fn new() -> Result<Arc<Self>> {
        let doubts = Self {
            raised: Atomic::new(0),
            settled: Atomic::new(0),
        };
        Ok(Arc::new(doubts, GFP_KERNEL)?)
    }

    pub(super) fn raise(self: &Arc<Self>) -> Doubt {
        Doubt {
            doubts: self.clone(),
            number: self.raised.fetch_add(1, Full).wrapping_add(1),
        }
    }

    pub(super) fn raised(&self) -> u32 {
        self.raised.load(Acquire)
    }

    /// Settles the first `count` doubts, and returns whether any of them was still open.
    pub(super) fn settle(&self, count: u32) -> bool {
        let were_open = self.settled.load(Relaxed) != count;
        self.settled.store(count, Release);
        were_open
    }
}

impl Doubt {
    /// Whether the link has since been found to work, or been closed to traffic.
    pub(crate) fn is_settled(&self) -> bool {
        self.doubts.settled.load(Acquire).wrapping_sub(self.number) as i32 >= 0
    }
}
