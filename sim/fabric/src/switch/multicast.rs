// SPDX-License-Identifier: GPL-2.0

//! The standard multicast registers of Part 11, without block or per-port association.

pub(super) const FEATURE: u32 = 0x400;

pub(super) const INFORMATION: u32 = 0x38;
pub(super) const MASK_PORT: u32 = 0x80;
pub(super) const SELECT: u32 = 0x84;
pub(super) const OPERATION: u32 = 0x88;

const PRESENT: u32 = 0x1;
const LARGE_ID: u32 = 0x80;
const ASSOCIATION_COMMAND: u32 = 0x60;

/// A destination id. A small one and a large one differ even if their numbers are the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Group {
    pub large: bool,
    pub id: u16,
}

/// What the registers act on. A mask has bit `n` for port `n`.
pub(super) trait Tables {
    fn mask_count(&self) -> usize;
    fn mask(&self, number: usize) -> u32;
    fn change_mask(&mut self, number: usize, clear: u32, set: u32);
    fn association(&self, group: Group) -> Option<usize>;
    fn associate(&mut self, group: Group, number: usize) -> Result<(), &'static str>;
    fn dissociate(&mut self, group: Group, number: usize);
}

/// The value of the information register.
pub(super) fn information(masks: usize, ids_per_mask: usize) -> u32 {
    ((ids_per_mask - 1) << 16 | masks) as u32
}

fn mask_number(tables: &impl Tables, field: u32) -> Result<usize, &'static str> {
    Some(field as usize)
        .filter(|&number| number < tables.mask_count())
        .ok_or("the switch has no such multicast mask")
}

#[derive(Default)]
pub(super) struct Registers {
    mask_port: u32,
    select: u32,
    operation: u32,
}

impl Registers {
    /// `offset` is from [`MASK_PORT`] to [`OPERATION`].
    pub fn read(&self, tables: &impl Tables, offset: u32) -> u32 {
        match offset {
            MASK_PORT => self.mask_port,
            SELECT => self.select,
            _ => {
                // Unlike the mask's, this check is made again at each read.
                let selected = Some(self.select as usize & 0xffff);
                let present = self.operation & ASSOCIATION_COMMAND == 0
                    && tables.association(self.group(self.operation)) == selected;
                self.operation | (u32::from(present) * PRESENT)
            }
        }
    }

    /// An error is software's mistake, and the write has then had no effect.
    pub fn write(
        &mut self,
        tables: &mut impl Tables,
        ports: usize,
        offset: u32,
        value: u32,
    ) -> Result<(), &'static str> {
        match offset {
            MASK_PORT => {
                let present = mask_command(tables, ports, value)?;
                self.mask_port = value & 0xffff_ff70 | (u32::from(present) * PRESENT);
            }
            SELECT => self.select = value,
            _ => {
                self.association_command(tables, value)?;
                self.operation = value & (LARGE_ID | ASSOCIATION_COMMAND);
            }
        }
        Ok(())
    }

    fn group(&self, operation: u32) -> Group {
        let large = operation & LARGE_ID != 0;
        let id = (self.select >> 16) as u16 & if large { 0xffff } else { 0xff };
        Group { large, id }
    }

    fn association_command(
        &self,
        tables: &mut impl Tables,
        value: u32,
    ) -> Result<(), &'static str> {
        let number = mask_number(tables, self.select & 0xffff)?;
        match (value & ASSOCIATION_COMMAND) >> 5 {
            0 => Ok(()),
            1 => Err("the association command is reserved"),
            _ if value >> 8 != 0 => Err("the switch has no block or per-port association"),
            2 => {
                tables.dissociate(self.group(value), number);
                Ok(())
            }
            _ => tables.associate(self.group(value), number),
        }
    }
}

/// Returns whether it was a write-to-verify that found its port.
fn mask_command(tables: &mut impl Tables, ports: usize, value: u32) -> Result<bool, &'static str> {
    let number = mask_number(tables, value >> 16)?;
    let port = Some(value >> 8 & 0xff)
        .filter(|&port| (port as usize) < ports)
        .map(|port| 1 << port)
        .ok_or("the switch has no such port");
    let (clear, set) = match value >> 4 & 7 {
        0 => return Ok(tables.mask(number) & port? != 0),
        1 => (0, port?),
        2 => (port?, 0),
        4 => (!0, 0),
        5 => (0, !0 >> (32 - ports)),
        _ => return Err("the mask command is reserved"),
    };
    tables.change_mask(number, clear, set);
    Ok(false)
}
