// SPDX-License-Identifier: GPL-2.0
//! A model of the MPC8548E's Serial RapidIO controller, its message unit and the SoC's DMA engine.
//!
//! The model is strict: what the hardware forbids or leaves undefined counts as a violation. It
//! shares no definition with any driver. Its timings say nothing about silicon.

mod atmu;
mod common;
mod core_bus;
mod dma;
mod doorbell;
mod inbox;
mod io;
pub mod map;
mod options;
mod outbox;
mod port_write;
mod registers;
mod requests;
mod ring;
mod target;
mod vendor;
mod window_load;

use sim_fabric::{Access, Args, Context, Device, Load, Notice, Packet, Profile, Reply, Time};

use atmu::Atmu;
use common::{Common, Master, ltl};
use dma::Channel;
use doorbell::DoorbellSender;
use inbox::Inbox;
use map::irq;
pub use options::Options;
use outbox::Outbox;
use port_write::PortWriteUnit;
use requests::{Outcome, Owner, Request};
use vendor::{PortRegisters, Shared};
use window_load::WindowLoad;

pub struct Mpc8548 {
    common: Common,
    shared: Shared,
    ports: Vec<PortRegisters>,
    atmus: Vec<Atmu>,
    outboxes: [Outbox; 2],
    inboxes: [Inbox; 2],
    doorbell_sender: DoorbellSender,
    doorbell_inbox: Inbox,
    port_write: PortWriteUnit,
    channels: [Channel; 4],
    /// The channel that is first offered the next free packet buffer.
    next_channel: usize,
    window_load: WindowLoad,
    /// When the earliest timer that has been asked for fires.
    wake_at: Option<Time>,
    /// One bit for each interrupt source that is raised.
    raised: u64,
}

impl Default for Mpc8548 {
    fn default() -> Self {
        Self {
            common: Common::default(),
            shared: Shared::default(),
            ports: Vec::new(),
            atmus: Vec::new(),
            outboxes: std::array::from_fn(Outbox::new),
            inboxes: std::array::from_fn(|unit| Inbox::new(Master::Inbox(unit))),
            doorbell_sender: DoorbellSender::default(),
            doorbell_inbox: Inbox::new(Master::Doorbell),
            port_write: PortWriteUnit::default(),
            channels: std::array::from_fn(Channel::new),
            next_channel: 0,
            window_load: WindowLoad::default(),
            wake_at: None,
            raised: 0,
        }
    }
}

impl Mpc8548 {
    fn request_ended(&mut self, cx: &mut Context, request: &Request, outcome: Outcome) {
        let common = &mut self.common;
        match request.owner {
            Owner::Doorbell => self.doorbell_sender.ended(cx, common, request, outcome),
            Owner::Outbox { unit, piece } => {
                self.outboxes[unit].piece_ended(cx, common, piece, request, outcome);
            }
            Owner::Load | Owner::Store | Owner::Dma { .. } => self.io_ended(cx, request, &outcome),
        }
    }

    fn io_ended(&mut self, cx: &mut Context, request: &Request, outcome: &Outcome) {
        let result = match outcome {
            Outcome::Done(data) => io::payload(request, data).ok_or(ltl::ITD),
            Outcome::Retry => Err(ltl::ITD),
            Outcome::Error => Err(ltl::IER),
            Outcome::TimedOut => Err(ltl::PRT),
        };
        let common = &mut self.common;
        if let Err(error) = result {
            common.port_error(cx, request.port, error, &request.packet);
        }
        match request.owner {
            Owner::Load => self.window_load.end(result.ok()),
            Owner::Dma { channel, offset } => {
                let hidden = common.options.dma_hides_failures
                    && (request.packet.is_maintenance() || request.packet.is_atomic());
                let data = result.ok().or(hidden.then_some(&[]));
                self.channels[channel].request_ended(cx, common, &self.atmus, offset, data);
            }
            _ => {}
        }
    }

    /// Ends every call from outside: lets each unit do what is due, then sets lines and timer.
    fn settle(&mut self, cx: &mut Context) {
        while let Some(request) = self.common.requests.take_expired(cx.now()) {
            self.request_ended(cx, &request, Outcome::TimedOut);
        }
        let common = &mut self.common;
        common.requests.release(cx, &common.options);
        self.outboxes
            .iter_mut()
            .for_each(|outbox| outbox.run(cx, common));
        self.inboxes
            .iter_mut()
            .for_each(|inbox| inbox.run(cx, common));
        self.doorbell_sender.run(cx, common);
        self.doorbell_inbox.run(cx, common);
        self.port_write.run(cx, common);
        while let Some(served) = (self.next_channel..self.next_channel + 4)
            .find(|channel| self.channels[channel % 4].run(cx, common, &self.atmus))
        {
            self.next_channel = (served + 1) % 4;
        }
        self.drive_interrupts(cx);
        self.set_timer(cx);
    }

