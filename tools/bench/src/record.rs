// SPDX-License-Identifier: GPL-2.0

//! Both drivers' figures for any number of rows, and the file that keeps them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use srio_vm::Driver;

use crate::entry::Entry;
use crate::figure::Figure;
use crate::outcome::Outcome;
use crate::rows;

pub const FILE: &str = "Documentation/performance.json";

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Pair {
    srio: Figure,
    mainline: Figure,
}

/// By the name of the entry.
#[derive(Default)]
pub struct Record(BTreeMap<String, Pair>);

impl Record {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self(serde_json::from_str(text)?))
    }

    /// A line for each row, so that changes to different rows merge. Rows that no longer exist go.
    pub fn text(&self) -> String {
        let line = |name: String| {
            let pair = serde_json::to_string(self.0.get(&name)?).expect("plain data");
            Some(format!("{name:?}: {pair}"))
        };
        let lines = Vec::from_iter(rows::entries().filter_map(|entry| line(entry.name())));
        format!("{{\n{}\n}}\n", lines.join(",\n"))
    }

    pub fn set(&mut self, entry: Entry, driver: Driver, figure: Figure) {
        let pair = self.0.entry(entry.name()).or_default();
        match driver {
            Driver::Mainline => pair.mainline = figure,
            Driver::Srio | Driver::None => pair.srio = figure,
        }
    }

    /// As [`Self::set`], but srio's last figure outlives a failure. Mainline's failures are results.
    pub fn update(&mut self, entry: Entry, driver: Driver, figure: Figure) {
        if driver == Driver::Mainline || figure.sound_value().is_some() {
            self.set(entry, driver, figure);
        }
    }

    pub fn outcome(&self, entry: Entry) -> Option<Outcome> {
        let Pair { srio, mainline } = self.0.get(&entry.name())?.clone();
        Some(Outcome {
            entry,
            srio,
            mainline,
        })
    }

    /// In the order of the table.
    pub fn outcomes(&self) -> Vec<Outcome> {
        rows::entries()
            .filter_map(|entry| self.outcome(entry))
            .collect()
    }
}

#[test]
fn an_update_changes_one_figure_and_keeps_no_failure_of_srio() {
    let [first, second] = [0, 1].map(|index| rows::entries().nth(index).unwrap());
    let failed = Figure {
        failed: true,
        ..Figure::of(9.0)
    };
    let mut record = Record::default();
    record.update(second, Driver::Srio, Figure::of(1.0));
    record.update(second, Driver::Mainline, Figure::of(2.0));
    record.update(second, Driver::Srio, Figure::of(3.0));
    record.update(first, Driver::Srio, Figure::of(4.0));
    record.update(first, Driver::Srio, failed.clone());
    record.update(first, Driver::Srio, Figure::default());
    record.update(first, Driver::Mainline, failed);

    let outcomes = Record::parse(&record.text()).unwrap().outcomes();
    let values = outcomes
        .iter()
        .map(|it| [it.srio.sound_value(), it.mainline.sound_value()]);
    assert_eq!(
        Vec::from_iter(values),
        [[Some(4.0), None], [Some(3.0), Some(2.0)]]
    );
    assert!(outcomes[0].mainline.failed);
}
