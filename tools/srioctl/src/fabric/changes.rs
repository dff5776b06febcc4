// SPDX-License-Identifier: GPL-2.0

//! Changes to some bits of a register, for good or for a while.

use super::node::{DISCOVERED, Node};
use anyhow::{Context, Result};
use srio_link::regs::{self, MASTER_ENABLE, control};

/// Some bits of a register, and the value that they should have.
#[derive(Clone, Copy)]
pub struct Setting {
    pub offset: u32,
    pub mask: u32,
    pub bits: u32,
}

impl Setting {
    pub fn on(offset: u32, mask: u32) -> Self {
        Self {
            offset,
            mask,
            bits: mask,
        }
    }

    pub fn whole(offset: u32, bits: u32) -> Self {
        let mask = u32::MAX;
        Self { offset, mask, bits }
    }

    /// Makes a port refuse every packet, and drop those that are queued for it.
    pub fn lockout(node: &Node, port: u8) -> Result<Self> {
        Ok(Self::on(
            node.offset(regs::CONTROL, port)?,
            control::LOCKOUT,
        ))
    }

    /// Lets a card send, and tells one that runs Linux that it may look around.
    pub fn started(card: &Node) -> Result<Self> {
        Ok(Self::on(
            card.offset(regs::GENERAL_CONTROL, 0)?,
            MASTER_ENABLE | DISCOVERED,
        ))
    }

    pub fn holds(self, node: &Node) -> Result<bool> {
        Ok(node.read(self.offset)? & self.mask == self.bits)
    }

    pub fn cleared(self) -> Self {
        Self { bits: 0, ..self }
    }

    /// Returns the setting that undoes this one, if it changed anything.
    pub fn apply(self, node: &Node) -> Result<Option<Self>> {
        let bits = node.modify(self.offset, self.mask, self.bits)? & self.mask;
        Ok((bits != self.bits).then_some(Self { bits, ..self }))
    }
}

pub fn apply_all(node: &Node, settings: &[Setting]) -> Result<()> {
    settings
        .iter()
        .try_for_each(|setting| setting.apply(node).map(drop))
}

/// Runs `work` with `settings` applied, and puts back the old values whatever happens.
pub fn temporarily<T>(
    node: &Node,
    settings: &[Setting],
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut undo = Vec::new();
    let applied = settings.iter().try_for_each(|setting| {
        undo.extend(setting.apply(node)?);
        Ok(())
    });
    let result = applied.and_then(|()| work());
    let undone = undo
        .iter()
        .rev()
        .try_for_each(|old| old.apply(node).map(drop));
    let value = result?;
    undone.context("the switch's settings could not be put back")?;
    Ok(value)
}
