// SPDX-License-Identifier: GPL-2.0

//! What the benchmark prints. The tables are Markdown, so that the manual can take them as they are.

use std::fmt::Write;

use rustc_demangle::demangle;

use crate::entry::Entry;
use crate::figure::{Cost, Figure};
use crate::outcome::Outcome;

const PROFILED_FUNCTIONS: usize = 24;

/// Three digits that matter, or all of a whole number.
pub fn short(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        size if size >= 10.0 => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

/// A heading that ends in a colon has its column aligned to the right.
pub fn markdown<const N: usize>(headings: [&str; N], rows: &[[String; N]]) -> String {
    let titles = headings.map(|heading| heading.trim_end_matches(':').to_owned());
    let widths: [usize; N] = std::array::from_fn(|column| {
        let cells = rows
            .iter()
            .chain([&titles])
            .map(|row| row[column].chars().count());
        cells.max().unwrap_or(0)
    });
    let to_the_right = |column: usize| headings[column].ends_with(':');
    let rules = std::array::from_fn(|column| {
        let end = if to_the_right(column) { ":" } else { "-" };
        "-".repeat(widths[column] - 1) + end
    });
    let mut text = String::new();
    for row in [&titles, &rules].into_iter().chain(rows) {
        for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
            _ = match to_the_right(column) {
                true => write!(text, "| {cell:>width$} "),
                false => write!(text, "| {cell:width$} "),
            };
        }
        text += "|\n";
    }
    text + "\n"
}

pub fn targets(entries: impl Iterator<Item = Entry>) -> String {
    let cells = |it: Entry| [it.name(), it.row.unit.into(), it.target().to_string()];
    let rows: Vec<_> = entries.map(cells).collect();
    markdown(["Row", "Unit", "Target"], &rows)
}

fn value(figure: &Figure) -> String {
    match figure.value {
        Some(value) => short(value),
        None if figure.failed => "failed".into(),
        None => "-".into(),
    }
}

fn figures(outcomes: &[Outcome]) -> String {
    let cells = |outcome: &Outcome| {
        let verdict = outcome.met().map(|met| if met { "met" } else { "MISSED" });
        [
            outcome.entry.name(),
            outcome.entry.row.unit.into(),
            value(&outcome.srio),
            value(&outcome.mainline),
            outcome.ratio().map(short).unwrap_or_default(),
            outcome.entry.target().to_string(),
            verdict.unwrap_or_default().into(),
        ]
    };
    let headings = [
        "Row",
        "Unit",
        "srio:",
        "mainline:",
        "Ratio:",
        "Target",
        "Verdict",
    ];
    markdown(headings, &outcomes.iter().map(cells).collect::<Vec<_>>())
}

fn costs(outcomes: &[Outcome]) -> String {
    let cells = |outcome: &Outcome| {
        let costs = [outcome.srio.cost, outcome.mainline.cost];
        let both = |field: fn(Cost) -> f64| {
            let texts = costs.map(|cost| cost.map_or("-".into(), |cost| short(field(cost))));
            texts.join(" / ")
        };
        costs.iter().any(Option::is_some).then(|| {
            [
                outcome.entry.name(),
                both(|cost| cost.instructions),
                both(|cost| cost.reads),
                both(|cost| cost.writes),
                both(|cost| cost.interrupts),
            ]
        })
    };
    let headings = [
        "Each operation, srio / mainline",
        "Instructions:",
        "Register reads:",
        "Register writes:",
        "Interrupts:",
    ];
    match &outcomes.iter().filter_map(cells).collect::<Vec<_>>()[..] {
        [] => String::new(),
        rows => markdown(headings, rows),
    }
}

pub fn results(outcomes: &[Outcome]) -> String {
    let mut text = figures(outcomes) + &costs(outcomes);
    for outcome in outcomes {
        for (driver, figure) in outcome.drivers() {
            for note in &figure.notes {
                _ = writeln!(text, "- {}, {driver}: {note}", outcome.entry.name());
            }
        }
    }
    let verdicts: Vec<_> = outcomes.iter().filter_map(Outcome::met).collect();
    let met = verdicts.iter().filter(|&&met| met).count();
    text + &format!(
        "\n{met} of {} targets met. These are counts in an emulator, not timings of silicon.\n",
        verdicts.len()
    )
}

/// Shares out each operation's instructions as the samples fell.
pub fn profiles(outcomes: &[Outcome]) -> String {
    let mut text = String::new();
    for outcome in outcomes {
        for (driver, figure) in outcome.drivers() {
            if figure.profile.is_empty() {
                continue;
            }
            let mut profile: Vec<_> = figure.profile.iter().collect();
            profile.sort_by(|a, b| b.cmp(a));
            let samples: u64 = profile.iter().map(|(hits, _)| hits).sum();
            _ = writeln!(
                text,
                "{}, {driver}: {samples} samples",
                outcome.entry.name()
            );
            for (hits, function) in profile.into_iter().take(PROFILED_FUNCTIONS) {
                let share = *hits as f64 / samples as f64;
                let instructions = figure.cost.map(|cost| share * cost.instructions);
                let instructions = instructions.map_or(String::new(), |it| format!("{it:.0}"));
                let (percent, function) = (100.0 * share, demangle(function));
                _ = writeln!(text, "{instructions:>10} {percent:5.1}%  {function:#}");
            }
            text.push('\n');
        }
    }
    text
}
