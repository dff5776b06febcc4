// SPDX-License-Identifier: GPL-2.0

//! The receiving half of a message unit.

use rapidio::mailbox::{
    Fetch,
    Filled,
    ReceiveBuffer,
    MESSAGE_MAX, //
};
use srio_hal::{
    prelude::*,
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
        IMMR, //
    },
    tree::MessageUnit, //
};

/// Frames go back to the hardware this many at a time. The ring is at least twice that, since a
/// pointer that moved by a whole ring would not seem to have moved.
const BATCH: usize = 8;

/// The ring is one allocation, so its size is capped whatever the client asks for.
const FRAMES_MAX: usize = 256;

pub(crate) struct Receiver(Ring);

impl Receiver {
    pub(crate) fn new(
        request: &OpenRequest<'_>,
        unit: &MessageUnit,
        statistics: Arc<Statistics>,
    ) -> Result<Self> {
        let shape = Shape {
            name: "inbound message unit",
            offset: 0x13060 + 0x100 * request.mailbox as u32,
            entries: request.entries.clamp(2 * BATCH, FRAMES_MAX),
            entry_size: MESSAGE_MAX,
            mode: IMMR::zeroed().try_with_frm_siz(regs::size_code(MESSAGE_MAX))?,
        };
        let (regs, line) = (unit.inbound.clone(), unit.received_line.clone());
        Ring::new(request.dev, regs, line, statistics, shape).map(Self)
    }
}

impl srio_hal::Receiver for Receiver {
    fn has_message(&mut self) -> bool {
        self.0.has_entry()
    }

    fn message_is_near(&self) -> bool {
        self.0.next_entry_is_begun()
    }

    fn take<'a>(
        &mut self,
        buffer: ReceiveBuffer,
        fetch: &'a Fetch,
    ) -> Result<(Filled<'a>, Received)> {
        let (memory, frame) = self.0.pop()?;
        let filled = buffer.fill(fetch, memory.bytes(frame, MESSAGE_MAX)?)?;
        // The hardware gives no length, so a shorter message would show the end of this one.
        memory.clear(frame, MESSAGE_MAX)?;
        self.0.release_batch(BATCH * MESSAGE_MAX);
        Ok((filled, Received::default()))
    }

    fn listen(&mut self, listen: bool) {
        if !listen {
            self.0.note_error();
        }
        self.0.listen(listen);
    }

    fn restore(&mut self) {
        self.0.restore();
    }

    fn audit(&mut self, audit: &mut Audit) {
        self.0.audit(audit);
    }

    fn stop(&mut self) {
        self.0.stop();
    }
}
