// SPDX-License-Identifier: GPL-2.0

//! `_IOR` and its kin, for an argument of type `T`.

/// These architectures have a third direction bit, which swaps the other two.
const SWAPPED: bool = cfg!(any(
    target_arch = "mips",
    target_arch = "mips64",
    target_arch = "powerpc",
    target_arch = "powerpc64",
    target_arch = "sparc64",
));

pub(crate) const NONE: u32 = if SWAPPED { 1 << 29 } else { 0 };
pub(crate) const READ: u32 = if SWAPPED { 1 << 30 } else { 1 << 31 };
pub(crate) const WRITE: u32 = if SWAPPED { 1 << 31 } else { 1 << 30 };

pub(crate) const fn ioctl<T>(direction: u32, magic: u8, number: u8) -> u32 {
    direction | (core::mem::size_of::<T>() as u32) << 16 | (magic as u32) << 8 | number as u32
}
