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
    Completed(Completion),
    Retired,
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
        let free = self.buffers.iter().position(|&it| it == Buffer::Free);
        match free.map(|buffer| buffer as u16) {
            None if self.buffers.iter().all(|&it| it == Buffer::Retired) => Err(EIO),
            free => Ok(free.inspect(|&buffer| self.set(buffer, Buffer::Taken))),
        }
    }

    /// Hands every completion to its writer, and returns that of `buffer`.
    fn completion(&mut self, buffer: u16) -> Option<Completion> {
        for _ in 0..self.completions.available() {
            let completion = self.completions.peek();
            self.set(completion.buffer, Buffer::Completed(completion));
            self.completions.consume(1);
        }
        match self.buffers.get(usize::from(buffer)) {
            Some(&Buffer::Completed(completion)) => Some(completion),
            _ => None,
        }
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

    pub(super) fn has_free_buffer(&self) -> bool {
        self.sends.lock().buffers.contains(&Buffer::Free)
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
        let send = || {
            let (pages, offset) = frames.get(buffer)?;
            pages.copy_from_user(offset, from.wrapping_byte_add(HEADER), length.into())?;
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
            wakeup.wait_for(Wait::ToTheEnd, || Ok(self.sends.lock().completion(buffer)))
        };
        let completion = send();

        let is_retired = completion.is_ok_and(|it| it.flags & abi::RETIRED != 0);
        self.sends.lock().set(
            buffer,
            if is_retired {
                Buffer::Retired
            } else {
                Buffer::Free
            },
        );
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