    fn drive_interrupts(&mut self, cx: &mut Context) {
        let line = |source: u32, level: bool| u64::from(level) << source;
        let mut raised = line(irq::ERROR, self.error_sources(cx) != 0)
            | line(irq::DOORBELL_OUT, self.doorbell_sender.interrupt())
            | line(irq::DOORBELL_IN, self.doorbell_inbox.interrupt());
        for unit in 0..2 {
            raised |= line(irq::MESSAGE_OUT[unit], self.outboxes[unit].interrupt())
                | line(irq::MESSAGE_IN[unit], self.inboxes[unit].interrupt());
        }
        for (channel, source) in self.channels.iter().zip(irq::DMA) {
            raised |= line(source, channel.interrupt());
        }
        while raised != self.raised {
            let source = (raised ^ self.raised).trailing_zeros();
            self.raised ^= 1 << source;
            cx.machine().set_irq(source, raised >> source & 1 != 0);
        }
    }

    fn set_timer(&mut self, cx: &mut Context) {
        let singles = [
            self.common.requests.deadline(),
            self.doorbell_sender.deadline(),
            self.doorbell_inbox.deadline(),
            self.port_write.deadline(),
        ];
        let earliest = (singles.into_iter())
            .chain(self.outboxes.iter().map(Outbox::deadline))
            .chain(self.inboxes.iter().map(Inbox::deadline))
            .chain(self.channels.iter().map(Channel::deadline))
            .flatten()
            .min();
        if let Some(due) = earliest
            && self.wake_at.is_none_or(|wake_at| due < wake_at)
        {
            self.wake_at = Some(due);
            cx.after(due.saturating_sub(cx.now()), due);
        }
    }
}

impl Device for Mpc8548 {
    fn profile(&self) -> Profile {
        let options = &self.common.options;
        Profile {
            tick_ns: options.tick_ns,
            ports_enabled: !options.other_reset_values,
            logical_errors_lock: !options.logical_errors_accumulate,
            freescale_ackids: true,
            checking_off: options.checking_off,
            resets_per_request: if options.four_resets_per_request {
                4
            } else {
                1
            },
            drain_on_expiry: true,
            ..Profile::default()
        }
    }

    fn reset(&mut self, cx: &mut Context) {
        let Common {
            options, counters, ..
        } = std::mem::take(&mut self.common);
        *self = Self {
            ports: vec![PortRegisters::default(); cx.port_count()],
            atmus: vec![Atmu::new(&options); cx.port_count()],
            common: Common {
                options,
                counters,
                ..Common::default()
            },
            raised: self.raised,
            ..Self::default()
        };
        self.reset_registers(cx);
        self.settle(cx);
    }

    fn receive(&mut self, cx: &mut Context, port: usize, packet: Packet) {
        self.take_packet(cx, port, &packet);
        self.settle(cx);
    }

    fn notice(&mut self, cx: &mut Context, port: usize, notice: Notice) {
        match notice {
            Notice::Up => self.ports[port].trained(),
            Notice::Left { tag: Some(tag), .. } => self.common.requests.left(cx, tag),
            Notice::Expired => self.common.packet_expired(cx, port),
            Notice::RetryLimit => self.ports[port].retry_limit_reached(),
            Notice::ResetRequested => cx.power_on_reset(),
            _ => {}
        }
        self.settle(cx);
    }

    fn timer(&mut self, cx: &mut Context, token: u64) {
        self.wake_at.take_if(|wake_at| *wake_at == token);
        self.settle(cx);
    }

    fn read_register(&mut self, cx: &mut Context, offset: u32) -> u32 {
        self.read(cx, offset & !3)
    }

    fn write_register(&mut self, cx: &mut Context, offset: u32, value: u32) {
        self.write(cx, offset & !3, value);
        self.settle(cx);
    }

    fn set_option(&mut self, name: &str, value: &str) -> Result<(), String> {
        self.common.options.set(name, value)
    }

    fn command(&mut self, cx: &mut Context, verb: &str, args: &mut Args) -> Result<Reply, String> {
        if verb != "memory-error" {
            return Err(cx.unknown_command(verb));
        }
        let master = args.choice("UNIT", &Master::NAMES)?;
        args.end()?;
        self.common.memory_errors.push(master);
        Ok(Reply::Now(String::new()))
    }

    fn stats(&self) -> Vec<(&'static str, u64)> {
        let counters = &self.common.counters;
        vec![
            ("doorbells_received", counters.doorbells_received),
            ("doorbells_sent", counters.doorbells_sent),
            (
                "doorbells_started_while_busy",
                counters.doorbells_started_while_busy,
            ),
            ("messages_received", counters.messages_received),
            ("messages_sent", counters.messages_sent),
            ("port_writes_received", counters.port_writes_received),
            ("port_writes_discarded", counters.port_writes_discarded),
            ("unit_halts", counters.unit_halts),
            ("dma_bytes", counters.dma_bytes),
            ("dma_descriptors", counters.dma_descriptors),
        ]
    }

    fn load(&mut self, cx: &mut Context, access: Access) -> Load {
        let load = self.core_load(cx, access);
        self.settle(cx);
        load
    }

    fn pending_load(&mut self) -> Load {
        self.window_load.state()
    }

    fn store(&mut self, cx: &mut Context, access: Access, value: u64) {
        self.core_store(cx, access, value);
        self.settle(cx);
    }
}
