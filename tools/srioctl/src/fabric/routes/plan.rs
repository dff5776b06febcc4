// SPDX-License-Identifier: GPL-2.0

//! Fits new routes into a table whose entries several ids may share.

use super::{
    route::Route,
    table::{CPS_USE_PAGE, Cell, Family, RXS_FIRST_PAGE, RXS_PAGES, Table},
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Cells and their new values, in an order that misroutes nothing on the way.
pub type Edits = Vec<(Cell, u16)>;

impl Table {
    /// A page for a domain whose ids part ways here, and the domain's entry that names it.
    fn page_to_use(&self) -> (u16, u16) {
        if let Family::Cps { .. } = self.family {
            return (0, CPS_USE_PAGE);
        }
        let is_free = |page: &u16| !self.domains.contains(&(RXS_FIRST_PAGE + page));
        let page = (0..RXS_PAGES as u16).find(is_free).unwrap_or(0);
        (page, RXS_FIRST_PAGE + page)
    }

    /// The edits that give the `wanted` routes and keep those of the other ids `in_use`, and the
    /// wanted ids that there is no room for. Only `trunks`, the ports to other switches, are given
    /// a whole domain: a card would take the packets for 255 ids that it does not have.
    pub fn plan(
        &self,
        wanted: &BTreeMap<u16, Route>,
        in_use: &BTreeSet<u16>,
        trunks: &[u8],
    ) -> (Edits, Vec<u16>) {
        let mut all: BTreeMap<_, _> = in_use.iter().map(|&id| (id, self.route(id))).collect();
        all.extend(wanted);
        let kept = all.iter().filter(|(id, _)| !wanted.contains_key(id));
        let mut promised: HashMap<_, _> =
            kept.map(|(&id, &route)| (self.cell(id), route)).collect();
        let (mut after, mut edits, mut refused) = (self.clone(), Edits::new(), Vec::new());
        for (&id, &route) in wanted {
            let (mut cells, mut last) = (vec![(after.cell(id), route)], None);
            let domain = all.range(id & 0xff00..=id | 0xff);
            if let cell @ Cell::Domain(_) = after.cell(id)
                && (domain.clone().any(|(_, &other)| other != route)
                    || matches!(route, Route::Port(port) if !trunks.contains(&port)))
            {
                let (page, entry) = after.page_to_use();
                let cell_of = |id: u16| Cell::Device(page << 8 | id & 0xff);
                cells = domain.map(|(&id, &route)| (cell_of(id), route)).collect();
                last = Some((cell, entry));
            }
            let is_free = |(cell, route): &_| promised.get(cell).is_none_or(|other| other == route);
            if !self.holds(id) || !cells.iter().all(is_free) {
                refused.push(id);
                continue;
            }
            promised.extend(cells.iter().copied());
            let entries = cells
                .iter()
                .map(|&(cell, route)| (cell, self.encode(route)));
            for (cell, entry) in entries.chain(last) {
                if after.raw(cell) != entry {
                    after.store(cell, entry);
                    edits.push((cell, entry));
                }
            }
        }
        (edits, refused)
    }
}
