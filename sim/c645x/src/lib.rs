// SPDX-License-Identifier: GPL-2.0

//! The Serial RapidIO block of a TI TMS320C6455, as an external host sees it.
//!
//! The host reaches the registers, the descriptor RAM and a part of the DSP's DDR2, all of them
//! little-endian. The block's DMA reaches only those two RAMs. One 1x/4x port is modelled; packet
//! forwarding, loopback and port-writes sent by the hardware itself are not.

#![forbid(unsafe_code)]

mod common;
mod config;
mod control;
mod cppi;
mod flow;
mod inbound;
mod interrupts;
mod lsu;
pub mod map;
mod memory;
mod options;
mod registers;
mod rxu;
mod txu;

use sim_fabric::{Access, Alarm, Context, Device, Load, Notice, Packet, Profile, Time};

use common::Common;
use lsu::Lsus;
pub use options::Options;
use rxu::Rxu;
use txu::Txu;

#[derive(Default)]
pub struct C645x {
    common: Common,
    lsus: Lsus,
    txu: Txu,
    rxu: Rxu,
    alarm: Alarm,
}

impl C645x {
    /// Lets every unit do what it now can. Each call into the model ends with this.
    fn run(&mut self, cx: &mut Context) {
        let now = cx.now();
        self.common.counters.xoff_expiries += self.common.flows.expire(now);
        self.lsus.run(cx, &mut self.common);
        self.txu.run(cx, &mut self.common);
        self.rxu.run(cx, &mut self.common);
        self.common.interrupts.run(cx);
        let deadlines = [
            self.common.flows.deadlines(),
            self.lsus.deadlines(),
            self.txu.deadlines(),
            self.rxu.deadlines(),
        ];
        let next = deadlines
            .into_iter()
            .flatten()
            .chain(self.common.interrupts.deadline())
            .filter(|&time| time > now)
            .min();
        if let Some(time) =
            next.filter(|&time| time != Time::MAX && self.alarm.needs_event(now, time))
        {
            cx.after(time - now, 0);
        }
    }

    /// Whether the host's access is one that the chip takes.
    fn check(cx: &mut Context, access: Access) -> bool {
        let Access { offset, size, .. } = access;
        let whole_word = size == 4 && offset.is_multiple_of(4);
        if !whole_word {
            cx.violation(format!(
                "a {size}-byte access at {offset:#x} is not one aligned word"
            ));
        }
        whole_word
    }
}

impl Device for C645x {
    fn profile(&self) -> Profile {
        Profile {
            error_block: config::ERROR_BLOCK,
            ports_enabled: false,
            checking_off: self.common.options.checking_off,
            ..Profile::default()
        }
    }

    fn set_option(&mut self, name: &str, value: &str) -> Result<(), String> {
        self.common.options.set(name, value)
    }

    fn reset(&mut self, cx: &mut Context) {
        let Common {
            options, counters, ..
        } = std::mem::take(&mut self.common);
        *self = Self {
            common: Common {
                options,
                counters,
                ..Common::default()
            },
            ..Self::default()
        };
        if self.common.options.other_reset_values {
            self.common.control.leave_booted();
            self.common.config.leave_booted();
            self.rxu.leave_booted();
        }
        cx.machine().set_irq(map::IRQ, false);
        self.common.control.apply(cx, &self.common.options);
    }

    fn receive(&mut self, cx: &mut Context, _port: usize, packet: Packet) {
        self.take_packet(cx, &packet);
        self.run(cx);
    }

    fn notice(&mut self, cx: &mut Context, _port: usize, notice: Notice) {
        let Common {
            config, interrupts, ..
        } = &mut self.common;
        match notice {
            Notice::PortError | Notice::Degraded | Notice::Failed | Notice::RetryLimit => {
                config.note_port_error(interrupts)
            }
            Notice::ResetRequested => config.note_reset_request(interrupts),
            _ => {}
        }
        self.run(cx);
    }

    fn timer(&mut self, cx: &mut Context, _token: u64) {
        self.run(cx);
    }

    fn read_register(&mut self, cx: &mut Context, offset: u32) -> u32 {
        self.common.config.read(cx, offset)
    }

    fn write_register(&mut self, cx: &mut Context, offset: u32, value: u32) {
        self.common.write_config(cx, offset, value);
        self.run(cx);
    }

    fn stats(&self) -> Vec<(&'static str, u64)> {
        let counters = &self.common.counters;
        vec![
            ("doorbells_received", counters.doorbells_received),
            ("doorbells_sent", counters.doorbells_sent),
            ("messages_received", counters.messages_received),
            ("messages_sent", counters.messages_sent),
            ("messages_starved", counters.messages_starved),
            ("port_writes_received", counters.port_writes_received),
            ("port_writes_discarded", counters.port_writes_discarded),
            ("eoq_races", counters.eoq_races),
            ("teardowns", counters.teardowns),
            ("xoffs_received", counters.xoffs_received),
            ("xons_received", counters.xons_received),
            ("xoff_expiries", counters.xoff_expiries),
        ]
    }

    /// The host's bus is big-endian, so each word reaches it with its bytes reversed.
    fn load(&mut self, cx: &mut Context, access: Access) -> Load {
        let offset = access.offset as u32;
        let word = match access.region {
            _ if !Self::check(cx, access) => 0,
            map::REGISTER_REGION => self.read(cx, offset),
            _ => self
                .common
                .memory
                .read_word(cx, map::DESCRIPTORS.start + offset)
                .unwrap_or(0),
        };
        Load::Done(word.swap_bytes().into())
    }

    fn store(&mut self, cx: &mut Context, access: Access, value: u64) {
        let (offset, word) = (access.offset as u32, (value as u32).swap_bytes());
        match access.region {
            _ if !Self::check(cx, access) => {}
            map::REGISTER_REGION => self.write(cx, offset, word),
            _ => {
                let address = map::DESCRIPTORS.start + offset;
                if self.txu.is_using(address) || self.rxu.is_using(address) {
                    cx.violation(format!(
                        "{address:#x} was written while its descriptor was in use"
                    ));
                }
                self.common.memory.write_word(cx, address, word);
            }
        }
        self.run(cx);
    }
}
