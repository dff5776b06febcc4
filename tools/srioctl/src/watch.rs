// SPDX-License-Identifier: GPL-2.0

//! `watch`. Reports say when to look; what the switches' registers say is the truth.

mod card;
mod finding;
mod flood;
mod heal;
mod resync;
mod switch;

use crate::{
    commands::Context,
    device::{Access, log::Log, mport::Mport},
    fabric::{cps::Origin, topology::Topology},
    number,
    output::Output,
    saving::OnError,
    stop::Stop,
};
use anyhow::Result;
use finding::{Finding, What};
use flood::Floods;
use heal::Healer;
use srioctl::event::{Body, Decoder, Event, TAG_DEVICE};
use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    time::{Duration, Instant},
};
use switch::Switch;

/// Keeps a stream of reports or gaps from turning into a stream of sweeps.
const LEAST_PAUSE: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Options {
    /// Put a card that was reset or reinserted back into service
    #[arg(long)]
    heal: bool,
    /// The pause between sweeps of the switches, in milliseconds
    #[arg(long, value_name = "MS", default_value = "50", value_parser = number::within::<10, 3_600_000>)]
    period: u32,
    /// How many reports a second one source may send before it is throttled
    #[arg(long, value_name = "N", default_value = "200", value_parser = number::within::<1, { u32::MAX }>)]
    flood_limit: u32,
    /// Also append what is printed to this log, which `events --from` reads
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

struct Watch<'a> {
    log: &'a Log,
    output: &'a mut Output,
    decoder: &'a Decoder,
    topology: &'a Topology,
    /// By index in the topology, and so the nearest first.
    switches: BTreeMap<usize, Switch<'a>>,
    senders: HashMap<u32, Option<usize>>,
    floods: Floods,
    healer: Option<Healer<'a>>,
    sweep_wanted: bool,
}

impl Watch<'_> {
    fn tell(&mut self, device: Option<usize>, what: What) -> Result<()> {
        let name = device.map(|index| &*self.topology.devices[index].name);
        self.output.finding(&Finding::now(name, what))
    }

    /// Takes note of `event`, and returns whether it should be shown.
    fn hear(&mut self, event: &Event) -> Result<bool> {
        let (switch, origin) = match &event.body {
            Body::PortWrite { report, .. } => {
                let index = self
                    .senders
                    .get(&(report.tag & TAG_DEVICE))
                    .copied()
                    .flatten();
                let index = index.filter(|index| self.switches.contains_key(index));
                if let Some(switch) = index.and_then(|index| self.switches.get_mut(&index)) {
                    switch.hear(report);
                }
                (index, Origin::new(report.class, report.port))
            }
            // The host's own errors include those of the sweeps, so they must not cause more.
            Body::Error { .. } => return Ok(true),
            // A ring of failed messages says nothing new about the switches.
            Body::Undelivered { .. } => return Ok(true),
            Body::Gap { .. } => {
                self.sweep_wanted = true;
                return Ok(self.floods.admit_gap());
            }
            _ => {
                self.sweep_wanted = true;
                return Ok(true);
            }
        };
        let source = flood::Source { switch, origin };
        let shown = match self.floods.count(source, event.time_ns) {
            flood::Verdict::Admitted => true,
            flood::Verdict::Suppressed => false,
            flood::Verdict::Throttled(hold) => {
                if let Some(switch) = switch.and_then(|index| self.switches.get_mut(&index)) {
                    switch.throttle(origin)?;
                }
                self.tell(source.switch, What::throttled(origin, hold))?;
                false
            }
        };
        self.sweep_wanted |= shown;
        Ok(shown)
    }

    /// Takes one batch, so that a flood cannot keep the sweeps from running.
    fn take_events(&mut self) -> Result<()> {
        for record in self.log.read()? {
            let event = self.decoder.decode(&record);
            if self.hear(&event)? {
                self.output.event(&event)?;
            }
        }
        Ok(())
    }

    fn release(&mut self, everything: bool) -> Result<()> {
        let released = self.floods.release(everything);
        // The switches first: printing can fail.
        for (source, _) in &released {
            if let Some(switch) = source
                .switch
                .and_then(|index| self.switches.get_mut(&index))
            {
                switch.release(source.origin)?;
            }
        }
        for (source, counts) in released {
            self.tell(source.switch, What::released(source.origin, counts))?;
        }
        Ok(())
    }

    fn is_reachable(&self, index: usize) -> bool {
        let mut path = self.topology.path_to(&self.topology.devices[index]);
        path.all(|at| {
            self.switches[&at.switch]
                .port(at.port)
                .is_some_and(|port| port.carries_traffic())
        })
    }

    fn sweep(&mut self) -> Result<()> {
        self.sweep_wanted = false;
        self.release(false)?;
        for index in Vec::from_iter(self.switches.keys().copied()) {
            let reachable = self.is_reachable(index);
            if let Some(switch) = self.switches.get_mut(&index) {
                switch.poll(reachable)?;
            }
        }
        // What polling saw may have been reported a moment ago.
        self.take_events()?;
        let mut found = Vec::new();
        for (&index, switch) in &mut self.switches {
            found.extend(switch.conclude().into_iter().map(|what| (index, what)));
        }
        for (index, what) in found {
            self.tell(Some(index), what)?;
        }
        self.output.flush()?;

        for index in 0..self.topology.devices.len() {
            if let Some(healer) = &mut self.healer
                && let Some(what) = healer.tend(index, &mut self.switches)?
            {
                self.tell(Some(index), what)?;
                self.sweep_wanted = true;
            }
        }
        Ok(())
    }

    fn follow(&mut self, period: Duration, stop: &Stop) -> Result<()> {
        self.sweep()?;
        self.tell(
            None,
            What::Started {
                switches: self.switches.len(),
            },
        )?;
        let mut swept = Instant::now();
        while !stop.requested() {
            self.output.flush()?;
            let pause = if self.sweep_wanted {
                LEAST_PAUSE
            } else {
                period
            };
            let left = pause.saturating_sub(swept.elapsed());
            if left.is_zero() {
                self.sweep()?;
                swept = Instant::now();
            } else if self.log.wait(left)? {
                self.take_events()?;
            }
        }
        Ok(())
    }
}

pub fn run(options: &Options, context: &mut Context) -> Result<()> {
    let port = context.port()?;
    let mport = &Mport::open(port, Access::Write)?;
    let log = &Log::open(port, Access::Read)?;
    let topology = &Topology::populated(port, context.profile)?;
    let stop = Stop::catch_signals()?;
    log.skip_stored()?;
    let save = options.save.as_deref();
    context.output.save_to(save, port, OnError::CarryOn)?;

    let devices = topology.devices.iter().enumerate();
    let mut watch = Watch {
        log,
        output: &mut context.output,
        decoder: &topology.decoder()?,
        topology,
        switches: devices
            .filter(|(_, device)| device.is_switch())
            .map(|(index, device)| (index, Switch::new(mport, topology, device)))
            .collect(),
        senders: topology.senders(),
        floods: Floods::new(options.flood_limit),
        healer: options.heal.then(|| Healer::new(mport, topology)),
        sweep_wanted: false,
    };
    let followed = watch.follow(Duration::from_millis(options.period.into()), &stop);
    let released = watch.release(true);
    followed.and(released)
}
