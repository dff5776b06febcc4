// SPDX-License-Identifier: GPL-2.0

//! Which id each card is to have.

use super::scene::Scene;
use crate::fabric::{
    node::BOOT_ID,
    routes::Route,
    survey::{Found, SwitchPort},
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Up to this many cards get ids below 256 even if ids have 16 bits.
const FEW_CARDS: usize = 200;
/// Where the ids of a switch's domain begin. Ids that are fixed by slot are mostly lower.
const FIRST_IN_DOMAIN: u8 = 0xc0;

/// The ids that nothing has or is promised.
///
/// A CPS or an RXS can part only some 256 ids, and must treat the others by their upper byte. So
/// in a large rack each switch gets a domain for its cards.
pub struct Pool {
    reserved: BTreeSet<u16>,
    has_domains: bool,
    is_large: bool,
    domains: HashMap<usize, u8>,
}

impl Pool {
    fn new(scene: &Scene) -> Self {
        let survey = &scene.survey;
        let mut reserved = scene.ids_in_use();
        reserved.extend(scene.topology.rack.ids());
        let tables = survey
            .devices
            .iter()
            .filter_map(|found| found.table.as_ref());
        let strays: Vec<_> = tables.flat_map(|table| table.strays(&reserved)).collect();
        reserved.extend(strays.into_iter().map(|(id, _)| id));

        let mut switches = BTreeMap::new();
        for (_, card) in survey.cards() {
            if let (Some(id @ 0x100..), Some(at)) = (card.id, card.parent) {
                let only = switches.entry((id >> 8) as u8).or_insert(Some(at.switch));
                *only = only.filter(|&switch| switch == at.switch);
            }
        }
        let own = switches
            .into_iter()
            .filter_map(|(domain, switch)| Some((switch?, domain)));
        let has_domains = survey.mport.large_ids();
        Self {
            reserved,
            has_domains,
            is_large: has_domains && survey.cards().count() > FEW_CARDS,
            domains: own.collect(),
        }
    }

    fn take(&mut self, mut ids: impl Iterator<Item = u16>) -> Option<u16> {
        ids.find(|&id| self.reserved.insert(id))
    }

    /// A CPS looks up domain 0 in the same page as any domain whose ids part ways at it.
    fn take_short(&mut self, ids: impl Iterator<Item = u16>) -> Option<u16> {
        let shared = BTreeSet::from_iter(self.reserved.range(0x100..).map(|id| id & 0xff));
        self.take(ids.filter(|id| !shared.contains(id)))
    }

    fn free_domain(&self) -> Option<u8> {
        let is_free = |&domain: &u8| {
            let first = u16::from(domain) << 8;
            self.reserved.range(first..=first | 0xff).next().is_none()
        };
        (1..0xff).find(is_free).filter(|_| self.has_domains)
    }

    fn take_in(&mut self, domain: u8, first: u8) -> Option<u16> {
        // A CPS looks up both this domain and domain 0 in one page.
        let devices = (0..=u8::MAX).map(|step| first.wrapping_add(step));
        let devices: Vec<_> = devices
            .filter(|&device| device < BOOT_ID as u8 && !self.reserved.contains(&device.into()))
            .collect();
        self.take(
            devices
                .into_iter()
                .map(|device| u16::from_be_bytes([domain, device])),
        )
    }

    fn for_card(&mut self, at: Option<SwitchPort>) -> Option<u16> {
        let Some(at) = at.filter(|_| self.is_large) else {
            return self.take_short(1..BOOT_ID);
        };
        let domain = self
            .domains
            .get(&at.switch)
            .copied()
            .or_else(|| self.free_domain())?;
        self.domains.insert(at.switch, domain);
        self.take_in(domain, FIRST_IN_DOMAIN.wrapping_add(at.port))
    }

    /// An id by which to address a switch that has no card behind it.
    pub fn for_switch(&mut self) -> Option<u16> {
        match self.free_domain().filter(|_| self.is_large) {
            Some(domain) => self.take_in(domain, FIRST_IN_DOMAIN),
            None => self.take_short((1..BOOT_ID).rev()),
        }
    }
}

/// A reason for which a card, with its index, may have some id.
type Claim<'a> = &'a dyn Fn(usize, &Found) -> Option<u16>;

/// Whether the card's own switch sends its id to it on purpose. Such a card may be talking.
fn is_served(scene: &Scene, card: &Found) -> bool {
    let serves =
        |at: SwitchPort, id| scene.survey.devices[at.switch].route(id) == Route::Port(at.port);
    card.parent
        .zip(card.id)
        .is_some_and(|(at, id)| serves(at, id))
}

/// The port of a card that may be talking by the host's id, and that the rack file gives no other.
pub fn holder_of_host_id(scene: &Scene) -> Option<SwitchPort> {
    let mut holders = scene
        .survey
        .cards()
        .filter(|(_, card)| card.id == Some(scene.host) && is_served(scene, card));
    let slot_of = |index: usize| scene.topology.slot_of(&scene.topology.devices[index]);
    holders
        .find(|&(index, _)| slot_of(index).is_none_or(|slot| slot.id.is_none()))?
        .1
        .parent
}

/// For each device of the survey, the id that it is to have and be reached by. A card gets none
/// if the ids have run out, or if it shares its id with another and both may be talking.
pub fn assign(scene: &Scene) -> (Vec<Option<u16>>, Pool) {
    let (survey, topology) = (&scene.survey, &scene.topology);
    let mut cards: Vec<_> = survey.cards().collect();
    cards.sort_by_cached_key(|&(index, _)| topology.ports_to(&topology.devices[index]));
    let filed = |index: usize| {
        topology
            .slot_of(&topology.devices[index])
            .and_then(|slot| slot.id)
    };
    let known = |index: usize| {
        Some(&topology.devices[index])
            .filter(|it| it.is_in_service())
            .map(|it| it.id)
    };
    let talking = |index: usize, card: &Found| {
        card.id
            .filter(|_| filed(index).is_none() && is_served(scene, card))
    };
    let filed_ids = BTreeSet::from_iter(topology.rack.ids());
    // A switch that has outlived its card's reset still knows the id.
    let routed = |card: &Found| {
        let at = card.parent?;
        let strays = survey.devices[at.switch].table.as_ref()?.explicit();
        let mut ids = strays.filter(|&(id, route)| route == Route::Port(at.port) && id < BOOT_ID);
        let (id, _) = ids.next().filter(|_| ids.next().is_none())?;
        (!filed_ids.contains(&id)).then_some(id)
    };
    let claims: [Claim; 7] = [
        &|index, _| known(index).filter(|_| scene.is_settled(index)),
        &|index, card| talking(index, card).filter(|&id| survey.end_of(id) == Some(index)),
        &talking,
        &|index, _| filed(index),
        &|_, card| card.id.filter(|&id| id != BOOT_ID),
        &|index, _| known(index).filter(|id| !filed_ids.contains(id)),
        &|_, card| routed(card),
    ];

    let mut taken = scene.group_ids();
    taken.insert(scene.host);
    let mut ids = vec![None; survey.devices.len()];
    let mut open = cards;
    for claim in claims {
        open.retain(|&(index, card)| {
            let id = claim(index, card);
            ids[index] = id.filter(|&id| taken.insert(id));
            ids[index].is_none() && (id.is_none() || id != talking(index, card))
        });
    }
    let mut pool = Pool::new(scene);
    pool.reserved.extend(taken);
    for (index, card) in open {
        ids[index] = pool.for_card(card.parent);
    }
    (ids, pool)
}
