// SPDX-License-Identifier: GPL-2.0

//! The two RAMs that the block's DMA can reach.

use std::ops::Range;

use sim_fabric::Context;

use crate::map::{BUFFERS, BUFFERS_ON_HOST, DESCRIPTORS};

pub struct Memory {
    descriptors: Vec<u8>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            descriptors: vec![0; DESCRIPTORS.len()],
        }
    }
}

/// Where `len` bytes at `address` start in `ram`, if they lie wholly inside it.
fn offset_in(ram: Range<u32>, address: u32, len: usize) -> Option<usize> {
    let offset = address.checked_sub(ram.start)? as usize;
    (offset + len <= ram.len()).then_some(offset)
}

/// Whether a buffer that software named can be reached. If not, that is a violation.
pub fn check(cx: &mut Context, what: &str, address: u32, len: usize) -> bool {
    let inside = [DESCRIPTORS, BUFFERS]
        .into_iter()
        .any(|ram| offset_in(ram, address, len).is_some());
    if !inside {
        cx.violation(format!(
            "{what} of {len} bytes at {address:#x} is outside the DSP's RAM"
        ));
    }
    inside
}

impl Memory {
    pub fn read(&self, cx: &mut Context, address: u32, len: usize) -> Option<Vec<u8>> {
        if let Some(offset) = offset_in(DESCRIPTORS, address, len) {
            return Some(self.descriptors[offset..][..len].to_vec());
        }
        let (offset, mut data) = (offset_in(BUFFERS, address, len)?, vec![0; len]);
        cx.machine()
            .read(BUFFERS_ON_HOST + offset as u64, &mut data)
            .ok()?;
        Some(data)
    }

    /// Returns whether there was memory to take it.
    pub fn write(&mut self, cx: &mut Context, address: u32, data: &[u8]) -> bool {
        if let Some(offset) = offset_in(DESCRIPTORS, address, data.len()) {
            self.descriptors[offset..][..data.len()].copy_from_slice(data);
            return true;
        }
        offset_in(BUFFERS, address, data.len()).is_some_and(|offset| {
            cx.machine()
                .write(BUFFERS_ON_HOST + offset as u64, data)
                .is_ok()
        })
    }

    pub fn read_word(&self, cx: &mut Context, address: u32) -> Option<u32> {
        Some(u32::from_le_bytes(
            self.read(cx, address, 4)?.try_into().ok()?,
        ))
    }

    pub fn write_word(&mut self, cx: &mut Context, address: u32, word: u32) {
        self.write(cx, address, &word.to_le_bytes());
    }
}
