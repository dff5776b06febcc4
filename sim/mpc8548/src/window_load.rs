// SPDX-License-Identifier: GPL-2.0
//! A load through an outbound window, which stalls the core.

use sim_fabric::Load;

/// The load that the core is stalled on.
#[derive(Clone, Copy, Default)]
pub enum WindowLoad {
    Waiting {
        address: u64,
        size: usize,
    },
    Done(u64),
    #[default]
    Failed,
}

impl WindowLoad {
    /// Takes the bytes that were read, which may be the whole word around those wanted.
    pub fn end(&mut self, data: Option<&[u8]>) {
        let Self::Waiting { address, size } = *self else {
            return;
        };
        *self = data.map_or(Self::Failed, |data| {
            let skip = if data.len() > size {
                address as usize % data.len()
            } else {
                0
            };
            let bytes = data.iter().skip(skip).take(size);
            Self::Done(bytes.fold(0, |value, &byte| value << 8 | u64::from(byte)))
        });
    }

    pub fn state(self) -> Load {
        match self {
            Self::Waiting { .. } => Load::Pending,
            Self::Done(value) => Load::Done(value),
            Self::Failed => Load::Failed,
        }
    }
}
