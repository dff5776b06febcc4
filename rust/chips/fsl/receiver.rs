// SPDX-License-Identifier: GPL-2.0

//! The receiving half of a message unit.
//!
//! A program's frames are the unit's ring. A unit that has stopped can start again only on an empty
//! one, so if the program keeps frames then, the unit moves to a small ring and the CPU copies.

use kernel::io::SysMem;
use rapidio::mailbox::{
    Fetch,
    Filled,
    ReceiveBuffer,
    MESSAGE_MAX, //
};
use srio_hal::{
    prelude::*,
    Backlog,
    Frames,
    Incoming,
    OpenRequest,
    Received, //
};

use crate::{
    inbound::{
        Ring,
        Shape, //
    },
    regs::{
        self,
        Buffer,
        IMMR, //
    },
    tree::MessageUnit, //
};

/// Frames go back to the hardware this many at a time. The ring is at least twice that, since a
/// pointer that moved by a whole ring would not seem to have moved.
const BATCH: usize = 8;

/// The ring is one allocation, so its size is capped whatever the client asks for.
const FRAMES_MAX: usize = 256;

/// How long a stopped unit waits for a program's frames. It refuses all messages meanwhile.
const GRACE: Delta = Delta::from_millis(20);

pub(crate) struct Receiver {
    ring: Ring,
    /// Present while the ring is a program's frames.
    standby: Option<Standby>,
    /// Those frames after the move, since unmapping them may sleep.
    _left: Option<Buffer>,
}

struct Standby {
    memory: Buffer,
    move_at: Option<Deadline>,
}

impl Receiver {
    pub(crate) fn new(
        request: &OpenRequest<'_>,
        unit: &MessageUnit,
        number: usize,
        statistics: Arc<Statistics>,
    ) -> Result<Self> {
        let shape = Shape {
            name: "inbound message unit",
            offset: 0x13060 + 0x100 * number as u32,
            entry_size: MESSAGE_MAX,
            mode: IMMR::zeroed().try_with_frm_siz(regs::size_code(MESSAGE_MAX))?,
        };
        let own = |frames: usize| Buffer::new(request.dev, frames * MESSAGE_MAX);
        let (memory, standby) = match request.frames {
            None => (own(request.entries.clamp(2 * BATCH, FRAMES_MAX))?, None),
            Some(frames) => {
                let size = frames.count() * MESSAGE_MAX;
                let standby = Standby {
                    memory: own(2 * BATCH)?,
                    move_at: None,
                };
                (
                    Buffer::borrow(request.dev, frames.get(0)?.0, 0, size)?,
                    Some(standby),
                )
            }
        };
        let (regs, line) = (unit.inbound.clone(), unit.received_line.clone());
        Ok(Self {
            ring: Ring::new(memory, regs, line, statistics, shape)?,
            standby,
            _left: None,
        })
    }

    /// Has `copy` fetch the waiting message, and gives its frame back to the hardware.
    #[inline(always)]
    fn copy_oldest<R>(&mut self, copy: impl FnOnce(SysMem<'_, [u8]>) -> Result<R>) -> Result<R> {
        let (memory, frame) = self.ring.pop()?;
        let copied = copy(memory.bytes(frame, MESSAGE_MAX)?)?;
        // The hardware gives no length, so a shorter message would show the end of this one.
        memory.clear(frame, MESSAGE_MAX)?;
        self.ring.release_batch(BATCH * MESSAGE_MAX);
        Ok(copied)
    }

    #[inline(never)]
    fn ask_for_message(&mut self) -> bool {
        let has_entry = self.ring.has_entry();
        if !has_entry && self.ring.has_lent() && !self.ring.is_running() {
            self.await_frames();
        }
        has_entry
    }

    #[cold]
    #[inline(never)]
    fn copy_to_frame(&mut self, frames: &Frames, frame: u16) -> Result {
        let (pages, offset) = frames.get(frame)?;
        self.copy_oldest(|message| pages.copy_from(offset, message))
    }

    /// Moves a stopped unit that has waited long enough for a program's frames.
    #[cold]
    fn await_frames(&mut self) {
        let ring = &mut self.ring;
        let moved = self.standby.take_if(|standby| {
            let move_at = standby
                .move_at
                .get_or_insert_with(|| Deadline::after(GRACE));
            move_at.has_passed() && ring.move_to(&mut standby.memory).is_ok()
        });
        if let Some(standby) = moved {
            self._left = Some(standby.memory);
        }
    }
}

impl srio_hal::Receiver for Receiver {
    fn has_message(&mut self) -> bool {
        self.ring.knows_of_entry() || self.ask_for_message()
    }

    fn message_is_near(&self) -> bool {
        self.ring.next_entry_is_begun()
    }

    fn take<'a>(
        &mut self,
        buffer: ReceiveBuffer,
        fetch: &'a Fetch,
    ) -> Result<(Filled<'a>, Received)> {
        let filled = self.copy_oldest(|message| buffer.fill(fetch, message))?;
        Ok((filled, Received::default()))
    }

    fn deliver(&mut self, frames: &Frames, next: u16) -> Result<Incoming> {
        let is_copy = self.standby.is_none();
        let frame = if is_copy {
            self.copy_to_frame(frames, next)?;
            next
        } else {
            (self.ring.lend()? / MESSAGE_MAX) as u16
        };
        Ok(Incoming {
            frame,
            is_copy,
            follows_loss: self.ring.take_loss(),
            received: Received::default(),
        })
    }

    fn release(&mut self, count: usize) {
        if let Some(standby) = &mut self.standby {
            self.ring.take_back(count);
            standby.move_at.take_if(|_| !self.ring.has_lent());
        }
    }

    fn can_listen(&self) -> bool {
        !self.ring.has_lent()
    }

    fn listen(&mut self, listen: bool) {
        if !listen {
            self.ring.note_error();
        }
        self.ring.listen(listen);
    }

    fn restore(&mut self) {
        self.ring.restore();
    }

    fn audit(&mut self, audit: &mut Audit) {
        self.ring.audit(audit);
    }

    fn stop(&mut self) {
        self.ring.stop();
    }

    fn backlog(&mut self) -> Option<Backlog> {
        self.ring.backlog()
    }
}
