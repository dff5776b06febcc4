// SPDX-License-Identifier: GPL-2.0

//! `watch`. Reports say when to look; what the switches' registers say is the truth.

mod card;
mod finding;
mod flood;
mod gate;
mod heal;
mod listen;
mod newcomers;
mod repair;
mod state;
mod switch;
mod switches;
mod upkeep;

use crate::{
    commands::Context,
    device::{self, Access, log::Log, mport::Mport},
    fabric::topology::Topology,
    number,
    saving::OnError,
    stop::Stop,
};
use anyhow::Result;
use finding::What;
use flood::Floods;
use heal::Healer;
use newcomers::Newcomers;
use state::{Watch, map_version};
use std::{
    collections::HashMap,
    path::PathBuf,
    rc::Rc,
    time::{Duration, Instant},
};
use switches::Switches;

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

impl Watch<'_> {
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
