// SPDX-License-Identifier: GPL-2.0

//! Tells senders when the fabric has been looked at since a request went unanswered.
//!
//! A switch can keep packets for any time: answers while its output to us is stopped, and requests
//! while their card takes none. Once set free, they would complete whatever was sent in their place.

use kernel::sync::atomic::{
    Acquire,
    Release, //
};
use srio_support::prelude::*;

/// How many of the latest doubts have their id remembered.
const SUSPECTS: u32 = 16;

/// Counts a link's doubts. Both numbers wrap.
#[pin_data]
pub struct Doubts {
    raised: Atomic<u32>,
    settled: Atomic<u32>,
    /// The id that did not answer, at each doubt's number.
    suspects: [Atomic<u32>; SUSPECTS as usize],
    #[pin]
    raising: SpinLockIrq<()>,
}

/// A look at the link and its switch that somebody has asked for.
pub struct Doubt {
    doubts: Arc<Doubts>,
    number: u32,
}

impl Doubts {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            raised: Atomic::new(0),
            settled: Atomic::new(0),
            suspects: [const { Atomic::new(0) }; SUSPECTS as usize],
            raising <- new_spinlock_irq!(()),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    pub(crate) fn raise(self: &Arc<Self>, id: Option<u16>) -> Doubt {
        let _raising = self.raising.lock();
        let number = self.raised().wrapping_add(1);
        self.suspect(number)
            .store(id.map_or(u32::MAX, u32::from), Relaxed);
        self.raised.store(number, Release);
        Doubt {
            doubts: self.clone(),
            number,
        }
    }

    fn suspect(&self, number: u32) -> &Atomic<u32> {
        &self.suspects[(number % SUSPECTS) as usize]
    }

    /// Whether an open doubt is about `id`.
    #[inline]
    pub(crate) fn concern(&self, id: u16) -> bool {
        let (settled, raised) = (self.settled.load(Acquire), self.raised());
        (0..raised.wrapping_sub(settled).min(SUSPECTS))
            .any(|age| self.suspect(raised.wrapping_sub(age)).load(Relaxed) == id.into())
    }

    /// Returns how many there have been.
    #[inline]
    pub fn raised(&self) -> u32 {
        self.raised.load(Acquire)
    }

    /// Settles the first `count` doubts, and returns whether any of them was still open.
    pub fn settle(&self, count: u32) -> bool {
        let were_open = self.settled.load(Relaxed) != count;
        self.settled.store(count, Release);
        were_open
    }
}

impl Doubt {
    /// Whether nothing is held up any more, as far as recovery can tell.
    pub fn is_settled(&self) -> bool {
        self.doubts.settled.load(Acquire).wrapping_sub(self.number) as i32 >= 0
    }
}
