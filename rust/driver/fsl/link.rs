// SPDX-License-Identifier: GPL-2.0

//! What link recovery needs from a Freescale port beyond the standard registers.
//!
//! The outbound ackID can be written only while nothing is unacknowledged, which draining sees to.

use kernel::io::Io;
use rapidio::Remote;
use srio_link::{
    errors::{
        self,
        ErrorKind, //
    },
    regs,
    AckIds,
    Layout,
    Registers,
    Setting,
    Settings, //
};

use super::Port;

/// Physical Retry Error Threshold Configuration Register, shared by the ports.
const PRETCR: u32 = 0x10080;

// The implementation registers of the first port, with their fields.
const PORT_STRIDE: u32 = 0x80;
/// Alternate Device ID CSR. Its ids mean nothing while the enable bit is clear.
const ADIDCSR: u32 = 0x10100;
const ADIDCSR_ENABLE: u32 = 1 << 31;
/// Logical Outbound Packet Time-to-Live Configuration Register.
const LOPTTLCR: u32 = 0x10124;
/// Implementation Error CSR.
const IECSR: u32 = 0x10130;
const IECSR_RETE: u32 = 1 << 31;
/// Physical Configuration Register.
const PCR: u32 = 0x10140;
const PCR_CRC_CHECKS: u32 = (1 << 15) | (1 << 4);
const PCR_OBDEN: u32 = 1 << 2;
/// Serial Link CSR.
const SLCSR: u32 = 0x10158;
const SLCSR_SYNCHRONISED: u32 = 0xf080_0000;

/// The platform clocks in one tick of the port's timers.
const CLOCKS_PER_TICK: u32 = 168;

impl Port {
    fn own(&self, register: u32) -> u32 {
        register + PORT_STRIDE * u32::from(self.index)
    }

    fn partner(&self, offset: u32) -> Remote {
        Remote {
            id: if self.large_ids { 0xffff } else { 0xff },
            hops: 0,
            offset,
        }
    }
}

impl srio_link::Port for Port {
    fn layout(&self) -> Layout {
        Layout {
            serial_block: 0x100,
            error_block: 0x600,
            index: self.index,
        }
    }

    fn vendor_errors(&self) -> &'static [ErrorKind] {
        errors::FREESCALE
    }

    fn lane_rate(&self) -> Option<u32> {
        self.lane_rate
    }

    // Every offset is a constant within the mapping, so neither access fails.
    fn read(&self, offset: u32) -> u32 {
        self.regs.try_read32(offset as usize).unwrap_or(u32::MAX)
    }

    fn write(&self, offset: u32, value: u32) {
        let _ = self.regs.try_write32(value, offset as usize);
    }

    fn read_partner(&self, offset: u32) -> Option<u32> {
        self.maintenance.load(self.partner(offset)).ok()
    }

    fn write_partner(&self, offset: u32, value: u32) {
        self.maintenance.post(self.partner(offset), value);
    }

    fn link_ticks(&self, micros: u32) -> u32 {
        let clocks = micros.saturating_mul(self.clock_hz.div_ceil(1_000_000));
        clocks.div_ceil(CLOCKS_PER_TICK)
    }

    fn response_ticks(&self, micros: u32) -> u32 {
        self.link_ticks(micros)
    }

    fn configure(&self, settings: &Settings) {
        let time_to_live = self.link_ticks(settings.get(Setting::TimeToLive));
        self.write(self.own(LOPTTLCR), regs::timeout(time_to_live));
        self.write(self.own(PCR), self.read(self.own(PCR)) | PCR_CRC_CHECKS);
    }

    fn set_retry_threshold(&self, retries: u32) {
        self.write(PRETCR, retries);
    }

    fn take_retry_alarm(&self) -> bool {
        let raised = self.read(self.own(IECSR)) & IECSR_RETE != 0;
        if raised {
            self.write(self.own(IECSR), IECSR_RETE);
        }
        raised
    }

    fn set_draining(&self, on: bool) {
        let others = self.read(self.own(PCR)) & !PCR_OBDEN;
        self.write(self.own(PCR), if on { others | PCR_OBDEN } else { others });
    }

    fn is_draining(&self) -> bool {
        self.read(self.own(PCR)) & PCR_OBDEN != 0
    }

    fn set_ack_ids(&self, ids: AckIds) {
        self.set(regs::ACK_IDS, ids.into_raw());
    }

    fn reset_lanes(&self) {
        self.write(self.own(SLCSR), SLCSR_SYNCHRONISED);
    }

    fn stash(&self, bits: u32) {
        if self.read(self.own(ADIDCSR)) & ADIDCSR_ENABLE == 0 {
            self.write(self.own(ADIDCSR), bits);
        }
    }

    fn stashed(&self) -> u32 {
        let bits = self.read(self.own(ADIDCSR));
        if bits & ADIDCSR_ENABLE == 0 {
            bits
        } else {
            0
        }
    }
}
