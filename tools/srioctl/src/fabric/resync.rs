// SPDX-License-Identifier: GPL-2.0

//! Brings the ackIDs of a switch's port and its link partner back into step.

use super::{
    changes::{Setting, temporarily},
    node::{self, Node},
};
use anyhow::{Result, bail, ensure};
use srio_link::{
    AckIds, Numbering,
    regs::{self, control, link, status},
};
use std::{thread, time::{Duration, Instant}};

/// A link-response takes microseconds; each poll is a round trip through the fabric.
const RESPONSE_POLLS: usize = 20;

/// How long a port must be locked out to lose all that is queued for it.
const FLUSH: Duration = Duration::from_micros(50);

const TRAINING: Duration = Duration::from_millis(50);
const SETTLING: Duration = Duration::from_micros(500);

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

fn set_ack_ids(switch: &Node, port: u8, numbering: Numbering, ack_ids: AckIds) -> Result<()> {
    numbering.writes(ack_ids).try_for_each(|(register, value)| switch.set(register, port, value))
}

/// Empties the switch's port and adopts the ackID that the partner expects. Unless the input
/// `is_sound`, the ackID that the partner sends is guessed too.
fn align(switch: &Node, port: u8, numbering: Numbering, is_sound: bool) -> Result<AckIds> {
    let lockout = Setting::on(switch.offset(regs::CONTROL, port)?, control::LOCKOUT);
    let before = numbering.read(|register| switch.get(register, port))?;
    temporarily(switch, &[lockout], || {
        thread::sleep(FLUSH);
        let outbound = partner_expects(switch, port, numbering)?;
        // An end that expects 0 has most likely been reset. The partner then sends 0 too, or else
        // has answered as many packets as it has taken.
        let was_reset = outbound == 0 || (before.inbound, before.outstanding) == (0, 0);
        let inbound = match was_reset && !is_sound {
            true => outbound,
            false => numbering.read(|register| switch.get(register, port))?.inbound,
        };
        let ours = numbering.idle(inbound, outbound);
        set_ack_ids(switch, port, numbering, ours)?;
        switch.clear_status(port, status::STICKY)?;
        Ok(ours)
    })
}

/// Discards what is queued on `port`, and meets a partner that has only missed dropped packets.
pub fn resync_output(switch: &Node, port: u8) -> Result<()> {
    let numbering = Numbering::new(switch.map, switch.get(regs::STATUS, port)?);
    align(switch, port, numbering, true).map(drop)
}

/// Restarts the output of a partner whose registers are not known.
///
/// After each training it asks which ackID this end expects, and goes on if that is one of its own.
pub fn restart_partner(switch: &Node, port: u8) -> Result<()> {
    let numbering = Numbering::new(switch.map, switch.get(regs::STATUS, port)?);
    let off = Setting::on(switch.offset(regs::CONTROL, port)?, control::PORT_DISABLE);
    for guess in 0..=numbering.last() {
        let expect = || set_ack_ids(switch, port, numbering, numbering.idle(guess, 0));
        temporarily(switch, &[off], expect)?;
        let start = Instant::now();
        loop {
            thread::sleep(SETTLING);
            if switch.port_state(port)?.is_up() {
                break;
            }
            ensure!(start.elapsed() < TRAINING, "the link does not come up again");
        }
        thread::sleep(SETTLING);
        if numbering.read(|register| switch.get(register, port))?.inbound != guess {
            break;
        }
    }
    resync_output(switch, port)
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
