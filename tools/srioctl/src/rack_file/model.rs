// SPDX-License-Identifier: GPL-2.0

//! A rack file whose names have been resolved.

use crate::port_write::Profile;

pub const VERSION: i64 = 1;

/// A port of the switch with this index in [`RackFile::slots`].
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Socket {
    pub switch: usize,
    pub port: u8,
}

/// A switch or a card. What is `None` is not prescribed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slot {
    pub name: String,
    pub is_switch: bool,
    /// `None` is the host's own port.
    pub at: Option<Socket>,
    pub id: Option<u16>,
    /// The Device Identity CAR.
    pub identity: Option<u32>,
    /// The lanes of its link at `at`.
    pub width: Option<u8>,
    /// A switch's own end of that link.
    pub uplink: Option<u8>,
    pub default_port: Option<u8>,
    pub profile: Option<Profile>,
}

impl Slot {
    pub fn fits(&self, is_switch: bool, identity: u32) -> bool {
        self.is_switch == is_switch && self.identity.is_none_or(|own| own == identity)
    }
}

/// A link between two switches that closes a loop.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub ends: [Socket; 2],
    pub width: Option<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StaticRoute {
    pub switch: usize,
    pub ids: Vec<u16>,
    /// `None` drops them.
    pub port: Option<u8>,
}

/// A multicast group.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub id: u16,
    /// Cards by their index in [`RackFile::slots`]; `None` is the host.
    pub members: Vec<Option<usize>>,
}

/// Where the switches send their port-writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reports {
    Host,
    Id(u16),
    /// Wherever they do now, if anywhere.
    Untouched,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RackFile {
    pub id_bits: Option<u8>,
    pub host_id: Option<u16>,
    pub reports: Option<Reports>,
    /// The switches, and then the cards.
    pub slots: Vec<Slot>,
    pub links: Vec<Link>,
    pub routes: Vec<StaticRoute>,
    pub groups: Vec<Group>,
}

impl RackFile {
    /// The slot that is linked to the host.
    pub fn partner(&self) -> Option<usize> {
        self.slots.iter().position(|slot| slot.at.is_none())
    }

    /// Every id that the file mentions, less the host's. The link partner's comes first.
    pub fn ids(&self) -> impl Iterator<Item = u16> {
        let cards = self.slots.iter().filter_map(|slot| slot.id);
        let routed = self.routes.iter().flat_map(|route| &route.ids).copied();
        let groups = self.groups.iter().map(|group| group.id);
        cards.chain(routed).chain(groups)
    }

    /// Each port that the file says something about, with the slot that it leads to.
    pub fn cabling(&self) -> impl Iterator<Item = (Socket, usize)> {
        let slots = self.slots.iter().enumerate();
        let down = slots
            .clone()
            .filter_map(|(index, slot)| Some((slot.at?, index)));
        let up = slots.filter_map(|(switch, slot)| {
            let port = slot.uplink?;
            Some((Socket { switch, port }, slot.at?.switch))
        });
        let across = self.links.iter().flat_map(|link| {
            let [a, b] = link.ends;
            [(a, b.switch), (b, a.switch)]
        });
        down.chain(up).chain(across)
    }

    /// As the file writes it.
    pub fn place(&self, at: Option<Socket>) -> String {
        match at {
            Some(at) => format!("{}:{}", self.slots[at.switch].name, at.port),
            None => "host".into(),
        }
    }
}
