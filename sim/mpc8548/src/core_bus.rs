// SPDX-License-Identifier: GPL-2.0
//! The e500 core's loads and stores.

use sim_fabric::{Access, Context, Load};

use crate::Mpc8548;
use crate::atmu::Route;
use crate::map::{APERTURES, region};
use crate::requests::Owner;
use crate::window_load::WindowLoad;

/// DGSR, after the four channels' registers.
const DMA_GENERAL_STATUS: u32 = 0x200;

impl Mpc8548 {
    pub(crate) fn core_load(&mut self, cx: &mut Context, access: Access) -> Load {
        if access.region >= region::APERTURE {
            self.window_load = self
                .start_window_load(cx, access)
                .unwrap_or(WindowLoad::Failed);
            return self.window_load.state();
        }
        let value = match (access.region, register(cx, access)) {
            (_, None) => 0,
            (region::REGISTERS, Some(offset)) => self.read(cx, offset),
            (_, Some(DMA_GENERAL_STATUS)) => self
                .channels
                .iter()
                .fold(0, |all, channel| all << 8 | channel.status()),
            (_, Some(offset)) => self.channels[offset as usize / 0x80].read(offset % 0x80),
        };
        Load::Done(value.into())
    }

    pub(crate) fn core_store(&mut self, cx: &mut Context, access: Access, value: u64) {
        if access.region >= region::APERTURE {
            if let Some(route) = self.route(cx, access) {
                let data = &value.to_be_bytes()[8 - usize::from(access.size)..];
                // A store is posted, so the core cannot learn of a failure.
                _ = route.write(cx, &mut self.common, Owner::Store, data);
            }
            return;
        }
        match (access.region, register(cx, access)) {
            (region::REGISTERS, Some(offset)) => self.write(cx, offset, value as u32),
            (_, Some(offset @ ..DMA_GENERAL_STATUS)) => {
                let channel = &mut self.channels[offset as usize / 0x80];
                channel.write(cx, &self.common, offset % 0x80, value as u32);
            }
            _ => {}
        }
    }

    fn route(&self, cx: &mut Context, access: Access) -> Option<Route> {
        let port = (access.region - region::APERTURE) as usize;
        self.atmus[port].outbound(cx, port, APERTURES[port].start + access.offset)
    }

    fn start_window_load(&mut self, cx: &mut Context, access: Access) -> Option<WindowLoad> {
        let route = self.route(cx, access)?;
        let size = usize::from(access.size);
        if route.read_len(size) != size {
            cx.violation(format!(
                "no one request can load {size} bytes at {:#x}",
                route.address
            ));
            return None;
        }
        route.read(cx, &mut self.common, Owner::Load, size).ok()?;
        Some(WindowLoad::Waiting {
            address: route.address,
            size,
        })
    }
}

fn register(cx: &mut Context, access: Access) -> Option<u32> {
    let Access { offset, size, .. } = access;
    if size != 4 || !offset.is_multiple_of(4) {
        cx.violation(format!(
            "access of {size} bytes to the 32-bit register at {offset:#x}"
        ));
        return None;
    }
    Some(offset as u32)
}
