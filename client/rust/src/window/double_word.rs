// SPDX-License-Identifier: GPL-2.0

//! A store of 8 bytes in one access, which a 32-bit compiler does not make of a `u64`.

/// An instruction that this CPU and kernel have for it.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    #[cfg(target_pointer_width = "64")]
    Plain,
    /// The SPE's, on an e500v1 or e500v2. Their `stfd` is emulated, word by word.
    #[cfg(target_arch = "powerpc")]
    Evstdd,
    #[cfg(target_arch = "powerpc")]
    Stfd,
}

impl Instruction {
    #[cfg(target_pointer_width = "64")]
    pub fn find() -> Option<Self> {
        Some(Self::Plain)
    }

    #[cfg(target_arch = "powerpc")]
    pub fn find() -> Option<Self> {
        const HAS_SPE: usize = 0x0080_0000;
        const HAS_FPU: usize = 0x0800_0000;
        match rustix::param::linux_hwcap().0 {
            features if features & HAS_SPE != 0 => Some(Self::Evstdd),
            features if features & HAS_FPU != 0 => Some(Self::Stfd),
            _ => None,
        }
    }

    #[cfg(not(any(target_pointer_width = "64", target_arch = "powerpc")))]
    pub fn find() -> Option<Self> {
        None
    }

    /// # Safety
    ///
    /// `to` must be aligned to 8, and mapped for writing. `self` must come from [`Self::find`].
    #[inline]
    pub unsafe fn store(self, to: *mut u64, bytes: [u8; 8]) {
        let value = u64::from_ne_bytes(bytes);
        // SAFETY: The caller's promise. No compiled code uses the upper half of a register.
        unsafe {
            match self {
                #[cfg(target_pointer_width = "64")]
                Self::Plain => to.write_volatile(value),
                // As numbers, so that the target need not be one with the SPE.
                #[cfg(target_arch = "powerpc")]
                Self::Evstdd => std::arch::asm!(
                    ".long 0x10842a2d", // evmergelo r4, r4, r5
                    ".long 0x10830321", // evstdd r4, 0(r3)
                    in("r3") to,
                    inout("r4") (value >> 32) as u32 => _,
                    in("r5") value as u32,
                    options(nostack, preserves_flags),
                ),
                #[cfg(target_arch = "powerpc")]
                Self::Stfd => std::arch::asm!(
                    "stfd {}, 0({})",
                    in(freg) f64::from_bits(value),
                    in(reg_nonzero) to,
                    options(nostack, preserves_flags),
                ),
            }
        }
    }
}
