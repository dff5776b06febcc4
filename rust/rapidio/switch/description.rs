// SPDX-License-Identifier: GPL-2.0

//! What a switch's registers say about it.

use kernel::prelude::*;

use crate::{
    bindings::{
        self,
        rio_dev, //
    },
    rdev, //
};

/// Where extended features may lie.
const FEATURE_SPACE: core::ops::Range<u32> = 0x100..0x1_0000;
/// Ends a list of features that leads in a circle.
const MOST_FEATURES: usize = 64;

#[derive(Default)]
pub(super) struct Description {
    identity: u32,
    revision: u32,
    assembly: u32,
    assembly_information: u32,
    features: u32,
    port_information: u32,
    source_operations: u32,
    destination_operations: u32,
    first_block: u16,
    /// The offset of the LP-Serial block, and which of the two register maps it has.
    serial_block: Option<(u32, u32)>,
    error_block: Option<u32>,
}

impl Description {
    /// Fails with `ENXIO` if the device is no switch, and with `EIO` for a broken list of features.
    pub(super) fn read(read: impl Fn(u32) -> Result<u32>) -> Result<Self> {
        let features = read(bindings::RIO_PEF_CAR)?;
        if features & bindings::RIO_PEF_SWITCH == 0 {
            return Err(ENXIO);
        }
        let mut this = Self {
            identity: read(bindings::RIO_DEV_ID_CAR)?,
            revision: read(bindings::RIO_DEV_INFO_CAR)?,
            assembly: read(bindings::RIO_ASM_ID_CAR)?,
            assembly_information: read(bindings::RIO_ASM_INFO_CAR)?,
            features,
            port_information: read(bindings::RIO_SWP_INFO_CAR)?,
            source_operations: read(bindings::RIO_SRC_OPS_CAR)?,
            destination_operations: read(bindings::RIO_DST_OPS_CAR)?,
            ..Self::default()
        };
        if features & bindings::RIO_PEF_EXT_FEATURES != 0 {
            this.first_block = this.assembly_information as u16;
            this.find_blocks(read)?;
        }
        Ok(this)
    }

    /// The core's own searches check no read, and need not end.
    fn find_blocks(&mut self, read: impl Fn(u32) -> Result<u32>) -> Result {
        let (mut offset, mut hot_swap_block) = (u32::from(self.first_block), None);
        for _ in 0..MOST_FEATURES {
            if offset == 0 {
                self.error_block = self.error_block.or(hot_swap_block);
                return Ok(());
            }
            if offset % 4 != 0 || !FEATURE_SPACE.contains(&offset) {
                break;
            }
            let header = read(offset)?;
            match header & bindings::RIO_EFB_ID_MASK {
                bindings::RIO_EFB_SER_EP_M1_ID..=bindings::RIO_EFB_SER_EP_FREE_ID
                | bindings::RIO_EFB_SER_EPF_SW_M1_ID => {
                    self.serial_block.get_or_insert((offset, 1));
                }
                bindings::RIO_EFB_SER_EP_M2_ID..=bindings::RIO_EFB_SER_EPF_M2_ID
                | bindings::RIO_EFB_SER_EPF_SW_M2_ID => {
                    self.serial_block.get_or_insert((offset, 2));
                }
                bindings::RIO_EFB_ERR_MGMNT => _ = self.error_block.get_or_insert(offset),
                bindings::RIO_EFB_ERR_MGMNT_HS => _ = hot_swap_block.get_or_insert(offset),
                _ => {}
            }
            offset = header >> 16;
        }
        Err(EIO)
    }

    pub(super) fn ports(&self) -> u8 {
        rdev::ports(self.port_information)
    }

    pub(super) fn fill(&self, rdev: &mut rio_dev) {
        let halves = |word: u32| ((word >> 16) as u16, word as u16);
        (rdev.did, rdev.vid) = halves(self.identity);
        (rdev.asm_did, rdev.asm_vid) = halves(self.assembly);
        (rdev.asm_rev, _) = halves(self.assembly_information);
        rdev.device_rev = self.revision;
        rdev.pef = self.features;
        rdev.swpinfo = self.port_information;
        rdev.src_ops = self.source_operations;
        rdev.dst_ops = self.destination_operations;
        rdev.efptr = self.first_block;
        (rdev.phys_efptr, rdev.phys_rmap) = self.serial_block.unwrap_or_default();
        rdev.em_efptr = self.error_block.unwrap_or_default();
        if self.destination_operations & bindings::RIO_DST_OPS_DOORBELL != 0 {
            let doorbells = &mut rdev.riores[bindings::RIO_DOORBELL_RESOURCE as usize];
            (doorbells.end, doorbells.flags) = (0xffff, bindings::RIO_RESOURCE_DOORBELL as c_ulong);
        }
    }
}
