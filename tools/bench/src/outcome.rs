// SPDX-License-Identifier: GPL-2.0

//! Both drivers' figures for a row, judged against its target.

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::entry::Entry;
use crate::figure::Figure;
use crate::row::Target;

pub struct Outcome {
    pub entry: Entry,
    pub srio: Figure,
    pub mainline: Figure,
}

impl Outcome {
    pub fn ratio(&self) -> Option<f64> {
        Some(self.srio.value? / self.mainline.value.filter(|&value| value > 0.0)?)
    }

    /// `None` without a target, or without the figures to judge it by.
    pub fn met(&self) -> Option<bool> {
        let met = match self.entry.target() {
            Target::Reported => return None,
            _ if self.srio.failed => false,
            Target::AtMost(limit) => self.srio.value? <= limit,
            Target::AtLeast(limit) => self.srio.value? >= limit,
            Target::TimesMainline(limit) => self.ratio()? <= limit,
            Target::AtLeastTimesMainline(limit) => self.ratio()? >= limit,
        };
        Some(met)
    }

    pub fn drivers(&self) -> [(&'static str, &Figure); 2] {
        [("srio", &self.srio), ("mainline", &self.mainline)]
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", &self.entry.name())?;
        map.serialize_entry("unit", self.entry.row.unit)?;
        for (driver, figure) in self.drivers() {
            map.serialize_entry(driver, &figure.value)?;
        }
        if self.entry.target() != Target::Reported {
            map.serialize_entry("target", &self.entry.target().to_string())?;
            map.serialize_entry("met", &self.met())?;
        }
        for (driver, figure) in self.drivers() {
            if let Some(cost) = &figure.cost {
                map.serialize_entry(&format!("{driver}_cost"), cost)?;
            }
            if !figure.notes.is_empty() {
                map.serialize_entry(&format!("{driver}_notes"), &figure.notes)?;
            }
        }
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::entry::Host;
    use crate::row::Row;

    const HALF: Row = Row::cost("half", "ns", Target::TimesMainline(0.5));

    fn judge(srio: Figure, mainline: Figure) -> Option<bool> {
        let entry = Entry {
            row: &HALF,
            host: Host::Mpc8548,
        };
        Outcome {
            entry,
            srio,
            mainline,
        }
        .met()
    }

    #[test]
    fn a_target_is_met_only_by_figures_that_exist() {
        let failed = Figure {
            failed: true,
            ..Figure::of(1.0)
        };
        assert_eq!(judge(Figure::of(5.0), Figure::of(10.0)), Some(true));
        assert_eq!(judge(Figure::of(5.1), Figure::of(10.0)), Some(false));
        assert_eq!(judge(Figure::of(5.0), Figure::default()), None);
        assert_eq!(judge(failed, Figure::of(10.0)), Some(false));
    }
}
