// SPDX-License-Identifier: GPL-2.0

//! The port at the other end of the link.
//!
//! When the partner's output is stopped no read of it can succeed, so the place of its registers
//! has to be known from before.

use crate::{
    regs::{self, status, Register},
    Layout, Maintenance, Map, Port, Registers, Setting, Settings,
};

/// The Device Identity CAR, which every device answers.
pub(crate) const IDENTITY: u32 = 0x00;
const ASSEMBLY_INFO: u32 = 0x0c;
const FEATURES: u32 = 0x10;
const PORT_INFO: u32 = 0x14;

const SWITCH: u32 = 1 << 28;
const MULTIPORT: u32 = 1 << 27;
const EXTENDED_FEATURES: u32 = 1 << 3;

/// The id of the Error Management block.
const ERROR_BLOCK: u32 = 7;
/// The Packet Time-to-live CSR, in a switch's Error Management block.
const TIME_TO_LIVE: u32 = 0x2c;
/// Bounds the walk of a chain of blocks that loops.
const MAX_BLOCKS: usize = 16;

/// The flags in a stash, beside the port in bits 16 to 23 and the aligned block below them.
const STASHED_MAP_2: u32 = 1 << 1;
const STASHED_SETTINGS: [(u32, u32); 2] = [
    (1 << 0, status::IDLE2_ENABLE),
    (1 << 24, status::PORT_WRITE_DISABLED),
];

/// The partner did not answer a read.
pub(crate) struct Silent;

/// Where the partner keeps the registers of its port on this link.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Partner {
    /// Its number for the port.
    pub port: u8,
    /// The offset of its LP-Serial block.
    pub block: u16,
    /// How that block is arranged.
    pub map: Map,
    /// Its [`status::SETTINGS`], if they are known.
    settings: Option<u32>,
    /// It has said that it is no switch.
    is_endpoint: bool,
}

impl Partner {
    pub(crate) fn new(port: u32, block: u32, map: Map) -> Option<Self> {
        Some(Self {
            port: port.try_into().ok()?,
            block: block.try_into().ok().filter(|_| regs::is_block(block))?,
            map,
            settings: None,
            is_endpoint: false,
        })
    }

    /// The partner that `settings` name, if any. Its map is by default that of the one `known`.
    pub(crate) fn given(settings: &Settings, known: Option<Self>) -> Option<Self> {
        let map = Map::from_number(settings.get(Setting::PartnerMap)).or(known.map(|it| it.map));
        let [port, block] =
            [Setting::PartnerPort, Setting::PartnerBlock].map(|it| settings.get(it));
        Self::new(port, block, map.unwrap_or(Map::One))
    }

    pub(crate) fn with_settings(self, status: Option<u32>) -> Self {
        let settings = status.map(|status| status & status::SETTINGS);
        Self { settings, ..self }
    }

    pub(crate) fn settings(self) -> Option<u32> {
        self.settings
    }

    pub(crate) fn is_endpoint(self) -> bool {
        self.is_endpoint
    }

    /// The form kept by [`Port::stash`].
    pub(crate) fn into_bits(self) -> u32 {
        let settings = self.settings.unwrap_or(0);
        let flags = STASHED_SETTINGS
            .iter()
            .filter(|(_, bit)| settings & bit != 0);
        let map = if self.map == Map::Two {
            STASHED_MAP_2
        } else {
            0
        };
        let place = (u32::from(self.port) << 16) | u32::from(self.block) | map;
        flags.fold(place, |bits, (flag, _)| bits | flag)
    }

    pub(crate) fn from_bits(bits: u32) -> Option<Self> {
        let flags = STASHED_SETTINGS.iter().filter(|(flag, _)| bits & flag != 0);
        let settings = flags.fold(0, |settings, (_, bit)| settings | bit);
        let map = if bits & STASHED_MAP_2 == 0 {
            Map::One
        } else {
            Map::Two
        };
        let port = (bits & !STASHED_SETTINGS[1].0) >> 16;
        Some(Self::new(port, bits & 0xfffc, map)?.with_settings(Some(settings)))
    }

