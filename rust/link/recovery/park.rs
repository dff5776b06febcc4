// SPDX-License-Identifier: GPL-2.0

//! Leaves the partner's ackIDs as our port will have them after a reset: at zero.
//!
//! Cards go on sending while the host reboots. The first such packet would otherwise stop the
//! partner's output, long before any driver runs.

use super::{release, Recovery, ENABLED};
use crate::{
    partner::{self, Silent},
    regs::control,
    AckIds, Maintenance, Partner, Port, Registers, State,
};

/// A port-write that arrives at the wrong moment costs another round of all the ackIDs.
const ROUNDS: u32 = 3;

impl Recovery {
    /// Winds the link's ackIDs to zero and turns the port off. Returns whether that was done.
    ///
    /// Comes after [`Recovery::stop`], with no traffic of ours left.
    pub fn park(&self, port: &dyn Port, remote: &dyn Maintenance) -> bool {
        let (State::Up, Some(partner)) = (self.report.state, self.report.partner) else {
            return false;
        };
        // From here on only maintenance arrives, and so uses up ackIDs.
        port.change_control(ENABLED, 0);
        let is_parked = wind(port, remote, partner).unwrap_or(false);
        if is_parked {
            port.change_control(0, control::PORT_DISABLE);
        } else {
            release(port);
        }
        is_parked
    }
}

/// Each read moves both directions on by one, so a write is needed only to make them equal.
fn wind(port: &dyn Port, remote: &dyn Maintenance, partner: Partner) -> Result<bool, Silent> {
    let numbering = port.numbering();
    let last = numbering.last();
    for _ in 0..ROUNDS * (last + 1) {
        let ours = port.ack_ids();
        if ours == AckIds::default() {
            return Ok(true);
        }
        if ours.inbound != last || ours.outbound == last {
            partner::read(remote, partner::IDENTITY)?;
            continue;
        }
        // The response takes the last ackID.
        let (register, value) = numbering
            .opposite(partner.map)
            .input_write(numbering.idle(0, last));
        partner::write(remote, partner.offset(register), value)?;
        port.change_control(0, control::LOCKOUT);
        port.set_ack_ids(numbering.idle(port.ack_ids().inbound, 0));
        port.change_control(control::LOCKOUT, 0);
    }
    Ok(false)
}
