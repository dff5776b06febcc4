// SPDX-License-Identifier: GPL-2.0

//! Brings the ackIDs of a switch's port and its link partner back into step.

use super::{
    changes::{Setting, temporarily},
    node::{self, Node},
};
use crate::device::mport::Target;
use anyhow::{Result, bail};
use srio_link::{
    AckIds, Numbering,
    regs::{self, link, status},
};
use std::{thread, time::Duration};

/// A link-response takes microseconds; each poll is a round trip through the fabric.
const RESPONSE_POLLS: usize = 20;

/// How long a port must be locked out to lose all that is queued for it.
const FLUSH: Duration = Duration::from_micros(50);

/// The other end of the link, as it was while it could be read.
pub struct Partner<'a> {
    pub node: Node<'a>,
    pub status: u32,
}

/// Restarts the partner's input, and returns the ackID that it expects.
fn partner_expects(switch: &Node, port: u8, numbering: Numbering) -> Result<u32> {
    switch.get(regs::LINK_RESPONSE, port)?;
    switch.set(regs::LINK_REQUEST, port, link::INPUT_STATUS)?;
    for _ in 0..RESPONSE_POLLS {
        if let Some(expected) = numbering.expected(switch.get(regs::LINK_RESPONSE, port)?) {
            return Ok(expected);
        }
    }
    bail!("it does not answer a link-request")
}

/// Whether a packet would stop the port. A busy one is in step, and is not asked.
pub fn is_out_of_step(switch: &Node, port: u8) -> Result<bool> {
    let numbering = Numbering::new(switch.map, switch.get(regs::STATUS, port)?);
    let ack_ids = || numbering.read(|register| switch.get(register, port));
    let first = ack_ids()?;
    // Twice, since the ackIDs may have come full circle meanwhile.
    for _ in 0..2 {
        if !switch.can_resync
            || !first.is_idle()
            || ack_ids()? != first
            || partner_expects(switch, port, numbering)? == first.outbound
        {
            return Ok(false);
        }
    }
    Ok(ack_ids()? == first)
}

/// Whether the partner, which is at `target`, sends nothing at all, not even a late answer. Its
/// output may have stopped, and a repair can then cost it nothing.
pub fn is_mute(switch: &Node, port: u8, target: Target) -> Result<bool> {
    let numbering = Numbering::new(switch.map, switch.get(regs::STATUS, port)?);
    let inbound = || {
        anyhow::Ok(
            numbering
                .read(|register| switch.get(register, port))?
                .inbound,
        )
    };
    let first = inbound()?;
    // Twice, since the ackIDs may come full circle.
    for _ in 0..2 {
        if switch.mport.read(target, node::IDENTITY).is_ok() || inbound()? != first {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Empties the switch's port and adopts the ackID that the partner expects. Unless the input
/// `is_sound`, the ackID that the partner sends is guessed too.
fn align(switch: &Node, port: u8, numbering: Numbering, is_sound: bool) -> Result<AckIds> {
    let lockout = Setting::lockout(switch, port)?;
    let before = numbering.read(|register| switch.get(register, port))?;
    temporarily(switch, &[lockout], || {
        thread::sleep(FLUSH);
        let outbound = partner_expects(switch, port, numbering)?;
        // An end that expects 0 has most likely been reset. The partner then sends 0 too, or else
        // has answered as many packets as it has taken.
        let was_reset = outbound == 0 || (before.inbound, before.outstanding) == (0, 0);
        let inbound = match was_reset && !is_sound {
            true => outbound,
            false => {
                numbering
                    .read(|register| switch.get(register, port))?
                    .inbound
            }
        };
        let ours = numbering.idle(inbound, outbound);
        for (register, value) in numbering.writes(ours) {
            switch.set(register, port, value)?;
        }
        switch.clear_status(port, status::STICKY)?;
        Ok(ours)
    })
}

/// Discards what is queued on `port`, and meets a partner that has only missed dropped packets.
pub fn resync_output(switch: &Node, port: u8) -> Result<()> {
    let numbering = Numbering::new(switch.map, switch.get(regs::STATUS, port)?);
    align(switch, port, numbering, true).map(drop)
}

/// Discards what is queued on `port`. Without `partner`, only a freshly reset one can be met.
pub fn resync(switch: &Node, port: u8, partner: Option<Partner>) -> Result<()> {
    // The idle sequence sets the width of the ackIDs at both ends, and each training chooses it.
    let link = switch.get(regs::STATUS, port)?;
    let numbering = Numbering::new(switch.map, link);
    let mut ours = align(switch, port, numbering, false)?;
    let Some(Partner { node, status }) = partner else {
        return Ok(());
    };
    // A fresh card needs no more, and may be of another kind or have other settings than the last.
    if ours.outbound == 0 && !switch.port_state(port)?.is_stopped() {
        if node.read(node::IDENTITY).is_ok() {
            return Ok(());
        }
        ours = align(switch, port, numbering, false)?;
    }

    for (register, value) in numbering.opposite(node.map).restart(ours, Some(status)) {
        let _ = node.set(register, node.ingress, value);
    }
    Ok(())
}
