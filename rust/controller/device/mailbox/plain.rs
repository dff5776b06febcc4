// SPDX-License-Identifier: GPL-2.0

//! `read` and `write` of a mailbox, for which the driver takes the program's ends of the rings.

use kernel::uaccess::UserSlice;
use srio_hal::{
    prelude::*,
    Frames, //
};
use srio_uapi::{
    self as abi,
    Arrival,
    Completion,
    Reason,
    Submission, //
};

use super::super::outcome;
use crate::{
    mailbox::{
        Consumer,
        Producer,
        Rings, //
    },
    wakeup::{
        Wait,
        Wakeup, //
    }, //
};

/// The fields of an [`abi::Message`] before its data.
type Header = [u16; 4];
const HEADER: usize = core::mem::offset_of!(abi::Message, data);

/// What has become of a send buffer.
#[derive(Clone, Copy, PartialEq)]
enum Buffer {
    Free,
    Taken,
    /// It is in flight, and its writer has been killed.
    Orphaned,
    Completed(Completion),
    Retired,
}

impl Buffer {
    fn after(completion: Completion) -> Self {
        match completion.flags & abi::RETIRED {
            0 => Self::Free,
            _ => Self::Retired,
        }
    }
}

struct Sends {
    ring: Producer<Submission>,
    completions: Consumer<Completion>,
    buffers: KVec<Buffer>,
}

impl Sends {
    fn set(&mut self, buffer: u16, state: Buffer) {
        if let Some(place) = self.buffers.get_mut(usize::from(buffer)) {
            *place = state;
        }
    }

    fn take_buffer(&mut self) -> Result<Option<u16>> {
        self.collect();
        let free = self.buffers.iter().position(|&it| it == Buffer::Free);
        match free.map(|buffer| buffer as u16) {
            None if self.are_all_retired() => Err(EIO),
            free => Ok(free.inspect(|&buffer| self.set(buffer, Buffer::Taken))),
        }
    }

    fn get(&self, buffer: u16) -> Option<Buffer> {
        self.buffers.get(usize::from(buffer)).copied()
    }

    fn are_all_retired(&self) -> bool {
        self.buffers.iter().all(|&it| it == Buffer::Retired)
    }

    /// Keeps each completion for its writer.
    fn collect(&mut self) {
        for _ in 0..self.completions.available() {
            let completion = self.completions.peek();
            let state = match self.get(completion.buffer) {
                Some(Buffer::Orphaned) => Buffer::after(completion),
                _ => Buffer::Completed(completion),
            };
            self.set(completion.buffer, state);
            self.completions.consume(1);
        }
    }

    fn completion(&mut self, buffer: u16) -> Option<Completion> {
        self.collect();
        match self.get(buffer)? {
            Buffer::Completed(completion) => Some(completion),
            _ => None,
        }
    }

    /// Notes that the writer is done with `buffer`, which it has or has not submitted.
    fn give_back(&mut self, buffer: u16, was_submitted: bool) {
        let state = match self.completion(buffer) {
            Some(completion) => Buffer::after(completion),
            None if was_submitted => Buffer::Orphaned,
            None => Buffer::Free,
        };
        self.set(buffer, state);
    }
}

/// No lock is held while a writer waits, so one whose peer is slow holds up no other.
#[pin_data]
pub(super) struct Plain {
    #[pin]
    sends: Mutex<Sends>,
    #[pin]
    arrivals: Mutex<Consumer<Arrival>>,
}

impl Plain {
    pub(super) fn new(rings: &Rings, send_buffers: usize) -> Result<Pin<KBox<Self>>> {
        let sends = Sends {
            ring: rings.producer(),
            completions: rings.consumer(),
            buffers: KVec::from_elem(Buffer::Free, send_buffers, GFP_KERNEL_ACCOUNT)?,
        };
        let arrivals = rings.consumer();
        let init = pin_init!(Self {
            sends <- new_mutex!(sends),
            arrivals <- new_mutex!(arrivals),
        });
        KBox::pin_init(init, GFP_KERNEL_ACCOUNT)
    }

    /// Returns whether a write would not have to wait for a buffer.
    pub(super) fn is_writable(&self) -> bool {
        let mut sends = self.sends.lock();
        sends.collect();
        !sends.buffers.is_empty()
            && (sends.buffers.contains(&Buffer::Free) || sends.are_all_retired())
    }

    /// Sends the [`abi::Message`] in `size` bytes at `from`, and waits for its result.
    pub(super) fn write(
        &self,
        frames: &Frames,
        (from, size): (UserPtr, usize),
        (wakeup, wait): (&Wakeup, Wait),
        kick: impl FnOnce(),
    ) -> Result {
        let room = size.checked_sub(HEADER).ok_or(EINVAL)?;
        let [destid, length, _, reserved]: Header = UserSlice::new(from, HEADER).reader().read()?;
        match usize::from(length) {
            length if length > abi::MESSAGE_MAX => return Err(EMSGSIZE),
            length if length == 0 || length > room || reserved != 0 => return Err(EINVAL),
            _ => {}
        }

        let buffer = wakeup.wait_for(wait, || self.sends.lock().take_buffer())?;
        let copied = frames.get(buffer).and_then(|(pages, offset)| {
            pages.copy_from_user(offset, from.wrapping_byte_add(HEADER), length.into())
        });
        let completion = copied.and_then(|()| {
            let mut sends = self.sends.lock();
            sends.ring.push(Submission {
                buffer,
                length,
                destid,
                reserved,
            });
            sends.ring.publish();
            drop(sends);
            kick();
            // A call that a signal had cut short would be made again, and send a second message.
            wakeup.wait_for(Wait::UntilKilled, || {
                Ok(self.sends.lock().completion(buffer))
            })
        });
        self.sends.lock().give_back(buffer, copied.is_ok());
        wakeup.wake();
        Reason::from_raw(completion?.reason.into())
            .map_or(Ok(()), |reason| Err(outcome::error(reason)))
    }

    /// Moves the oldest message, if there is one, to the `size` bytes at `to`. Returns how many it took.
    pub(super) fn read(&self, frames: &Frames, to: UserPtr, size: usize) -> Result<Option<usize>> {
        let mut arrivals = self.arrivals.lock();
        if arrivals.available() == 0 {
            return Ok(None);
        }
        let arrival = arrivals.peek();
        let (length, (pages, offset)) = (usize::from(arrival.length), frames.get(arrival.buffer)?);
        if size < HEADER + length {
            return Err(EMSGSIZE);
        }
        let header: Header = [arrival.source, arrival.length, arrival.flags, 0];
        UserSlice::new(to, HEADER).writer().write(&header)?;
        pages.copy_to_user(offset, to.wrapping_byte_add(HEADER), length)?;
        arrivals.consume(1);
        Ok(Some(HEADER + length))
    }
}
