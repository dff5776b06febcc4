// SPDX-License-Identifier: GPL-2.0

//! Another device's memory, mapped.

mod double_word;

use crate::{
    error::{Error, Result},
    port::Port,
    sys::{self, Mapping},
};
use double_word::Instruction;
use rustix::{io::Errno, mm::ProtFlags};
use srio_uapi as abi;
use std::sync::atomic::{Ordering, fence};

/// What a store to a window sends. Neither is acknowledged.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Stores {
    /// NWRITE.
    Posted,
    /// SWRITE, in whole aligned double-words.
    Streaming,
}

impl Stores {
    /// Whether this CPU and kernel can make them. An e500v2 needs `CONFIG_SPE` to stream.
    pub fn are_possible(self) -> bool {
        self == Self::Posted || Instruction::find().is_some()
    }
}

/// A window onto another device's memory.
///
/// A load that fails raises `SIGBUS`, and so does any access once the port has been removed.
/// [`Port::transfer`] returns errors instead, and is faster for more than a few words.
#[derive(Debug)]
pub struct Window {
    mapping: Mapping,
    /// How to store, if the stores are SWRITEs.
    streaming: Option<Instruction>,
}

/// The size of the widest aligned access, of up to 4 bytes, at the start of these.
fn access_size(offset: usize, length: usize) -> usize {
    match (offset % 4, length) {
        (0, 4..) => 4,
        (0 | 2, 2..) => 2,
        _ => 1,
    }
}

impl Window {
    /// Maps `size` bytes, a power of two from 4096, at a multiple of that in device `id`.
    pub fn open(port: &Port, id: u16, address: u64, size: u32, stores: Stores) -> Result<Self> {
        const CAUSES: &[(Errno, &str)] = &[
            (
                Errno::INVAL,
                "the id, the address or the size is not possible",
            ),
            (Errno::OPNOTSUPP, "the controller has no windows"),
            (Errno::NOSPC, "no window of that size is free"),
        ];
        const NO_STORE: Error = Error::new(
            Errno::OPNOTSUPP,
            "SWRITE needs a 64-bit store, and the kernel lacks CONFIG_SPE",
        );
        let (method, streaming) = match stores {
            Stores::Posted => (abi::METHOD_NWRITE, None),
            Stores::Streaming => (abi::METHOD_SWRITE, Instruction::find()),
        };
        if port.capabilities().has_windows() && !stores.are_possible() {
            return Err(NO_STORE);
        }
        let request = abi::Window {
            address,
            size,
            destid: id,
            method,
            reserved: [0; 2],
        };
        // SAFETY: This is the ioctl's type, with no local address, and it returns a descriptor.
        let file = unsafe { sys::open(port, abi::IOC_OPEN_WINDOW, request) };
        let file = file.map_err(|errno| Error::explain(errno, CAUSES))?;
        let mapping = Mapping::new(file, 0, size as usize, ProtFlags::READ | ProtFlags::WRITE)?;
        Ok(Self { mapping, streaming })
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.mapping.len()
    }

    /// The start, for volatile accesses while `self` lives. In a streaming window the result of a
    /// store of less than 8 bytes is not known, and that of a `u64` may be two such.
    pub fn as_ptr(&self) -> *mut u8 {
        self.mapping.as_ptr()
    }

    fn check(&self, offset: usize, length: usize) -> Result<()> {
        match offset.checked_add(length) {
            Some(end) if end <= self.size() => Ok(()),
            _ => Err(Error::new(Errno::INVAL, "that is beyond the window's end")),
        }
    }

    /// Fills `bytes` from `offset`, by the fewest aligned loads of up to 4 bytes. Each is an NREAD.
    pub fn read(&self, mut offset: usize, mut bytes: &mut [u8]) -> Result<()> {
        self.check(offset, bytes.len())?;
        while !bytes.is_empty() {
            let (head, rest) = bytes.split_at_mut(access_size(offset, bytes.len()));
            let from = self.as_ptr().wrapping_add(offset);
            // SAFETY: The bytes are in the mapping, and aligned to their size.
            unsafe {
                match head.len() {
                    4 => head.copy_from_slice(&from.cast::<u32>().read_volatile().to_ne_bytes()),
                    2 => head.copy_from_slice(&from.cast::<u16>().read_volatile().to_ne_bytes()),
                    _ => head[0] = from.read_volatile(),
                }
            }
            (offset, bytes) = (offset + head.len(), rest);
        }
        Ok(())
    }

    /// Stores `bytes` at `offset`, in order. Success means sent, but not delivered.
    ///
    /// A streaming window takes only multiples of 8, and sends an SWRITE for each 8 bytes. Any
    /// other sends an NWRITE for each of the fewest aligned stores of up to 4 bytes.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.check(offset, bytes.len())?;
        match self.streaming {
            Some(instruction) => self.stream(instruction, offset, bytes)?,
            None => self.post(offset, bytes),
        }
        // Otherwise a load from another address could overtake them.
        fence(Ordering::SeqCst);
        Ok(())
    }

    fn stream(&self, instruction: Instruction, offset: usize, bytes: &[u8]) -> Result<()> {
        let (0, (double_words, [])) = (offset % 8, bytes.as_chunks()) else {
            let cause = "SWRITE needs an offset and a length that are multiples of 8";
            return Err(Error::new(Errno::INVAL, cause));
        };
        let start = self.as_ptr().wrapping_add(offset).cast::<u64>();
        for (index, &double_word) in double_words.iter().enumerate() {
            // SAFETY: `write` has checked the range, and it is aligned.
            unsafe { instruction.store(start.add(index), double_word) };
        }
        Ok(())
    }

    fn post(&self, mut offset: usize, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (head, rest) = bytes.split_at(access_size(offset, bytes.len()));
            let to = self.as_ptr().wrapping_add(offset);
            // SAFETY: `write` has checked the range, and the bytes are aligned to their size.
            unsafe {
                match *head {
                    [a, b, c, d] => {
                        (to.cast::<u32>()).write_volatile(u32::from_ne_bytes([a, b, c, d]))
                    }
                    [a, b] => to.cast::<u16>().write_volatile(u16::from_ne_bytes([a, b])),
                    _ => to.write_volatile(head[0]),
                }
            }
            (offset, bytes) = (offset + head.len(), rest);
        }
    }
}
