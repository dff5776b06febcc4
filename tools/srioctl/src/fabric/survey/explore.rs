// SPDX-License-Identifier: GPL-2.0

//! The walk from the local port to every device.

use super::found::{Debts, Far, Found, Port, Survey, SwitchPort};
use crate::{
    device::mport::{Mport, Target},
    fabric::{
        models,
        node::{BOOT_ID, FEATURES, Node, SWITCH, TAG},
        resync::is_out_of_step,
        routes::{Cell, Route, Table},
    },
    failure::tolerate,
    progress::Progress,
};
use anyhow::{Result, ensure};
use srioctl::port_write::Profile;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    thread,
    time::{Duration, Instant},
};

/// Ends the walk round a loop of switches whose tags cannot be written.
const MOST_DEVICES: usize = 8192;
const MOST_HOPS: usize = 250;
/// How many of the ids that are routed to a port are tried. Each can cost a time-out.
const MOST_TRIES: usize = 2;
const MOST_GUESSES: usize = 16;
/// How long another host is given to end its own walk.
const LOCK_WAIT: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(20);
/// A tag that is only there to tell two devices apart has these bits above the device's index.
const MARK: u32 = 0x5a5a_0000;

/// What is known before the walk.
#[derive(Default)]
pub struct Brief {
    /// Ids that may be in use, the link partner's first.
    pub hints: Vec<u16>,
    /// Whether to look only where a route leads.
    pub only_routed: bool,
    /// Whether no other card can have the host's id, so that a route of it elsewhere is stale.
    pub owns_id: bool,
    /// The profile of switches of unknown identity, by the ports that lead to them and in general.
    pub profiles: HashMap<Vec<u8>, Profile>,
    pub assumed: Option<Profile>,
}

/// The ways to ask at a port. All ports get the gentler one before any gets the next.
#[derive(Clone, Copy, PartialEq)]
enum Approach {
    Routed,
    Unassigned,
    /// For a card that takes only its own id, once it is known which are in use.
    Guessed,
}

struct Explorer<'a, 'b> {
    survey: Survey<'a>,
    brief: &'b Brief,
    /// By approach.
    queues: [VecDeque<SwitchPort>; 3],
    /// For each switch, the ids that it routes to each port and that have not been tried.
    routed: HashMap<usize, BTreeMap<u8, Vec<u16>>>,
    /// The devices with several ports, by identity and tag.
    seen: HashMap<(u32, u32), usize>,
    lock_deadline: Option<Instant>,
    /// Whether another host has ended a walk of its own meanwhile.
    overtaken: bool,
    progress: Progress,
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

impl<'a> Explorer<'a, '_> {
    fn await_lock(&mut self, node: &Node) -> Result<Option<u16>> {
        let (mut holder, host) = (node.lock_holder()?, node.mport.host_id());
        while self.survey.turn.is_some()
            && !self.brief.only_routed
            && holder.is_some_and(|id| id != host)
        {
            let deadline = self
                .lock_deadline
                .get_or_insert_with(|| Instant::now() + LOCK_WAIT);
            if Instant::now() >= *deadline {
                break;
            }
            thread::sleep(LOCK_POLL);
            holder = node.lock_holder()?;
            self.overtaken |= holder.is_none();
        }
        Ok(holder)
    }

    /// Whether `node` is the device `known`, whose `tag` it has. If not, and if the survey may
    /// write, it is left with `mark`.
    fn is_same(
        &mut self,
        known: usize,
        node: &Node,
        at: Option<SwitchPort>,
        tag: u32,
        mark: u32,
    ) -> Result<bool> {
        let other = &self.survey.devices[known];
        let port = other.ports.get(usize::from(node.ingress));
        let is_open = |port: &Port| !port.far.is_known() && port.state.is_up();
        let may_be = port.is_some_and(is_open);
        if self.survey.turn.is_none() {
            return Ok(may_be && tag != 0);
        }
        node.write(TAG, mark)?;
        let is_same = match may_be {
            true => self.survey.reach(known).and_then(|it| it.read(TAG)),
            false => Ok(tag),
        }
        .map(|tag| tag == mark);
        if let Target::Remote { id, .. } = node.target {
            self.survey.steer(id, at)?;
        }
        if !matches!(is_same, Ok(false)) {
            node.write(TAG, tag)?;
        }
        is_same
    }

    fn read_table(&self, node: &Node, has_profile: bool, at: Option<SwitchPort>) -> Result<Table> {
        let mut table = Table::open(node, has_profile)?;
        table.load_direct(node)?;
        let own = [node.mport.host_id(), node.mport.unassigned_id()];
        let mut ids = Vec::from_iter(
            (0..=0xff)
                .chain(own)
                .chain(self.brief.hints.iter().copied()),
        );
        if let Some(at) = at.filter(|_| table.is_selected())
            && let Some(upstream) = &self.survey.devices[at.switch].table
        {
            let hinted = BTreeSet::from_iter(self.brief.hints.iter().map(|id| id >> 8));
            for (id, _) in upstream
                .explicit()
                .filter(|&(_, route)| route == Route::Port(at.port))
            {
                let is_unknown =
                    matches!(upstream.cell(id), Cell::Domain(_)) && !hinted.contains(&(id >> 8));
                ids.extend(id..=if is_unknown { id | 0xff } else { id });
            }
        }
        table.load(node, ids)?;
        Ok(table)
    }