    /// Asks the partner. Gives `None` if it answers but its port cannot be told for certain.
    pub(crate) fn learn(port: &dyn Port, remote: &dyn Maintenance) -> Result<Option<Self>, Silent> {
        let features = read(remote, FEATURES)?;
        remote.note_switch(features & SWITCH != 0);
        let names_port = features & (SWITCH | MULTIPORT) != 0;
        let number = if names_port {
            read(remote, PORT_INFO)? & 0xff
        } else {
            0
        };
        let block = find_block(remote, features, Map::of_block)?;
        let Some(mut partner) = block.and_then(|(block, map)| Self::new(number, block, map)) else {
            return Ok(None);
        };
        let get = |register| read(remote, partner.offset(register));
        let settings = get(regs::STATUS)? & status::SETTINGS;
        // Some endpoints have a second port and do not say so. Their first port is ours only if
        // it counts our packets.
        let numbering = port.numbering().opposite(partner.map);
        let is_ours = names_port || numbering.read(get)?.inbound == port.ack_ids().outbound;
        (partner.settings, partner.is_endpoint) = (Some(settings), features & SWITCH == 0);
        Ok(is_ours.then_some(partner))
    }

    /// Restarts the partner's output and our input. Returns false if nothing was sent.
    ///
    /// Our output has to be idle, or `is_blocked` by data that the first write will overtake.
    pub(crate) fn realign(
        self,
        port: &dyn Port,
        remote: &dyn Maintenance,
        is_blocked: bool,
    ) -> bool {
        let ours = port.ack_ids();
        let is_idle = ours.is_idle() && port.get(regs::STATUS) & status::OUTPUT_HELD == 0;
        if !is_idle && !is_blocked {
            return false;
        }
        let numbering = port.numbering().opposite(self.map);
        let mut writes = numbering.restart(ours, self.settings);
        let first = writes.next();
        let sent = first.is_some_and(|(to, value)| remote.try_post(self.offset(to), value));
        if sent {
            writes.for_each(|(to, value)| remote.post(self.offset(to), value));
        }
        sent
    }

    /// Clears the records of past errors at the partner's port, if the settings there are known.
    pub(crate) fn clear_status(self, remote: &dyn Maintenance) -> Result<(), Silent> {
        self.settings.map_or(Ok(()), |settings| {
            write(remote, self.offset(regs::STATUS), status::STICKY | settings)
        })
    }

    pub(crate) fn offset(self, register: Register) -> u32 {
        self.offset_for(self.port, register)
    }

    /// Where the partner has `register` for any of its ports.
    pub(crate) fn offset_for(self, port: u8, register: Register) -> u32 {
        let layout = Layout {
            serial_block: self.block.into(),
            map: self.map,
            error_block: 0,
            index: port,
        };
        layout.offset(register)
    }
}

/// Gives a partner that is a switch a time-to-live, unless it has one and `replace` is false.
pub(crate) fn set_time_to_live(
    remote: &dyn Maintenance,
    micros: u32,
    replace: bool,
) -> Result<(), Silent> {
    let features = read(remote, FEATURES)?;
    if features & SWITCH == 0 {
        return Ok(());
    }
    let is_wanted = |id| (id == ERROR_BLOCK).then_some(());
    if let Some((block, ())) = find_block(remote, features, is_wanted)? {
        if replace || read(remote, block + TIME_TO_LIVE)? == 0 {
            // All ones is 100 ms.
            write(
                remote,
                block + TIME_TO_LIVE,
                (micros * (0xffff / 5) / 20_000) << 16,
            )?;
        }
    }
    Ok(())
}

/// How many ports the partner has if it is a switch, and otherwise 0.
pub(crate) fn switch_ports(remote: &dyn Maintenance) -> Result<u8, Silent> {
    if read(remote, FEATURES)? & SWITCH == 0 {
        return Ok(0);
    }
    Ok((read(remote, PORT_INFO)? >> 8) as u8)
}

pub(crate) fn read(remote: &dyn Maintenance, offset: u32) -> Result<u32, Silent> {
    remote.read(offset).ok_or(Silent)
}

pub(crate) fn write(remote: &dyn Maintenance, offset: u32, value: u32) -> Result<(), Silent> {
    remote.write(offset, value).ok_or(Silent)
}

/// The offset of the partner's first block of extended features whose id `recognise` knows.
fn find_block<T>(
    remote: &dyn Maintenance,
    features: u32,
    recognise: impl Fn(u32) -> Option<T>,
) -> Result<Option<(u32, T)>, Silent> {
    if features & EXTENDED_FEATURES == 0 {
        return Ok(None);
    }
    let mut block = read(remote, ASSEMBLY_INFO)? & 0xffff;
    for _ in 0..MAX_BLOCKS {
        if !regs::is_block(block) {
            break;
        }
        let header = read(remote, block)?;
        if let Some(kind) = recognise(header & 0xffff) {
            return Ok(Some((block, kind)));
        }
        block = header >> 16;
    }
    Ok(None)
}
