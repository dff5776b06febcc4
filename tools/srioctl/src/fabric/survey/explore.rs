// SPDX-License-Identifier: GPL-2.0

//! The walk from the local port to every device.

use super::explorer::{Brief, Explorer};
use super::found::{Far, Survey, SwitchPort};
use crate::{
    device::mport::Mport,
    fabric::{
        node::{BOOT_ID, PATIENCE},
        port_state::is_retried,
        resync::is_out_of_step,
        routes::{Route, Table},
    },
    failure::tolerate,
    progress::Progress,
};
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::{
    thread,
    time::{Duration, Instant},
};

/// Ends the walk round a loop of switches whose tags cannot be written.
const MOST_DEVICES: usize = 8192;
const MOST_HOPS: usize = 250;
/// How many of the ids that are routed to a port are tried. Each can cost a time-out.
const MOST_TRIES: usize = 2;
const MOST_GUESSES: usize = 16;
/// How often to start again after a switch was reset or lost on the way.
const RETRIES: usize = 2;
/// How long another host is given to end its own walk.
const LOCK_WAIT: Duration = Duration::from_secs(2);
const LOCK_PAUSE: Duration = Duration::from_millis(10);

/// The ways to ask at a port. All ports get the gentler one before any gets the next.
#[derive(Clone, Copy, PartialEq)]
enum Approach {
    Routed,
    Unassigned,
    /// For a card that takes only its own id, once it is known which are in use.
    Guessed,
}

/// As [`tolerate`], with only the cause: the address was the survey's own, and tells nobody anything.
fn briefly<T>(result: Result<T>) -> Result<Result<T, String>> {
    let cause = result
        .as_ref()
        .err()
        .map(|error| error.root_cause().to_string());
    let cause = cause.map(|cause| cause.split(';').next().unwrap_or_default().to_owned());
    Ok(tolerate(result)?.map_err(|whole| cause.unwrap_or(whole)))
}

impl Explorer<'_, '_> {
    /// The ids that the host's packets can already take to each port, the likeliest first.
    fn routed_ids(&self, switch: usize) -> BTreeMap<u8, Vec<u16>> {
        let (survey, mut ids) = (&self.survey, BTreeMap::<_, Vec<_>>::new());
        let found = &survey.devices[switch];
        let Some(table) = found.table.as_ref().filter(|table| !table.is_blank()) else {
            return ids;
        };
        let own = [survey.mport.host_id(), survey.mport.unassigned_id()];
        let hints = self.brief.hints.iter().copied();
        for id in hints.chain(table.explicit().map(|(id, _)| id)) {
            if let Some(ids) = table.egress(id).map(|port| ids.entry(port).or_default())
                && ids.len() < MOST_TRIES
                && !ids.contains(&id)
                && !own.contains(&id)
                && survey.delivers(id, found.parent)
            {
                ids.push(id);
            }
        }
        ids
    }

    pub(super) fn enter(&mut self, switch: usize) {
        self.routed.insert(switch, self.routed_ids(switch));
        let ports = 0..self.survey.devices[switch].node.ports;
        self.queues[0].extend(ports.map(|port| SwitchPort { switch, port }));
    }

    /// The port, if any, to which a switch sends the host's id on purpose and not the way we came.
    fn other_way_home(&self, switch: usize) -> Option<u8> {
        let (found, host) = (&self.survey.devices[switch], self.survey.mport.host_id());
        match found.route(host) {
            Route::Port(port)
                if port != found.node.ingress && !found.debts.routes.contains_key(&host) =>
            {
                found.ports[usize::from(port)]
                    .state
                    .carries_traffic()
                    .then_some(port)
            }
            _ => None,
        }
    }

    /// Lets answers from beyond a switch get back to the host.
    fn open_way_home(&mut self, switch: usize) -> Result<()> {
        let (found, host) = (&self.survey.devices[switch], self.survey.mport.host_id());
        let port = found.node.ingress;
        if found.egress(host) == Some(port) || found.debts.routes.contains_key(&host) {
            return Ok(());
        }
        if let Some(other) = self.other_way_home(switch) {
            ensure!(
                self.brief.owns_id,
                "the host's id {host} is routed to port {other}, as if a card there had it"
            );
        }
        let node = self.survey.reach(switch)?;
        self.survey.lend(&node, SwitchPort { switch, port }, host)
    }