    fn profile_at(&self, at: Option<SwitchPort>, identity: u32) -> Option<Profile> {
        let mut ports: Vec<_> = self.survey.way_to(at).map(|at| at.port).collect();
        ports.reverse();
        let said = self.brief.profiles.get(&ports).copied();
        models::profile(identity, said.or(self.brief.assumed))
    }

    /// Asks for what is beyond `at` by the id `via`.
    fn meet(&mut self, at: Option<SwitchPort>, via: u16) -> Result<(usize, u8)> {
        let node = Node::open(self.survey.mport, self.survey.steer(via, at)?)?;
        let (index, tag) = (self.survey.devices.len(), node.read(TAG)?);
        let mut debts = Debts::default();
        if let Some(&known) = self.seen.get(&(node.identity, tag)) {
            let mark = MARK | index as u32;
            if self.is_same(known, &node, at, tag, mark)? {
                return Ok((known, node.ingress));
            }
            debts.mark = self.survey.turn.is_some().then_some(mark);
        }
        let described = self.describe(node, at, via, tag);
        if described.is_err() && debts.mark.is_some() {
            let _ = node.write(TAG, tag);
        }
        let found = described?;
        if node.ports > 1 {
            let key = (node.identity, debts.mark.unwrap_or(tag));
            self.seen.entry(key).or_insert(index);
        }
        let is_switch = found.is_switch;
        self.survey.devices.push(Found { debts, ..found });
        self.progress.count(index + 1);
        if is_switch {
            self.enter(index);
        }
        Ok((index, node.ingress))
    }

    fn describe(
        &mut self,
        node: Node<'a>,
        parent: Option<SwitchPort>,
        via: u16,
        tag: u32,
    ) -> Result<Found<'a>> {
        let is_switch = node.read(FEATURES)? & SWITCH != 0;
        let lock = self.await_lock(&node)?;
        let profile = self.profile_at(parent, node.identity).filter(|_| is_switch);
        let port = |port| {
            let (state, far) = (node.lasting_port_state(port)?, Far::Unknown);
            Ok(Port { state, far })
        };
        let ports = (0..node.ports).map(port).collect::<Result<_>>()?;
        let (id, table) = match is_switch {
            true => (
                None,
                tolerate(self.read_table(&node, profile.is_some(), parent))?.ok(),
            ),
            false => (node.own_id()?, None),
        };
        Ok(Found {
            node,
            via,
            parent,
            is_switch,
            profile,
            tag,
            id,
            lock,
            ports,
            table,
            debts: Debts::default(),
        })
    }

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

    fn enter(&mut self, switch: usize) {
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
        for via in tolerate(self.ids_to_try(at, approach))?.unwrap_or_default() {
            match briefly(self.ask(at, via))? {
                Ok((switch, port)) => {
                    *self.far(at) = Far::Device(switch, port);
                    *self.far(SwitchPort { switch, port }) = Far::Device(at.switch, at.port);
                    return Ok(());
                }
                Err(why) if *self.far(at) == Far::Unknown => *self.far(at) = Far::Silent(why),
                Err(_) => {}
            }
            // A card that is out of step stops the port at the first packet.
            let state = self
                .survey
                .reach(at.switch)
                .and_then(|it| it.lasting_port_state(at.port));
            if let Ok(state) = tolerate(state)? {
                self.survey.devices[at.switch].ports[usize::from(at.port)].state = state;
                if !state.carries_traffic() || state.is_held() {
                    return Ok(());
                }
            }
        }
        if let Some(queue) = self.queues.get_mut(approach as usize + 1) {
            queue.push_back(at);
        }
        Ok(())
    }

    fn meet_partner(&mut self) -> Result<()> {
        let hint = self.brief.hints.first().copied();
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
            self.visit(at, approach)?;
        }
        let ids = self.survey.ids_in_use();
        for switch in 0..self.survey.devices.len() {
            let _ = tolerate(self.survey.load_routes(switch, ids.iter().copied()))?;
        }
        Ok(())
    }
}

impl<'a> Survey<'a> {
    /// Walks the fabric. Without write access it only reads, and finds what the routes lead to.
    pub fn take(mport: &'a Mport, brief: &Brief) -> Result<Self> {
        let mut lock_deadline = None;
        loop {
            let mut explorer = Explorer {
                survey: Self {
                    mport,
                    partner: Far::Unknown,
                    devices: Vec::new(),
                    turn: mport.is_writable().then(|| mport.take_turn()).transpose()?,
                },
                brief,
                queues: Default::default(),
                routed: HashMap::new(),
                seen: HashMap::new(),
                lock_deadline,
                overtaken: false,
                progress: Progress::new("devices found"),
            };
            explorer.run()?;
            if !explorer.overtaken {
                return Ok(explorer.survey);
            }
            lock_deadline = explorer.lock_deadline;
            explorer.survey.finish()?;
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
