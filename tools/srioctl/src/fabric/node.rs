// SPDX-License-Identifier: GPL-2.0

//! The standard registers of one device.

use super::port_state::{PortState, is_retried};
pub use crate::device::mport::BASE_ID;
use crate::device::mport::{Mport, Target};
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use srio_link::{
    Layout, Map, Numbering,
    regs::{self, Register},
};
use std::{
    thread,
    time::{Duration, Instant},
};

pub const IDENTITY: u32 = 0x00;
const FIRST_BLOCK: u32 = 0x0c;
pub const FEATURES: u32 = 0x10;
/// In [`FEATURES`].
pub const SWITCH: u32 = 1 << 28;
const PORT_INFO: u32 = 0x14;
pub const HOST_LOCK: u32 = 0x68;
const UNLOCKED: u16 = 0xffff;
pub const TAG: u32 = 0x6c;
pub const PORT_WRITE_TARGET: Register = Register::Errors(0x28);

/// In [`regs::GENERAL_CONTROL`].
pub const DISCOVERED: u32 = 0x2000_0000;

/// The id of an agent that has a boot ROM, after a reset. Other agents have all ones.
pub const BOOT_ID: u16 = 0xfe;

/// The LP-Serial blocks with software-assisted error recovery.
const RECOVERY_BLOCKS: [u32; 5] = [2, 5, 9, 0x12, 0x19];
const ERROR_BLOCK: u32 = 7;
/// An Error Management block with no capture, rates or thresholds.
const HOT_SWAP_BLOCK: u32 = 0x17;
/// Stops the walk of a circular list of extended-features blocks.
const MOST_BLOCKS: usize = 32;
/// How long a port may take nothing, as the driver allows too: slow is not dead.
pub const PATIENCE: Duration = Duration::from_millis(100);
const LOOKS: usize = 5;
const BETWEEN_LOOKS: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub mport: &'a Mport,
    pub target: Target,
    /// The Device Identity CAR.
    pub identity: u32,
    pub map: Map,
    /// The port by which requests from the host arrive.
    pub ingress: u8,
    pub ports: u8,
    /// Whether it has the registers for link-requests and ackIDs.
    pub can_resync: bool,
    serial_block: u32,
    /// Its offset and its id.
    error_block: Option<(u32, u32)>,
}

/// What it takes to write to the port of a device that cannot answer.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct PortRecord {
    serial_block: u32,
    map: u32,
    ingress: u8,
    /// Its status register, whose settings a write has to repeat.
    pub status: u32,
}

impl<'a> Node<'a> {
    /// `status` is that of its port towards the host.
    pub fn port_record(&self, status: u32) -> PortRecord {
        PortRecord {
            serial_block: self.serial_block,
            map: self.map as u32,
            ingress: self.ingress,
            status,
        }
    }

    /// Only that port of a device.
    pub fn recall(mport: &'a Mport, target: Target, record: PortRecord) -> Option<Self> {
        Some(Self {
            mport,
            target,
            identity: 0,
            map: Map::from_number(record.map)?,
            ingress: record.ingress,
            ports: record.ingress.checked_add(1)?,
            can_resync: true,
            serial_block: record.serial_block,
            error_block: None,
        })
    }

    /// Finds the device's register blocks.
    pub fn open(mport: &'a Mport, target: Target) -> Result<Self> {
        let identity = mport.read(target, IDENTITY)?;
        let (mut serial_block, mut error_block) = (None, None);
        let mut offset = mport.read(target, FIRST_BLOCK)? & 0xfffc;
        for _ in 0..MOST_BLOCKS {
            if offset == 0 {
                break;
            }
            let header = mport.read(target, offset)?;
            let id = header & 0xffff;
            if let Some(map) = Map::of_block(id) {
                serial_block = Some((offset, map, RECOVERY_BLOCKS.contains(&id)));
            } else if matches!(id, ERROR_BLOCK | HOT_SWAP_BLOCK) {
                error_block = Some((offset, id));
            }
            offset = (header >> 16) & 0xfffc;
        }
        let Some((serial_block, map, can_resync)) = serial_block else {
            bail!("{target} has no LP-Serial registers");
        };
        let [_, _, ports, ingress] = mport.read(target, PORT_INFO)?.to_be_bytes();
        // An endpoint with one port need not have that register.
        let ports = ports.max(1);
        let ingress = if ingress < ports { ingress } else { 0 };
        Ok(Self {
            mport,
            target,
            identity,
            map,
            ingress,
            ports,
            can_resync,
            serial_block,
            error_block,
        })
    }

    /// The same device, addressed differently.
    pub fn at(self, target: Target) -> Self {
        Self { target, ..self }
    }

