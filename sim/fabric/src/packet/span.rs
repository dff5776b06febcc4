// SPDX-License-Identifier: GPL-2.0

//! Which runs of bytes one packet can carry. RapidIO has no byte masks, only a table of sizes.

/// `(first byte lane, length)` for each size code, without and with `wdptr`.
#[rustfmt::skip]
const SIZES: [[(usize, usize); 2]; 16] = [
    [(0, 1), (4, 1)], [(1, 1), (5, 1)], [(2, 1), (6, 1)], [(3, 1), (7, 1)],
    [(0, 2), (4, 2)], [(0, 3), (5, 3)], [(2, 2), (6, 2)], [(0, 5), (3, 5)],
    [(0, 4), (4, 4)], [(0, 6), (2, 6)], [(0, 7), (1, 7)], [(0, 8), (0, 16)],
    [(0, 32), (0, 64)], [(0, 96), (0, 128)], [(0, 160), (0, 192)], [(0, 224), (0, 256)],
];

pub const MAX_PAYLOAD: usize = 256;

/// A size code with its `wdptr` bit.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub code: u8,
    pub wdptr: u8,
}

impl Size {
    fn all() -> impl Iterator<Item = Self> {
        (0..32).map(|index| Self {
            code: index / 2,
            wdptr: index % 2,
        })
    }

    pub fn lane(self) -> usize {
        SIZES[usize::from(self.code)][usize::from(self.wdptr)].0
    }

    pub fn bytes(self) -> usize {
        SIZES[usize::from(self.code)][usize::from(self.wdptr)].1
    }

    pub fn allows_writes(self) -> bool {
        self.bytes() <= 8 || self.bytes().is_power_of_two()
    }

    pub fn of_read(address: u64, len: usize) -> Option<Self> {
        Self::all().find(|size| size.lane() == lane(address) && size.bytes() == len)
    }

    /// Above one double-word, the size of a write is only a ceiling.
    pub fn of_write(address: u64, len: usize) -> Option<Self> {
        let whole = len > 8 && len.is_multiple_of(8);
        Self::of_read(address, if whole { len.next_power_of_two() } else { len })
    }
}

fn lane(address: u64) -> usize {
    (address % 8) as usize
}

/// The length of the longest read that starts at `address` and takes at most `remaining` bytes.
pub fn read_len(address: u64, remaining: usize) -> usize {
    let fits = |size: &Size| size.lane() == lane(address) && size.bytes() <= remaining;
    Size::all().filter(fits).map(Size::bytes).max().unwrap_or(0)
}

/// The length of the longest write that starts at `address` and takes at most `remaining` bytes.
pub fn write_len(address: u64, remaining: usize) -> usize {
    if lane(address) == 0 && remaining >= 8 {
        remaining.min(MAX_PAYLOAD) & !7
    } else {
        read_len(address, remaining)
    }
}

/// Finds the `len` bytes at `address` in the double-words of a payload.
pub fn extract(payload: &[u8], address: u64, len: usize) -> Option<&[u8]> {
    payload.get(lane(address)..)?.get(..len)
}

/// Puts the bytes at `address` in their lanes of whole double-words.
pub(super) fn place(address: u64, data: &[u8]) -> Vec<u8> {
    if data.is_empty() {
        return Vec::new();
    }
    let mut payload = vec![0; (lane(address) + data.len()).next_multiple_of(8)];
    payload[lane(address)..][..data.len()].copy_from_slice(data);
    payload
}
