// SPDX-License-Identifier: GPL-2.0

//! A request that every device answers by itself, and that changes nothing in it.

use super::recipient::Recipient;
use crate::{
    device::{
        Access,
        mport::{Mport, Target},
    },
    fabric::topology::TO_ENDPOINT,
};
use anyhow::{Result, ensure};

/// The Device Identity CAR.
const IDENTITY: u32 = 0;

pub struct RollCall {
    mport: Mport,
    target: Target,
    pub id: u16,
}

impl RollCall {
    pub fn open(port: u8, device: &Recipient) -> Result<Self> {
        let mport = Mport::open(port, Access::Read)?;
        let target = device.target(port)?;
        let id = match target {
            Target::Remote { id, .. } => id,
            Target::Local => mport.host_id(),
        };
        mport.check_id(id)?;
        Ok(Self { mport, target, id })
    }

    /// The driver holds a request back until a late answer to an earlier one can no longer come.
    /// This takes that wait, so that it is not charged to the next. That one shows any failure.
    pub fn clear_way(port: u8, id: u16) {
        let _ = Self::open(port, &Recipient::Id(id)).and_then(|call| call.call());
    }

    pub fn name(&self) -> String {
        self.target.to_string()
    }

    /// Many cards answer to any id that is routed to them, so an endpoint is asked for its own.
    pub fn call(&self) -> Result<()> {
        if !matches!(
            self.target,
            Target::Remote {
                hops: TO_ENDPOINT,
                ..
            }
        ) {
            return self.mport.read(self.target, IDENTITY).map(drop);
        }
        let own = self.mport.read_id(self.target)?;
        ensure!(
            own == self.id,
            "a device with id {own} answered in its place"
        );
        Ok(())
    }
}
