// SPDX-License-Identifier: GPL-2.0

//! What a switch does with an id, and the words for that.

use std::{collections::BTreeMap, fmt};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Route {
    Port(u8),
    /// To the ports of the multicast mask with this number.
    Mask(u8),
    Default,
    Drop,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(port) => write!(f, "port {port}"),
            Self::Mask(mask) => write!(f, "mask {mask}"),
            Self::Default => f.write_str("default"),
            Self::Drop => f.write_str("drop"),
        }
    }
}

/// Ids as ranges: `1-3, 7`.
pub fn ranges(ids: impl IntoIterator<Item = u16>) -> String {
    let ids = Vec::from_iter(ids);
    let range = |run: &[u16]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs = ids.chunk_by(|&a, &b| a.checked_add(1) == Some(b));
    runs.map(range).collect::<Vec<_>>().join(", ")
}

/// The ids of each route.
pub fn by_route(routes: impl IntoIterator<Item = (u16, Route)>) -> BTreeMap<Route, Vec<u16>> {
    let mut ids = BTreeMap::<_, Vec<_>>::new();
    for (id, route) in routes {
        ids.entry(route).or_default().push(id);
    }
    ids
}

/// For each route: `1-3 to port 4`.
pub fn in_words(routes: &BTreeMap<u16, Route>) -> Vec<String> {
    let ids = by_route(routes.iter().map(|(&id, &route)| (id, route)));
    ids.into_iter()
        .map(|(route, ids)| format!("{} to {route}", ranges(ids)))
        .collect()
}
