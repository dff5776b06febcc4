// SPDX-License-Identifier: GPL-2.0

//! Transfers by a load/store unit, a page at a time. The CPU copies each to or from the DSP.

use rapidio::dma::{
    Limits,
    Method,
    Part, //
};
use srio_common::Turn;
use srio_hal::{
    prelude::*,
    Progress, //
};

use crate::{
    lsu::{
        Kind,
        Lsu,
        Request, //
    },
    memory::PAGE, //
};

/// A page takes less than this on the slowest link, unless its peer is slow.
const SPIN: Delta = Delta::from_micros(50);
/// The interval between later looks, and between attempts while the flow is stopped.
const POLL: Delta = Delta::from_micros(100);

pub(crate) struct Engine {
    lsu: Lsu,
    turn: Arc<Turn>,
    /// A part's bytes in one piece.
    page: KVec<u8>,
    occupied: bool,
}

impl Engine {
    pub(crate) fn new(lsu: Lsu, turn: Arc<Turn>) -> Result<Self> {
        Ok(Self {
            lsu,
            turn,
            page: KVec::from_elem(0, PAGE, GFP_KERNEL)?,
            occupied: false,
        })
    }

    fn issue(&mut self, part: &Part) -> Result {
        let kind = match part.method() {
            Method::Read => Kind::Read,
            Method::Write => Kind::Write,
            Method::WriteAcknowledged => Kind::WriteAcknowledged,
            Method::Stream => Kind::Stream,
        };
        self.lsu
            .start(&Request::new(kind, part.id(), part.address(), part.size()))
    }

    fn finish(&mut self, part: &Part) -> Result {
        self.occupied = false;
        if matches!(part.method(), Method::Read) {
            let bytes = self.page.get_mut(..part.size()).ok_or(EINVAL)?;
            self.lsu.unload(bytes)?;
            part.copy_from(bytes)?;
        }
        Ok(())
    }
}

impl srio_hal::Engine for Engine {
    fn turn(&self) -> Arc<Turn> {
        self.turn.clone()
    }

    fn limits(&self, address: u64) -> Limits {
        // Only the ends of a transfer then need short packets, and no request crosses 4 GiB.
        Limits {
            bytes: PAGE - address as usize % PAGE,
            segments: usize::MAX,
        }
    }

    fn start(&mut self, part: &Part) -> Result<bool> {
        if self.occupied {
            return Ok(false);
        }
        self.lsu.check_ready()?;
        if !matches!(part.method(), Method::Read) {
            let bytes = self.page.get_mut(..part.size()).ok_or(EINVAL)?;
            part.copy_to(bytes)?;
            self.lsu.load(bytes)?;
        }
        self.issue(part)?;
        self.occupied = true;
        Ok(true)
    }

    fn poll(&mut self, oldest: &Part) -> Progress {
        let started = Instant::<Monotonic>::now();
        let mut result = self.lsu.result();
        while result.is_none() && started.elapsed() < SPIN {
            result = self.lsu.result();
        }
        match result {
            None => Progress::PollAfter(POLL),
            Some(Err(error)) if error == EAGAIN => match self.issue(oldest) {
                Ok(()) => Progress::PollAfter(POLL),
                failure => Progress::Ended(failure),
            },
            Some(result) => Progress::Ended(result.and_then(|()| self.finish(oldest))),
        }
    }

    fn is_bus_master(&self) -> bool {
        false
    }

    fn stop(&mut self) -> bool {
        self.occupied = false;
        !self.lsu.is_busy()
    }
}