    pub fn has_error_management(&self) -> bool {
        self.error_block.is_some()
    }

    pub fn captures_errors(&self) -> bool {
        matches!(self.error_block, Some((_, ERROR_BLOCK)))
    }

    /// Where `register` is for `port`.
    pub fn offset(&self, register: Register, port: u8) -> Result<u32> {
        let error_block = match (register, self.error_block) {
            (Register::Errors(_) | Register::ErrorsPort(_), None) => {
                bail!("{} has no Error Management registers", self.target)
            }
            (_, block) => block.map_or(0, |(offset, _)| offset),
        };
        let serial_block = self.serial_block;
        Ok(Layout {
            map: self.map,
            serial_block,
            error_block,
            index: port,
        }
        .offset(register))
    }

    pub fn read(&self, offset: u32) -> Result<u32> {
        self.mport.read(self.target, offset)
    }

    pub fn write(&self, offset: u32, value: u32) -> Result<()> {
        self.mport.write(self.target, offset, value)
    }

    /// Makes each write of an offset and a value.
    pub fn write_all(&self, writes: &[(u32, u32)]) -> Result<()> {
        writes
            .iter()
            .try_for_each(|&(offset, value)| self.write(offset, value))
    }

    pub fn get(&self, register: Register, port: u8) -> Result<u32> {
        self.read(self.offset(register, port)?)
    }

    pub fn set(&self, register: Register, port: u8, value: u32) -> Result<()> {
        self.write(self.offset(register, port)?, value)
    }

    /// Sets the bits of `mask` to those of `bits`, and returns the register's old value.
    pub fn modify(&self, offset: u32, mask: u32, bits: u32) -> Result<u32> {
        let old = self.read(offset)?;
        if old & mask != bits {
            self.write(offset, (old & !mask) | bits)?;
        }
        Ok(old)
    }

    /// Clears the write-one-to-clear `bits` of a port's status.
    pub fn clear_status(&self, port: u8, bits: u32) -> Result<()> {
        let status = self.get(regs::STATUS, port)?;
        if status & bits != 0 {
            self.set(
                regs::STATUS,
                port,
                regs::status::clearing(status, status & bits),
            )?;
        }
        Ok(())
    }

    /// An endpoint's id, unless that is the unassigned one.
    pub fn own_id(&self) -> Result<Option<u16>> {
        let id = self.mport.read_id(self.target)?;
        Ok((id != self.mport.unassigned_id()).then_some(id))
    }

    /// The id of the host that holds the device's lock.
    pub fn lock_holder(&self) -> Result<Option<u16>> {
        let holder = self.read(HOST_LOCK)? as u16;
        Ok((holder != UNLOCKED).then_some(holder))
    }

    /// A port's state, less the stops that hardware gets over by itself.
    pub fn lasting_port_state(&self, port: u8) -> Result<PortState> {
        let mut state = self.port_state(port)?;
        for _ in 0..LOOKS {
            if !(state.is_up() && state.is_stopped()) {
                break;
            }
            thread::sleep(BETWEEN_LOOKS);
            state = self.port_state(port)?;
        }
        Ok(state)
    }

    /// The ackID of the packet that a port's partner keeps refusing for lack of room, if any.
    pub fn refused_packet(&self, port: u8, status: u32) -> Result<Option<u32>> {
        let numbering = Numbering::new(self.map, status);
        let ack_ids =
            is_retried(status).then(|| numbering.read(|register| self.get(register, port)));
        Ok(ack_ids.transpose()?.map(|ack_ids| ack_ids.outstanding))
    }

    /// Whether a port's partner takes no packet for that long.
    ///
    /// Such a card must be sent nothing. Two requests for it fill the buffers that its switch keeps
    /// for maintenance, and the switch itself can then no longer be reached.
    pub fn is_stalled(&self, port: u8, patience: Duration) -> Result<bool> {
        let refused = || self.refused_packet(port, self.get(regs::STATUS, port)?);
        let (start, first) = (Instant::now(), refused()?);
        if first.is_some() && self.mport.is_writable() {
            // If that packet has been dropped, this does not come back.
            self.clear_status(port, regs::status::RETRY_SEEN)?;
            thread::sleep(BETWEEN_LOOKS);
        }
        while first.is_some() && refused()? == first {
            if start.elapsed() >= patience {
                return Ok(true);
            }
            thread::sleep(BETWEEN_LOOKS);
        }
        Ok(false)
    }

    pub fn port_state(&self, port: u8) -> Result<PortState> {
        let offset = self.offset(regs::STATUS, port)?;
        let [status, control] = self.mport.read_block(self.target, offset)?;
        Ok(PortState { status, control })
    }
}
