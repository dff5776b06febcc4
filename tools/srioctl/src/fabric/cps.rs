// SPDX-License-Identifier: GPL-2.0

//! Event reporting in the vendor registers of the CPS-1848, which the NRS1800 is taken to share.

use super::{
    changes::{Setting, apply_all},
    node::{Node, PORT_WRITE_TARGET},
};
use anyhow::Result;
use srio_link::regs::{self, status};
use srioctl::port_write::{Class, PortWrite};

const AUX_CAPTURE_ENABLE: u32 = 0x2_0000;
const AUX_DETECT: u32 = 0x2_0004;
const CFG_CAPTURE_ENABLE: u32 = 0x2_0008;
const CFG_DETECT: u32 = 0x2_0010;
const LT_REPORT_ENABLE: u32 = 0x3_100c;
const DEVICE_CONTROL: u32 = 0xf2_000c;
const CFG_REPORT: u32 = 0xf2_0014;
const PORT_WRITE_SOURCE: u32 = 0xf2_0024;
const I2C_CONTROL: u32 = 0xf2_0050;
const JTAG_CONTROL: u32 = 0xf2_005c;
const QUADRANTS: u32 = 0xf2_0200;

const LANES: u32 = 48;
/// In [`DEVICE_CONTROL`].
const LT_REPORTS: u32 = 0x0200_0000;

const CFG_ERRORS: u32 = 0x1f;
const I2C_ERRORS: u32 = 0x1f;
const JTAG_ERRORS: u32 = 0x20;
const LT_ERRORS: u32 = 0x08c0_0001;
/// The standard port errors, less the one about an acknowledge's ackID, which fires falsely.
const PORT_ERRORS: u32 = 0x805e_8037;
/// In the port detect register: the port's vendor detect register has more.
pub const VENDOR_SUMMARY: u32 = 0x8000_0000;
const LINK_INITIALISED: u32 = 0x20;
/// The switch has no event for a link that goes down; its lanes lose sync and readiness.
const LANE_LOST: u32 = 0x3;

/// What a class's detect register holds, and its write-one-to-clear pending bit.
struct Source {
    detect: u32,
    errors: u32,
    pending: Option<(u32, u32)>,
}

fn vendor_detect(port: u8) -> u32 {
    0xf4_0008 + 0x100 * u32::from(port)
}

/// The bit that lets `port` send port-writes.
pub fn port_reports(port: u8) -> Setting {
    Setting::on(0xf4_0004 + 0x100 * u32::from(port), 0x0800_0000)
}

/// The settings that make the switch report every class to the host, as `source_id`.
pub fn report_settings(switch: &Node, source_id: u16) -> Result<Vec<Setting>> {
    report_settings_for(switch, source_id, switch.mport.host_id())
}

fn report_settings_for(switch: &Node, source_id: u16, target: u16) -> Result<Vec<Setting>> {
    const HIGHEST_PRIORITY: u32 = 0xe000;
    let mport = switch.mport;
    let mut settings = vec![
        Setting {
            offset: switch.offset(PORT_WRITE_TARGET, 0)?,
            mask: 0xffff_8000,
            bits: u32::from(target) << 16 | u32::from(mport.large_ids()) << 15,
        },
        Setting {
            offset: PORT_WRITE_SOURCE,
            mask: 0xffff_0000 | HIGHEST_PRIORITY,
            bits: u32::from(source_id) << 16 | HIGHEST_PRIORITY,
        },
        Setting::on(CFG_CAPTURE_ENABLE, CFG_ERRORS),
        Setting::on(CFG_REPORT, 0x2),
        Setting::on(switch.offset(regs::LT_ENABLE, 0)?, LT_ERRORS),
        Setting::on(LT_REPORT_ENABLE, LT_ERRORS),
        Setting::on(DEVICE_CONTROL, LT_REPORTS),
        Setting::on(AUX_CAPTURE_ENABLE, I2C_ERRORS | JTAG_ERRORS),
        Setting::on(I2C_CONTROL, 0x0400_0000),
        Setting::on(JTAG_CONTROL, 0x2),
    ];
    for port in 0..switch.ports {
        let offset = 0x40 * u32::from(port);
        settings.push(Setting::on(0x3_1044 + offset, PORT_ERRORS));
        settings.push(Setting::on(0x3_104c + offset, LINK_INITIALISED));
        settings.push(port_reports(port));
    }
    for offset in (0..LANES).map(|lane| 0x100 * lane) {
        settings.push(Setting::on(0x3_8010 + offset, LANE_LOST));
        settings.push(Setting::on(0xff_8000 + offset, 0x0020_0000));
    }
    Ok(settings)
}

