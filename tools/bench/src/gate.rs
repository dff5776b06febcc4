// SPDX-License-Identifier: GPL-2.0

//! Holds srio to its recorded figures.

use crate::figure::Figure;
use crate::outcome::Outcome;
use crate::record::Record;
use crate::row::Better;

const TOLERANCE: f64 = 0.02;
/// A greater gain means a broken meter, or a record that no longer guards anything.
const LARGEST_GAIN: f64 = 0.25;

fn judge(better: Better, found: &Figure, recorded: Option<f64>) -> Option<String> {
    let Some(found) = found.sound_value() else {
        return Some(format!("has no figure: {}", found.notes.join("; ")));
    };
    let Some(recorded) = recorded else {
        return Some("is not in the record".into());
    };
    let loss = match better {
        Better::Lower => found - recorded,
        Better::Higher => recorded - found,
        Better::Neither => (found - recorded).abs(),
    };
    let verdict = match better {
        _ if (-LARGEST_GAIN * recorded..=TOLERANCE * recorded).contains(&loss) => return None,
        Better::Neither => "has moved",
        _ if loss > 0.0 => "is worse",
        _ => "is too good to be guarded",
    };
    let percent = 100.0 * (found / recorded - 1.0);
    Some(format!(
        "{verdict}: {found}, not {recorded} ({percent:+.1}%)"
    ))
}

/// A line for each row that fails.
pub fn complaints(outcomes: &[Outcome], record: &Record) -> Vec<String> {
    let complaint = |Outcome { entry, srio, .. }: &Outcome| {
        let recorded = record.outcome(*entry).and_then(|it| it.srio.value);
        Some(format!(
            "{} {}",
            entry.name(),
            judge(entry.row.better, srio, recorded)?
        ))
    };
    outcomes.iter().filter_map(complaint).collect()
}

#[cfg(test)]
mod tests {
    use srio_vm::Driver;

    use super::*;
    use crate::rows;

    /// The complaint about a row that was recorded at 100.
    fn check(name: &str, srio: Figure) -> Option<String> {
        let entry = rows::entries().find(|it| it.name() == name).unwrap();
        let [mut recorded, mut found] = [Record::default(), Record::default()];
        recorded.set(entry, Driver::Srio, Figure::of(100.0));
        found.set(entry, Driver::Srio, srio);
        complaints(&found.outcomes(), &recorded).pop()
    }

    #[test]
    fn a_row_fails_beyond_two_percent_in_the_direction_that_is_worse() {
        let values = [74.0, 97.9, 98.1, 101.9, 102.1, 126.0];
        for (name, expected) in [
            ("send-64", [false, true, true, true, false, false]),
            (
                "p4080-stream-send-64",
                [false, true, true, true, false, false],
            ),
            ("rionet-throughput", [false, false, true, true, true, false]),
            (
                "dma-crossover-read",
                [false, false, true, true, false, false],
            ),
        ] {
            let passes = values.map(|value| check(name, Figure::of(value)).is_none());
            assert_eq!(passes, expected, "{name}");
        }
        let complaint = check("send-64", Figure::of(103.0)).unwrap();
        assert_eq!(complaint, "send-64 is worse: 103, not 100 (+3.0%)");
    }

    #[test]
    fn a_row_fails_without_a_figure_or_a_record() {
        let failed = Figure {
            failed: true,
            ..Figure::of(100.0)
        };
        assert!(check("send-64", failed).is_some());
        assert!(check("send-64", Figure::default()).is_some());
        assert!(judge(Better::Lower, &Figure::of(100.0), None).is_some());
    }
}
