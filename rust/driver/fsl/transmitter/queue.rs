// SPDX-License-Identifier: GPL-2.0

//! The messages in a unit's ring, each at the index of its descriptor.

use kernel::prelude::*;

#[derive(Clone, Copy, Default)]
pub(super) struct Message {
    pub(super) slot: u16,
    pub(super) destination: u16,
    pub(super) size: u32,
}

/// It has two places for each of the client's slots, so it is never full.
pub(super) struct Queue {
    /// The length is a power of two.
    messages: KVec<Message>,
    oldest: usize,
    end: usize,
}

impl Queue {
    pub(super) fn new(descriptors: usize) -> Result<Self> {
        Ok(Self {
            messages: KVec::from_elem(Message::default(), descriptors, GFP_KERNEL)?,
            oldest: 0,
            end: 0,
        })
    }

    #[inline]
    fn wrap(&self, index: usize) -> usize {
        index & self.messages.len().wrapping_sub(1)
    }

    /// Returns the index that the next message will get.
    #[inline]
    pub(super) fn end(&self) -> usize {
        self.end
    }

    /// Returns how far `index` is past the oldest message, if it is an index at all.
    pub(super) fn place_of(&self, index: usize) -> Option<usize> {
        (index < self.messages.len()).then(|| self.wrap(index.wrapping_sub(self.oldest)))
    }

    pub(super) fn len(&self) -> usize {
        self.wrap(self.end.wrapping_sub(self.oldest))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.end == self.oldest
    }

    /// Returns the message that has `n` older ones before it.
    pub(super) fn get(&self, n: usize) -> Option<Message> {
        let message = self.messages.get(self.wrap(self.oldest.wrapping_add(n)));
        message.filter(|_| n < self.len()).copied()
    }

    #[inline]
    pub(super) fn push(&mut self, message: Message) -> Result {
        let end = self.end;
        *self.messages.get_mut(end).ok_or(EINVAL)? = message;
        self.end = self.wrap(end + 1);
        Ok(())
    }

    /// Removes up to `count` of the oldest messages, and shows each to `removed`.
    #[inline]
    pub(super) fn remove(&mut self, count: usize, mut removed: impl FnMut(&Message)) {
        let count = count.min(self.len());
        let (front, back) = self
            .messages
            .split_at_checked(self.oldest)
            .unwrap_or_default();
        let (first, _) = back.split_at_checked(count).unwrap_or((back, &[]));
        first.iter().for_each(&mut removed);
        front.iter().take(count - first.len()).for_each(removed);
        self.oldest = self.wrap(self.oldest + count);
    }

    /// Removes the messages for which `keep` is false. The others change their indices.
    pub(super) fn retain(&mut self, mut keep: impl FnMut(&Message) -> bool) {
        for _ in 0..self.len() {
            let oldest = self.get(0);
            self.remove(1, |_| {});
            if let Some(message) = oldest.filter(&mut keep) {
                // The index of the end is always valid.
                let _ = self.push(message);
            }
        }
    }

    /// Moves the messages to the start of the ring.
    pub(super) fn rewind(&mut self) {
        let (len, oldest) = (self.len(), self.oldest.min(self.messages.len()));
        self.messages.rotate_left(oldest);
        (self.oldest, self.end) = (0, len);
    }
}
