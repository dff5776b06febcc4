// SPDX-License-Identifier: GPL-2.0

//! The switch's configuration space.

use super::groups::IDS_PER_MASK;
use super::{StandardSwitch, map};
use crate::Context;
use crate::switch::multicast::{self, Tables};

/// A switch with standard route registers, extended features and 34-bit addresses.
const FEATURES: u32 = 0x1000_0109;
const LARGE_IDS: u32 = 0x10;
const SENDS_PORT_WRITES: u32 = 0x4;
/// Register map 1, with software-assisted error recovery and no endpoint.
const SERIAL_BLOCK_ID: u32 = 0x9;
const ERROR_BLOCK_ID: u32 = 0x7;
const DISCOVERED: u32 = 0x2000_0000;
const TIME_TO_LIVE_TICK: u64 = 100_000_000 / 0xffff;

impl StandardSwitch {
    /// An error is software's mistake.
    pub(super) fn read(&mut self, cx: &mut Context, offset: u32) -> Result<u32, &'static str> {
        let state = &self.state;
        let masks = state.groups.mask_count();
        Ok(match offset {
            0x00 => self.core.identity,
            0x0c => map::SERIAL_BLOCK,
            0x10 => {
                FEATURES
                    | (u32::from(cx.large_ids()) * LARGE_IDS)
                    | (u32::from(masks != 0) * multicast::FEATURE)
            }
            0x14 => (cx.port_count() << 8 | self.core.ingress) as u32,
            0x18 => SENDS_PORT_WRITES,
            0x34 => state.routes.limit(),
            // An endpoint's base id and response time-out.
            0x60 | 0x124 => 0,
            map::ROUTE_ID => state.selected.into(),
            map::ROUTE_PORT => state.routes.get(state.selected)?.into(),
            map::DEFAULT_PORT => state.routes.default_port().into(),
            multicast::INFORMATION if masks != 0 => multicast::information(masks, IDS_PER_MASK),
            multicast::MASK_PORT..=multicast::OPERATION => {
                state.multicast.read(&state.groups, offset)
            }
            map::SERIAL_BLOCK => map::ERROR_BLOCK << 16 | SERIAL_BLOCK_ID,
            map::ERROR_BLOCK => ERROR_BLOCK_ID,
            map::TIME_TO_LIVE => state.time_to_live,
            _ => cx.read_standard(offset).unwrap_or(0),
        })
    }

    /// An error is software's mistake, and the write has then had no effect.
    pub(super) fn write(
        &mut self,
        cx: &mut Context,
        offset: u32,
        value: u32,
    ) -> Result<(), &'static str> {
        let state = &mut self.state;
        match offset {
            map::ROUTE_ID if value >> 31 != 0 => {
                return Err("a standard switch cannot select four routes at once");
            }
            // With small ids the upper byte is reserved.
            map::ROUTE_ID => state.selected = value as u16 & cx.largest_id(),
            map::ROUTE_PORT => state.routes.set(state.selected, value)?,
            map::DEFAULT_PORT => state.routes.set_default_port(value)?,
            multicast::MASK_PORT..=multicast::OPERATION if state.groups.mask_count() != 0 => {
                let ports = cx.port_count();
                state
                    .multicast
                    .write(&mut state.groups, ports, offset, value)?;
            }
            map::GENERAL_CONTROL => cx.standard().general_control = value & DISCOVERED,
            map::LOGICAL_DETECT => {
                let was_pending = cx.standard().logical.pending();
                cx.standard().logical.detect = value;
                if !was_pending && cx.standard().logical.pending() {
                    self.report(cx, self.core.ingress);
                }
            }
            map::TIME_TO_LIVE => {
                state.time_to_live = value & 0xffff_0000;
                let time =
                    Some(u64::from(value >> 16) * TIME_TO_LIVE_TICK).filter(|&time| time != 0);
                (0..cx.port_count()).for_each(|port| cx.port(port).set_time_to_live(time));
            }
            _ if map::is_shared(offset, cx.port_count()) => _ = cx.write_standard(offset, value),
            _ => return Err("a standard switch has no writable register there"),
        }
        Ok(())
    }
}
