// SPDX-License-Identifier: GPL-2.0

//! `watch`. Reports say when to look; what the switches' registers say is the truth.

mod card;
mod finding;
mod flood;
mod gate;
mod heal;
mod newcomers;
mod repair;
mod switch;

use crate::{
    commands::Context,
    device::{self, Access, log::Log, mport::Mport},
    fabric::{cps::Origin, survey::SwitchPort, topology::Topology},
    failure::{tolerate, warn},
    files, number,
    output::Output,
    rack::{
        bring_up::{Orders, Outcome, bring_up},
        problems::{self, Kind},
        scene::Scope,
    },
    saving::OnError,
    stop::Stop,
};
use anyhow::Result;
use finding::{Finding, What};
use flood::Floods;
use heal::{Healer, Round};
use newcomers::{Newcomers, Ports};
use srio_link::State;
use srioctl::event::{Body, Decoder, Event, TAG_DEVICE};
use std::{
    collections::{BTreeSet, HashMap},
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    rc::Rc,
    time::{Duration, Instant},
};
use switch::Switches;

/// The pause between sweeps of one switch. See [`Watch::stretch`].
const PERIOD: Duration = Duration::from_millis(50);
/// Keeps a stream of reports or gaps from turning into a stream of sweeps.
const LEAST_PAUSE: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Options {
    /// Add the cards that come, remove those that go, and restore those that are reset
    #[arg(long)]
    heal: bool,
    /// The pause between sweeps of the switches, in milliseconds [default: 50 for one switch, and
    /// longer for more]
    #[arg(long, value_name = "MS", value_parser = number::within::<10, 3_600_000>)]
    period: Option<u32>,
    /// How many reports a second one source may send before it is throttled
    #[arg(long, value_name = "N", default_value = "200", value_parser = number::within::<1, { u32::MAX }>)]
    flood_limit: u32,
    /// Also append what is printed to this log, which `events --from` reads
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

struct Watch<'a> {
    mport: &'a Mport,
    log: &'a Log,
    output: &'a mut Output,
    topology: Rc<Topology>,
    /// Tells one map that `up` has left from the next.
    map_version: Option<(u64, i64, i64)>,
    decoder: Rc<Decoder>,
    switches: Switches<'a>,
    senders: HashMap<u32, Option<usize>>,
    floods: Floods,
    healer: Option<Healer<'a>>,
    newcomers: Newcomers,
    host_down_since: Option<Instant>,
    /// Whether all switches need a poll before their time.
    sweep_wanted: bool,
}

fn map_version(port: u8) -> Option<(u64, i64, i64)> {
    let map = fs::metadata(files::map(port)).ok()?;
    Some((map.ino(), map.mtime(), map.mtime_nsec()))
}