    fn ask(&mut self, at: SwitchPort, via: u16) -> Result<(usize, u8)> {
        // In a loop, the other way may be as good.
        if at.switch != 0 && self.other_way_home(at.switch).is_some() {
            let met = self.meet(Some(at), via);
            let has_worked = self.survey.devices[at.switch].neighbours().count() > 1;
            if met.is_ok() || has_worked {
                return met;
            }
        }
        self.open_way_home(at.switch)?;
        self.meet(Some(at), via)
    }

    fn ids_to_try(&mut self, at: SwitchPort, approach: Approach) -> Result<Vec<u16>> {
        let unassigned = self.survey.mport.unassigned_id();
        Ok(match approach {
            Approach::Routed => {
                let ids = self.routed.get_mut(&at.switch);
                ids.and_then(|ids| ids.remove(&at.port)).unwrap_or_default()
            }
            Approach::Unassigned if self.survey.delivers(unassigned, Some(at)) => vec![unassigned],
            _ if self.brief.only_routed || self.survey.turn.is_none() => vec![],
            Approach::Unassigned => vec![unassigned],
            Approach::Guessed => self.guess(at)?,
        })
    }

    /// The ids that reach `at` by another way than the survey's or by entries that it had not
    /// read, and the boot id.
    fn guess(&mut self, at: SwitchPort) -> Result<Vec<u16>> {
        let tried = self
            .routed_ids(at.switch)
            .remove(&at.port)
            .unwrap_or_default();
        let survey = &mut self.survey;
        let in_use = survey.ids_in_use();
        // A table that is read by selection is too long to read whole.
        let siblings = survey.devices[at.switch].neighbours();
        let domains = BTreeSet::from_iter(
            siblings.filter_map(|(_, next, _)| Some(survey.devices[next].id? & 0xff00)),
        );
        survey.load_routes(
            at.switch,
            domains.into_iter().flat_map(|first| first..=first | 0xff),
        )?;
        let routes = survey.devices[at.switch]
            .table
            .iter()
            .flat_map(Table::explicit);
        let routes = routes.filter(|(id, route)| {
            *route == Route::Port(at.port) && !tried.contains(id) && !in_use.contains(id)
        });
        let mut ids: Vec<_> = routes.map(|(id, _)| id).take(MOST_GUESSES).collect();
        for switch in 0..survey.devices.len() {
            survey.load_routes(switch, ids.iter().copied())?;
        }
        ids.retain(|&id| survey.trace(0, id).last() == Some(&at));
        ids.truncate(MOST_TRIES);
        ids.extend((!in_use.contains(&BOOT_ID)).then_some(BOOT_ID));
        Ok(ids)
    }

    fn far(&mut self, at: SwitchPort) -> &mut Far {
        &mut self.survey.devices[at.switch].ports[usize::from(at.port)].far
    }

    fn read_again(&mut self, at: SwitchPort) -> Result<()> {
        let state = self
            .survey
            .reach(at.switch)
            .and_then(|it| it.lasting_port_state(at.port));
        if let Ok(state) = tolerate(state)? {
            self.survey.devices[at.switch].ports[usize::from(at.port)].state = state;
        }
        Ok(())
    }

    fn visit(&mut self, at: SwitchPort, approach: Approach) -> Result<()> {
        let port = self.survey.port(at);
        // Requests to a broken port would clog the switch.
        if port.far.is_known() || !port.state.carries_traffic() {
            return Ok(());
        }
        ensure!(
            self.survey.devices.len() < MOST_DEVICES
                && self.survey.way_to(Some(at)).count() < MOST_HOPS,
            "there are over {MOST_DEVICES} devices or {MOST_HOPS} hops, or a loop of switches \
             that cannot be told apart"
        );
        // A packet would stop such a port, and take a time-out to tell.
        if approach == Approach::Routed && !self.brief.only_routed && self.survey.turn.is_some() {
            let switch = self.survey.reach(at.switch);
            if tolerate(switch.and_then(|switch| is_out_of_step(&switch, at.port)))? == Ok(true) {
                *self.far(at) = Far::OutOfStep;
                return Ok(());
            }
        }
        // Maintenance overtakes what waits for a switch.
        let is_trunk = self
            .brief
            .switches
            .contains_key(&self.survey.ports_to(Some(at)));
        for via in tolerate(self.ids_to_try(at, approach))?.unwrap_or_default() {
            if !is_trunk && is_retried(self.survey.port(at).state.status) {
                let switch = self.survey.reach(at.switch);
                if tolerate(switch.and_then(|switch| switch.is_stalled(at.port, PATIENCE)))?
                    == Ok(true)
                {
                    *self.far(at) = Far::Stalled;
                    return Ok(());
                }
            }
            match briefly(self.ask(at, via))? {
                Ok((switch, port)) => {
                    *self.far(at) = Far::Device(switch, port);
                    *self.far(SwitchPort { switch, port }) = Far::Device(at.switch, at.port);
                    // A link of a loop that has come up during the walk.
                    if !self.survey.port(SwitchPort { switch, port }).state.is_up() {
                        self.read_again(SwitchPort { switch, port })?;
                    }
                    return Ok(());
                }
                Err(why) if *self.far(at) == Far::Unknown => *self.far(at) = Far::Silent(why),
                Err(_) => {}
            }
            self.survey.confirm(at.switch)?;
            // A card that is out of step stops the port at the first packet.
            self.read_again(at)?;
            if !self.survey.port(at).state.carries_traffic() {
                return Ok(());
            }
        }
        if let Some(queue) = self.queues.get_mut(approach as usize + 1) {
            queue.push_back(at);
        }
        Ok(())
    }

