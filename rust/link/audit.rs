// SPDX-License-Identifier: GPL-2.0

//! Notes what other devices have written to a controller's registers.

use srio_uapi::Tampering;

/// One pass over some registers. It remembers the first that was wrong.
#[derive(Default)]
pub struct Audit(Option<Tampering>);

impl Audit {
    /// Returns whether the bits under `mask` are those of `value`, and notes it if not.
    pub fn check(&mut self, offset: u32, found: u32, mask: u32, value: u32) -> bool {
        let restored = (found & !mask) | (value & mask);
        if found != restored {
            self.0.get_or_insert(Tampering {
                offset,
                found,
                restored,
            });
        }
        found == restored
    }

    /// Takes over what another pass has found.
    pub fn include(&mut self, other: Self) {
        self.0 = self.0.or(other.0);
    }

    /// The first register that was wrong.
    pub fn finding(&self) -> Option<Tampering> {
        self.0
    }
}