impl Watch<'_> {
    /// Polling is only for what was not reported. So that a large rack does not take the CPU, its
    /// periods are this many times longer.
    fn stretch(&self) -> f32 {
        (self.switches.0.len().max(1) as f32).powf(0.75)
    }

    /// Goes on with another topology, and keeps what is known of the devices that stay.
    fn adopt(&mut self, topology: Topology) -> Result<()> {
        self.release(true)?;
        let key = |topology: &Topology, index: usize| {
            let device = &topology.devices[index];
            (
                topology.ports_to(device),
                device.identity,
                device.id,
                device.is_routed,
            )
        };
        let old = (0..self.topology.devices.len()).map(|index| (key(&self.topology, index), index));
        let mut old: HashMap<_, _> = old.collect();
        let former: Vec<_> = (0..topology.devices.len())
            .map(|index| old.remove(&key(&topology, index)))
            .collect();

        self.map_version = map_version(topology.port);
        (self.decoder, self.senders) = (Rc::new(topology.decoder()?), topology.senders());
        self.topology = Rc::new(topology);
        self.switches.adopt(self.mport, &self.topology, &former);
        let stretch = self.stretch();
        self.sweep_wanted = true;
        self.healer
            .iter_mut()
            .try_for_each(|healer| healer.adopt(&self.topology, &former, stretch))
    }

    fn reload(&mut self) -> Result<()> {
        match Topology::load(self.topology.port, self.topology.assumed) {
            Ok(topology) => self.adopt(topology),
            // A mistake in the rack file must not end the watch, and the driver's loss shows anyway.
            Err(error) => {
                self.map_version = map_version(self.topology.port);
                warn(error);
                Ok(())
            }
        }
    }

    fn note_host_link(&mut self, state: &str) {
        let is_down = state == State::Down.name();
        self.host_down_since = is_down.then(|| self.host_down_since.unwrap_or_else(Instant::now));
        if let (Some(healer), Some(partner)) = (&mut self.healer, self.topology.partner()) {
            healer.doubt(partner);
        }
    }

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
                let index = index.filter(|index| self.switches.0.contains_key(index));
                if let Some(switch) = index.and_then(|index| self.switches.0.get_mut(&index)) {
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
            other => {
                if let Body::Link { state, .. } = other {
                    self.note_host_link(state);
                }
                self.sweep_wanted = true;
                return Ok(true);
            }
        };
        let source = flood::Source { switch, origin };
        let shown = match self.floods.count(source, event.time_ns) {
            flood::Verdict::Admitted => true,
            flood::Verdict::Suppressed => false,
            flood::Verdict::Throttled(hold) => {
                if let Some(switch) = switch.and_then(|index| self.switches.0.get_mut(&index)) {
                    switch.throttle(origin)?;
                }
                self.tell(source.switch, What::throttled(origin, hold))?;
                false
            }
        };
        match switch.and_then(|index| self.switches.0.get_mut(&index)) {
            Some(switch) => switch.is_due |= shown,
            None => self.sweep_wanted |= shown,
        }
        Ok(shown)
    }

    /// Takes one batch, so that a flood cannot keep the sweeps from running.
    fn take_events(&mut self) -> Result<()> {
        let decoder = self.decoder.clone();
        for record in self.log.read()? {
            let event = decoder.decode(&record);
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
                .and_then(|index| self.switches.0.get_mut(&index))
            {
                switch.release(source.origin)?;
            }
        }
        for (source, counts) in released {
            self.tell(source.switch, What::released(source.origin, counts))?;
        }
        Ok(())
    }

    fn tell_all(&mut self, findings: Vec<(usize, What)>) -> Result<()> {
        let touches_trunk = |(index, what): &(usize, What)| {
            let (topology, switch) = (&self.topology, *index);
            match *what {
                What::Port { port, .. } => topology
                    .beyond(SwitchPort { switch, port })
                    .is_some_and(|next| topology.devices[next].is_switch()),
                What::Healed { .. } => topology.devices[switch].is_switch(),
                _ => false,
            }
        };
        // The healer knows only the tree. The spare links of a loop need repair too, or may be needed.
        if findings.iter().any(touches_trunk) && self.topology.has_loop() {
            self.newcomers.look_soon();
        }
        findings
            .into_iter()
            .try_for_each(|(index, what)| self.tell(Some(index), what))?;
        self.output.flush()
    }

    fn heal(&mut self) -> Result<()> {
        let Some(healer) = &mut self.healer else {
            return Ok(());
        };
        // Whoever has the turn may be changing tags and ids, and leaves a new map if so.
        let turn = self.mport.try_turn()?;
        if turn.is_none() || map_version(self.topology.port) != self.map_version {
            return Ok(());
        }
        let now = Instant::now();
        self.switches.tend_gates(now)?;
        let mut round = Round {
            topology: &self.topology,
            switches: &mut self.switches,
            now,
            host_down_for: self
                .host_down_since
                .map_or(Duration::ZERO, |since| now - since),
            kernel: None,
            findings: Vec::new(),
        };
        (0..self.topology.devices.len()).try_for_each(|index| healer.tend(&mut round, index))?;
        let (findings, replaced) = (round.findings, healer.replaced.clone());
        drop(turn);
        self.sweep_wanted |= !findings.is_empty();
        self.tell_all(findings)?;
        if !replaced.is_empty() {
            let mut topology = Topology::clone(&self.topology);
            topology.forget(|index| replaced.contains(&index));
            return self.adopt(topology);
        }
        match self.unserved() {
            ports if self.newcomers.is_due(&ports) => self.welcome(),
            _ => Ok(()),
        }
    }

    fn unserved(&self) -> Ports {
        let partner = self
            .topology
            .partner()
            .map(|index| &self.topology.devices[index]);
        let is_alone =
            self.host_down_since.is_none() && partner.is_none_or(|partner| !partner.is_routed);
        self.switches
            .unserved(&self.topology)
            .map(Some)
            .chain(is_alone.then_some(None))
            .collect()
    }

    /// Does what `up` would for the devices that are not in service, and for no others.
    fn welcome(&mut self) -> Result<()> {
        let orders = Orders {
            scope: Scope::Newcomers,
            dry_run: false,
            break_locks: false,
        };
        let (start, mut added) = (Instant::now(), BTreeSet::new());
        let outcome = bring_up(self.mport, &self.topology, orders, |change| {
            added.extend((change.change == "add").then_some(change.index));
            Ok(())
        });
        let outcome = outcome.and_then(
            |Outcome {
                 mut scene,
                 mut obstacles,
             }| {
                let problems = problems::find(&mut scene, false)?.into_iter();
                let of_newcomers = problems.filter(|it| {
                    matches!(
                        it.problem,
                        Kind::WrongCard | Kind::DuplicateId | Kind::Silent
                    )
                });
                obstacles.extend(of_newcomers.map(|problem| problem.to_string()));
                Ok((scene.topology.clone(), obstacles))
            },
        );
        let obstacles = match tolerate(outcome)? {
            Ok((topology, obstacles)) => {
                let findings = added.into_iter().map(|index| {
                    (
                        index,
                        What::Added {
                            id: topology.devices[index].id,
                        },
                    )
                });
                let findings = findings.collect();
                self.adopt(topology)?;
                self.poll(true)?;
                self.tell_all(findings)?;
                obstacles
            }
            Err(why) => [why].into(),
        };
        self.newcomers.note(self.unserved(), start.elapsed());
        for error in obstacles {
            if self.newcomers.told.insert(error.clone()) {
                self.tell(None, What::NotAdded { error })?;
            }
        }
        Ok(())
    }

    fn poll(&mut self, all: bool) -> Result<()> {
        let polled = self.switches.poll(&self.topology, all)?;
        // What polling saw may have been reported a moment ago.
        self.take_events()?;
        let findings = self.switches.conclude(&polled);
        self.tell_all(findings)
    }

    /// Polls the switches that are due, or `all`, and heals.
    fn sweep(&mut self, all: bool) -> Result<()> {
        let is_alone =
            self.sweep_wanted && self.topology.devices.is_empty() && self.healer.is_none();
        if is_alone || map_version(self.topology.port) != self.map_version {
            self.reload()?;
        }
        if std::mem::take(&mut self.sweep_wanted) {
            self.switches
                .0
                .values_mut()
                .for_each(|switch| switch.is_due = true);
        }
        self.release(false)?;
        self.poll(all)?;
        self.heal()
    }

    fn follow(&mut self, period: Option<Duration>, stop: &Stop) -> Result<()> {
        self.sweep(true)?;
        let switches = self.switches.0.len();
        self.tell(None, What::Started { switches })?;
        let (mut swept, mut all_swept) = (Instant::now(), Instant::now());
        while !stop.requested() {
            self.output.flush()?;
            let routine = all_swept + period.unwrap_or(PERIOD.mul_f32(self.stretch()));
            let is_wanted =
                self.sweep_wanted || self.switches.0.values().any(|switch| switch.is_due);
            let due = if is_wanted {
                routine.min(swept + LEAST_PAUSE)
            } else {
                routine
            };
            let now = Instant::now();
            if now >= due {
                self.sweep(now >= routine)?;
                swept = Instant::now();
                if now >= routine {
                    all_swept = swept;
                }
            } else if self.log.wait(due - now)? {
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
    if options.heal {
        mport.require_id()?;
    }
    let stop = Stop::catch_signals()?;
    log.skip_stored()?;
    let topology = Topology::load(port, context.profile)?;
    let save = options.save.as_deref();
    context.output.save_to(save, port, OnError::CarryOn)?;

    let mut watch = Watch {
        mport,
        log,
        output: &mut context.output,
        topology: Rc::new(Topology {
            devices: Vec::new(),
            ..topology.clone()
        }),
        map_version: None,
        decoder: Rc::default(),
        switches: Switches::default(),
        senders: HashMap::new(),
        floods: Floods::new(options.flood_limit),
        healer: options.heal.then(|| Healer::new(mport)),
        newcomers: Newcomers::default(),
        host_down_since: None,
        sweep_wanted: false,
    };
    watch.note_host_link(&device::read_attribute(
        &device::folder(port)?.join("link/state"),
    )?);
    watch.adopt(topology)?;
    let followed = watch.follow(
        options.period.map(|ms| Duration::from_millis(ms.into())),
        &stop,
    );
    let opened = watch.switches.open_gates();
    followed.and(watch.release(true)).and(opened)
}