    fn meet_partner(&mut self) -> Result<()> {
        let hint = self.brief.hints.iter().copied().take(MOST_TRIES);
        let ids = [self.survey.mport.unassigned_id()].into_iter().chain(hint);
        for via in ids.chain([BOOT_ID]) {
            match briefly(self.meet(None, via))? {
                Ok((switch, port)) => {
                    self.survey.partner = Far::Device(switch, port);
                    *self.far(SwitchPort { switch, port }) = Far::Host;
                    break;
                }
                Err(why) if self.survey.partner == Far::Unknown => {
                    self.survey.partner = Far::Silent(why)
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        self.meet_partner()?;
        let approaches = [Approach::Routed, Approach::Unassigned, Approach::Guessed];
        while let Some((at, approach)) = (self.queues.iter_mut().zip(approaches))
            .find_map(|(queue, approach)| Some((queue.pop_front()?, approach)))
        {
            if self.survey.must_yield() {
                return Ok(());
            }
            self.visit(at, approach)?;
        }
        let ids = self.survey.ids_in_use();
        for switch in 0..self.survey.devices.len() {
            if self.survey.devices[switch].is_switch {
                self.survey.confirm(switch)?;
                let _ = tolerate(self.survey.load_routes(switch, ids.iter().copied()))?;
            }
        }
        Ok(())
    }
}

impl<'a> Survey<'a> {
    /// Walks the fabric. Without write access it only reads, and finds what the routes lead to.
    pub fn take(mport: &'a Mport, brief: &Brief) -> Result<Self> {
        let (start, mut retries) = (Instant::now(), 0..RETRIES);
        loop {
            let turn = mport.is_writable().then(|| mport.take_turn()).transpose()?;
            let mut explorer = Explorer {
                survey: Self {
                    mport,
                    partner: Far::Unknown,
                    devices: Vec::new(),
                    is_contested: false,
                    is_upset: false,
                    is_patient: turn.is_some() && !brief.only_routed && start.elapsed() < LOCK_WAIT,
                    turn,
                },
                brief,
                queues: Default::default(),
                routed: HashMap::new(),
                seen: HashMap::new(),
                progress: Progress::new("devices found"),
            };
            match explorer.run() {
                Err(_) if explorer.survey.is_upset && retries.next().is_some() => continue,
                result => result?,
            }
            if !explorer.survey.must_yield() {
                (explorer.survey.is_contested, explorer.survey.is_patient) = (false, false);
                return Ok(explorer.survey);
            }
            // With no lock held, and for a time of its own, or two hosts would wait for each other.
            explorer.survey.finish()?;
            thread::sleep(LOCK_PAUSE * (2 + u32::from(mport.host_id()) % 13));
        }
    }

    /// Makes sure that a switch's table has the entries of `ids`.
    pub fn load_routes(&mut self, switch: usize, ids: impl Iterator<Item = u16>) -> Result<()> {
        let table = self.devices[switch].table.iter();
        let ids: Vec<_> = ids
            .filter(|&id| table.clone().any(|table| !table.has_read(id)))
            .collect();
        if ids.is_empty() {
            return Ok(());
        }
        let node = self.reach(switch)?;
        let mut table = self.devices[switch].table.iter_mut();
        table.next().map_or(Ok(()), |table| table.load(&node, ids))
    }
}