/// The id that the switch reports to, if it reports anything.
pub fn report_target(switch: &Node) -> Result<Option<u16>> {
    let mut is_on = switch.read(DEVICE_CONTROL)? & LT_REPORTS != 0;
    for port in 0..switch.ports {
        is_on = is_on || port_reports(port).holds(switch)?;
    }
    let target = (switch.get(PORT_WRITE_TARGET, 0)? >> 16) as u16;
    Ok(is_on.then_some(target & switch.mport.unassigned_id()))
}

/// Whether [`arm`] would change anything but the reports' source id.
pub fn is_armed(switch: &Node, target: u16) -> Result<bool> {
    for setting in report_settings_for(switch, 0, target)? {
        if setting.offset != PORT_WRITE_SOURCE && !setting.holds(switch)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Makes the switch report every class to `target`, for which it must have a route.
pub fn arm(switch: &Node, source_id: u16, target: u16) -> Result<()> {
    // An error that was detected while reports were off would hide the next one of its kind.
    for origin in Origin::SHARED {
        origin.acknowledge(switch)?;
    }
    clear_lanes(switch)?;
    apply_all(switch, &report_settings_for(switch, source_id, target)?)
}

/// What Linux gives a switch that has just been reset.
pub fn first_settings(switch: &Node) -> Result<[Setting; 2]> {
    // About 50 µs, where a reset leaves 5 s.
    let link_timeout = Setting::whole(switch.offset(regs::LINK_TIMEOUT, 0)?, regs::timeout(0x8e));
    Ok([link_timeout, RESET_ONLY_THE_PORT])
}

/// Something that reports: a port, or a class that the switch has once.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Origin {
    Cfg,
    Lt,
    I2c,
    Jtag,
    Port(u8),
}

impl Origin {
    pub const SHARED: [Self; 4] = [Self::Cfg, Self::Lt, Self::I2c, Self::Jtag];

    /// Lanes are left out: [`clear_lanes`] serves them all at once.
    pub fn new(class: Option<Class>, port: Option<u8>) -> Option<Self> {
        match class {
            Some(Class::Cfg) => Some(Self::Cfg),
            Some(Class::Lt) => Some(Self::Lt),
            Some(Class::I2c) => Some(Self::I2c),
            Some(Class::Jtag) => Some(Self::Jtag),
            Some(Class::Port) | None => port.map(Self::Port),
            Some(Class::Lane) => None,
        }
    }

    pub fn class(self) -> Class {
        match self {
            Self::Cfg => Class::Cfg,
            Self::Lt => Class::Lt,
            Self::I2c => Class::I2c,
            Self::Jtag => Class::Jtag,
            Self::Port(_) => Class::Port,
        }
    }

    pub fn port(self) -> Option<u8> {
        match self {
            Self::Port(port) => Some(port),
            _ => None,
        }
    }

    fn source(self, switch: &Node) -> Result<Source> {
        let (detect, errors, pending) = match self {
            Self::Cfg => (CFG_DETECT, CFG_ERRORS, Some((CFG_REPORT, 0x8))),
            Self::Lt => (switch.offset(regs::LT_DETECT, 0)?, u32::MAX, None),
            Self::I2c => (AUX_DETECT, I2C_ERRORS, Some((I2C_CONTROL, 0x1000_0000))),
            Self::Jtag => (AUX_DETECT, JTAG_ERRORS, Some((JTAG_CONTROL, 0x1))),
            Self::Port(port) => (switch.offset(regs::PORT_DETECT, port)?, u32::MAX, None),
        };
        Ok(Source {
            detect,
            errors,
            pending,
        })
    }

    /// The bits of the detect register that `report` accounts for.
    pub fn explained_by(self, report: &PortWrite) -> u32 {
        match self {
            Self::Port(_) => report.words[1],
            Self::Lt => report.words[3],
            // These reports carry a code in place of the register.
            Self::Cfg | Self::I2c | Self::Jtag => u32::MAX,
        }
    }

    /// Returns the detected errors.
    pub fn detected(self, switch: &Node) -> Result<u32> {
        let source = self.source(switch)?;
        Ok(switch.read(source.detect)? & source.errors)
    }

    /// Returns the detected errors and clears them, so that they can be reported again.
    pub fn acknowledge(self, switch: &Node) -> Result<u32> {
        let source = self.source(switch)?;
        if let Self::Port(port) = self
            && self.detected(switch)? & VENDOR_SUMMARY != 0
        {
            switch.write(vendor_detect(port), 0)?;
        }
        let detected = switch.modify(source.detect, source.errors, 0)? & source.errors;
        if let Self::Port(port) = self {
            switch.clear_status(port, status::PORT_WRITE_PENDING)?;
        }
        if let Some((offset, pending)) = source.pending {
            let value = switch.read(offset)?;
            if value & pending != 0 {
                switch.write(offset, value)?;
            }
        }
        Ok(detected)
    }

    /// The harmless error that [`Self::inject`] raises: its detect bit and its decoded name.
    pub fn sample(self) -> (u32, &'static str) {
        match self {
            Self::Cfg => (0x4, "force_local"),
            Self::Lt => (0x0040_0000, "unsupported_transaction"),
            Self::I2c => (0x10, "checksum"),
            Self::Jtag => (0x20, "unfinished_write"),
            Self::Port(_) => (0x0004_0000, "packet_crc"),
        }
    }

    /// Whether IDT's own software injects this class by its detect register. For the others, a
    /// sound switch may well ignore the write.
    pub fn is_surely_injectable(self) -> bool {
        !matches!(self, Self::Cfg | Self::Jtag)
    }

    /// Raises one event. The switch reports only a bit that was clear.
    pub fn inject(self, switch: &Node) -> Result<()> {
        self.acknowledge(switch)?;
        let (bit, _) = self.sample();
        switch
            .modify(self.source(switch)?.detect, bit, bit)
            .map(drop)
    }
}

/// The setting that keeps errors injected into `port` from counting towards its thresholds.
pub fn injection_uncounted(switch: &Node, port: u8) -> Result<Setting> {
    let (bit, _) = Origin::Port(port).sample();
    Ok(Setting::on(switch.offset(regs::RATE_ENABLE, port)?, bit).cleared())
}

/// Lets every lane report its next loss.
pub fn clear_lanes(switch: &Node) -> Result<()> {
    (0..LANES).try_for_each(|lane| {
        switch
            .modify(0xff_800c + 0x100 * lane, LANE_LOST, 0)
            .map(drop)
    })
}

/// Whether port n has lanes 4n to 4n + 3.
pub fn has_plain_lanes(switch: &Node) -> Result<bool> {
    Ok(switch.read(QUADRANTS)? & 0xff == 0)
}

/// The detect registers that are not in the Error Management block, less those of the lanes.
pub fn vendor_detect_registers(switch: &Node) -> impl Iterator<Item = u32> {
    (0..switch.ports)
        .map(vendor_detect)
        .chain([AUX_DETECT, CFG_DETECT])
}

/// Keeps a link partner's reset request from resetting the whole switch. Linux sets it.
pub const RESET_ONLY_THE_PORT: Setting = Setting {
    offset: DEVICE_CONTROL,
    mask: 1,
    bits: 1,
};
