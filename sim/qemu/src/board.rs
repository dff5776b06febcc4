// SPDX-License-Identifier: GPL-2.0
//! One guest's board: sends each access to the controller or to `simctl`'s channel, and keeps the
//! fabric in step with QEMU's clock.

use std::borrow::Cow;
use std::collections::HashMap;
use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::rc::Rc;

use sim_fabric::{Access, BusError, Description, DeviceId, Fabric, Ticket, Time};

use crate::abi::{Fdt, Host};
use crate::channel::{self, Channel};
use crate::layout::{self, Layout};
use crate::lines::{Guest, Lines};

/// The properties of the QEMU device.
pub struct Settings<'a> {
    pub fabric: &'a Path,
    pub node: Cow<'a, str>,
    pub hub: Option<&'a Path>,
    pub trace: Option<&'a Path>,
}

#[derive(Default)]
struct Accesses {
    reads: u64,
    writes: u64,
}

/// A `simctl` call that the fabric has yet to answer.
struct Call {
    slot: usize,
    /// Lines that the board adds to the answer.
    suffix: String,
}

pub struct Board {
    pub host: &'static Host,
    name: String,
    layout: Layout,
    fabric: Fabric,
    device: DeviceId,
    lines: Rc<Lines>,
    channel: Channel,
    calls: HashMap<Ticket, Call>,
    registers: Accesses,
    windows: Accesses,
    violations_printed: usize,
    timer: Option<Time>,
}

impl Board {
    pub fn new(host: &'static Host, settings: &Settings) -> Result<Self, Box<dyn Error>> {
        let (file, name) = (settings.fabric.display(), settings.node.to_string());
        let description = Description::load(settings.fabric)?;
        let mut fabric = Fabric::new(&description, &mut layout::controller)?;
        let spec = description.devices.iter().find(|spec| spec.name == name);
        let spec = spec.ok_or_else(|| format!("{file}: no device is named {name:?}"))?;
        let layout =
            Layout::of(&description, spec).map_err(|cause| format!("{file}: {name}: {cause}"))?;

        let lines = Rc::new(Lines::new(host));
        let device = fabric.find(&name)?;
        fabric.attach(device, Box::new(Guest(lines.clone())));
        if let Some(path) = settings.trace {
            let trace =
                File::create(path).map_err(|error| format!("{}: {error}", path.display()))?;
            fabric.trace_to(Box::new(BufWriter::new(trace)));
        }
        for range in layout
            .regions
            .iter()
            .map(|region| &region.addresses)
            .chain([&channel::PAGE])
        {
            (host.add_region)(range.start, range.end - range.start);
        }
        let mut board = Self {
            host,
            name,
            layout,
            fabric,
            device,
            lines,
            channel: Channel::new(),
            calls: HashMap::new(),
            registers: Accesses::default(),
            windows: Accesses::default(),
            violations_printed: 0,
            timer: None,
        };
        board.settle();
        Ok(board)
    }

    pub fn describe(&self, fdt: &mut Fdt) {
        self.layout.tree.add_children(fdt, "");
    }

    pub fn load(&mut self, address: u64, size: u8) -> Result<u64, BusError> {
        self.fabric.advance_to((self.host.now)());
        let value = match self.decode(address, size) {
            Some((access, counts)) => {
                counts.reads += 1;
                self.fabric.load(self.device, access)
            }
            None => Ok(self.channel.read(address - channel::PAGE.start).into()),
        };
        self.settle();
        value
    }

    pub fn store(&mut self, address: u64, size: u8, value: u64) {
        self.fabric.advance_to((self.host.now)());
        if let Some((access, counts)) = self.decode(address, size) {
            counts.writes += 1;
            self.fabric.store(self.device, access, value);
        } else if let Some((slot, line)) = self
            .channel
            .write(address - channel::PAGE.start, value as u32)
        {
            self.call(slot, &line);
        }
        self.settle();
    }

    pub fn poll(&mut self) {
        self.timer = None;
        let (now, rises) = ((self.host.now)(), self.lines.rises());
        self.fabric.advance_to(now);
        // While the guest sleeps, a round trip through QEMU's timers for each event gains nothing.
        let wakes_at = now + (self.host.idle_time)();
        while self.lines.rises() == rises
            && let Some(next) = self.fabric.next_deadline().filter(|&next| next < wakes_at)
        {
            self.fabric.advance_to(next);
        }
        self.settle();
    }

    /// The controller's view of an address, and where to count the access.
    fn decode(&mut self, address: u64, size: u8) -> Option<(Access, &mut Accesses)> {
        let region = self
            .layout
            .regions
            .iter()
            .find(|region| region.addresses.contains(&address))?;
        let access = Access {
            region: region.number,
            offset: address - region.addresses.start,
            size,
        };
        Some((
            access,
            if region.registers {
                &mut self.registers
            } else {
                &mut self.windows
            },
        ))
    }

    fn call(&mut self, slot: usize, line: &str) {
        let own_stats = line.split_whitespace().eq(["stats", &self.name]);
        let suffix = if own_stats {
            self.stats()
        } else {
            String::new()
        };
        self.calls
            .insert(self.fabric.submit(line), Call { slot, suffix });
    }

    fn stats(&self) -> String {
        let counts = [
            ("register_reads", self.registers.reads),
            ("register_writes", self.registers.writes),
            ("window_reads", self.windows.reads),
            ("window_writes", self.windows.writes),
            ("interrupts", self.lines.rises()),
            ("time_ns", (self.host.now)()),
        ];
        counts
            .map(|(name, count)| format!("{name}={count}\n"))
            .concat()
    }

    /// Ends every call from QEMU: passes on what the fabric has to say, and sets the clock.
    fn settle(&mut self) {
        for (ticket, reply) in self.fabric.take_replies() {
            if let Some(Call { slot, suffix }) = self.calls.remove(&ticket) {
                self.channel.finish(slot, reply.map(|text| text + &suffix));
            }
        }
        for violation in &self.fabric.violations()[self.violations_printed..] {
            eprintln!("violation: {violation}");
        }
        self.violations_printed = self.fabric.violations().len();

        let ahead = self.fabric.now().saturating_sub((self.host.now)());
        if ahead > 0 {
            (self.host.stall)(ahead);
        }
        let deadline = self.fabric.next_deadline();
        if std::mem::replace(&mut self.timer, deadline) != deadline {
            (self.host.set_timer)(deadline.unwrap_or(Time::MAX));
        }
    }
}
