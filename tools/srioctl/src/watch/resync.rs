// SPDX-License-Identifier: GPL-2.0

//! Brings the ackIDs of a switch's port and its link partner back into step.

use crate::fabric::{
    changes::{Setting, temporarily},
    node::Node,
};
use anyhow::{Result, bail};
use srio_link::{
    AckIds,
    regs::{self, control, link, status},
};

/// A link-response takes microseconds; each poll is a round trip through the fabric.
const RESPONSE_POLLS: usize = 20;

/// Restarts the partner's input, and returns the ackID that it expects.
fn partner_expects(switch: &Node, port: u8) -> Result<u32> {
    switch.get(regs::LINK_RESPONSE, port)?;
    switch.set(regs::LINK_REQUEST, port, link::INPUT_STATUS)?;
    for _ in 0..RESPONSE_POLLS {
        let response = switch.get(regs::LINK_RESPONSE, port)?;
        if response & link::VALID != 0 {
            return Ok((response >> 5) & AckIds::MASK);
        }
    }
    bail!("it does not answer a link-request")
}

/// Discards what is queued on `port`. Without `partner`, only a freshly reset one can be met.
pub fn resync(switch: &Node, port: u8, partner: Option<&Node>) -> Result<()> {
    let lockout = Setting::on(switch.offset(regs::CONTROL, port)?, control::LOCKOUT);
    let ours = temporarily(switch, &[lockout], || {
        let outbound = partner_expects(switch, port)?;
        // A partner that expects 0 has most likely been reset, and will send 0 too.
        let inbound = match outbound {
            0 => 0,
            _ => AckIds::from_raw(switch.get(regs::ACK_IDS, port)?).inbound,
        };
        let ours = AckIds::idle(inbound, outbound);
        switch.set(regs::ACK_IDS, port, AckIds::DISCARD | ours.into_raw())?;
        switch.clear_status(port, status::STICKY)?;
        Ok(ours)
    })?;

    if let Some(partner) = partner {
        // These arrive even while their responses cannot come back. The first uses up an ackID.
        let theirs = AckIds::idle(ours.outbound + 1, ours.inbound);
        for (register, value) in [
            (regs::ACK_IDS, AckIds::DISCARD | theirs.into_raw()),
            (regs::STATUS, status::STICKY),
            (regs::LINK_REQUEST, link::INPUT_STATUS),
        ] {
            let _ = partner.set(register, partner.ingress, value);
        }
    }
    Ok(())
}
