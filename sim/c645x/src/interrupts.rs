// SPDX-License-Identifier: GPL-2.0

//! Interrupt status, routing and pacing. Only destination 0 reaches the host.

use sim_fabric::{Context, Time};

use crate::map::{DMA_CLOCK_NS, IRQ};

/// Bits of the error, reset and event status register.
pub mod event {
    pub const PORT_WRITE: u32 = 1;
    pub const LOGICAL_ERROR: u32 = 2;
    pub const PORT_ERROR: u32 = 8;
    pub const RESET_REQUEST: u32 = 16;
}

/// A status register.
#[derive(Clone, Copy)]
pub enum Group {
    Doorbell(usize),
    Receive,
    Transmit,
    Lsu,
    Events,
}

impl Group {
    fn index(self) -> usize {
        match self {
            Self::Doorbell(register) => register,
            Self::Receive => 4,
            Self::Transmit => 5,
            Self::Lsu => 6,
            Self::Events => 7,
        }
    }
}

#[derive(Default)]
pub struct Interrupts {
    status: [u32; 8],
    /// For each status register, a nibble for each bit.
    routes: [[u32; 4]; 8],
    rates: [u32; 8],
    /// When the pacing counter reaches zero; `None` after a pulse, until the line is armed again.
    armed_at: Option<Time>,
    /// Whether a source that was set at arming must be cleared before any can give a pulse.
    needs_edge: bool,
}

impl Interrupts {
    pub fn raise(&mut self, group: Group, bit: u32) {
        self.status[group.index()] |= 1 << bit;
    }

    pub fn clear(&mut self, group: Group, bit: u32) {
        self.status[group.index()] &= !(1 << bit);
    }

    pub fn is_raised(&self, group: Group, bit: u32) -> bool {
        self.status[group.index()] >> bit & 1 != 0
    }

    /// The decode register: which sources that are routed to `destination` are set.
    fn decode(&self, destination: u32) -> u32 {
        let mut decoded = 0;
        for (group, (status, routes)) in self.status.iter().zip(&self.routes).enumerate() {
            for bit in (0..32 - status.leading_zeros()).filter(|bit| status >> bit & 1 != 0) {
                if routes[bit as usize / 8] >> (bit % 8 * 4) & 7 == destination {
                    decoded |= 1 << [bit, 31 - bit, 31, 30][[0, 0, 0, 0, 1, 1, 2, 3][group]];
                }
            }
        }
        decoded
    }

    pub fn read(&self, offset: u32) -> Option<u32> {
        let (group, word) = (offset as usize / 0x10 % 8, offset as usize / 4 % 4);
        match offset {
            0x200..0x280 if word == 0 => Some(self.status[group]),
            0x200..0x280 if word == 2 => Some(0),
            0x280..0x300 => Some(self.routes[group][word]),
            0x300..0x320 => Some(self.decode(offset / 4 % 8)),
            0x320..0x340 => Some(self.rates[offset as usize / 4 % 8]),
            _ => None,
        }
    }

    /// Returns whether a register at `offset` takes writes.
    pub fn write(
        &mut self,
        cx: &mut Context,
        offset: u32,
        value: u32,
        pulse_on_rearm: bool,
    ) -> bool {
        let (group, word) = (offset as usize / 0x10 % 8, offset as usize / 4 % 4);
        match offset {
            0x200..0x280 if word == 2 => self.status[group] &= !value,
            0x280..0x300 => self.routes[group][word] = value,
            0x320..0x340 => self.rates[offset as usize / 4 % 8] = value,
            _ => return false,
        }
        if offset == 0x320 {
            self.armed_at = Some(cx.now() + u64::from(value) * DMA_CLOCK_NS);
            self.needs_edge = !pulse_on_rearm;
            cx.machine().set_irq(IRQ, false);
        }
        true
    }

    /// A pulse is its rising edge. The line falls only at the next arming, so that the pulse
    /// outlasts a hold on the host's interrupts.
    pub fn run(&mut self, cx: &mut Context) {
        let pending = self.decode(0) != 0;
        self.needs_edge &= pending;
        if pending && !self.needs_edge && self.armed_at.take_if(|time| *time <= cx.now()).is_some()
        {
            cx.machine().set_irq(IRQ, true);
        }
    }

    pub fn deadline(&self) -> Option<Time> {
        self.armed_at.filter(|_| self.decode(0) != 0)
    }
}
