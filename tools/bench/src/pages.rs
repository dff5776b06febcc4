// SPDX-License-Identifier: GPL-2.0

//! The record's file, and what the manual shows of it.

use std::fs;

use anyhow::{Context, Result};
use srio_vm::checkout;

use crate::entry::Host;
use crate::figure::Figure;
use crate::outcome::Outcome;
use crate::record::{self, Record};
use crate::rows::HEADLINES;
use crate::table::{markdown, short};
use crate::{chart, table};

const BEGIN: &str = "<!-- scripts/bench --record writes from here -->\n";
const END: &str = "<!-- to here -->\n";

fn read(file: &str) -> Result<String> {
    fs::read_to_string(checkout()?.join(file)).with_context(|| format!("cannot read {file}"))
}

pub fn load() -> Result<Record> {
    Record::parse(&read(record::FILE)?).with_context(|| format!("{} is damaged", record::FILE))
}

/// The page with `text` between its marks.
fn filled(file: &str, text: &str) -> Result<String> {
    let page = read(file)?;
    let split = || Some((page.split_once(BEGIN)?.0, page.split_once(END)?.1));
    let (head, tail) = split().with_context(|| format!("{file} lacks {BEGIN:?} or {END:?}"))?;
    Ok(format!("{head}{BEGIN}\n{}\n\n{END}{tail}", text.trim_end()))
}

fn in_words(figure: &Figure, unit: &str) -> String {
    match (figure.sound_value(), unit) {
        (None, _) if figure.failed => "fails".into(),
        (None, _) => "none".into(),
        (Some(value), "us") if value >= 1e6 => format!("{} s", short(value / 1e6)),
        (Some(value), "us") if value >= 1e3 => format!("{} ms", short(value / 1e3)),
        (Some(value), "us") => format!("{} µs", short(value)),
        (Some(value), "percent") => format!("{}%", short(value)),
        (Some(value), "instructions") => short(value),
        (Some(value), _) => format!("{} {unit}", short(value)),
    }
}

fn headlines(outcomes: &[Outcome]) -> String {
    let cells = |&(name, words): &(&str, &str)| {
        let [[a, b], [c, d]] = [Host::Mpc8548, Host::P4080].map(|host| {
            let is_it = |it: &&Outcome| it.entry.row.name == name && it.entry.host == host;
            outcomes
                .iter()
                .find(is_it)
                .map_or_else(Default::default, |it| {
                    it.drivers()
                        .map(|(_, figure)| in_words(figure, it.entry.row.unit))
                })
        });
        [words.into(), a, b, c, d]
    };
    let headings = [
        "",
        "MPC8548, srio:",
        "`fsl_rio`:",
        "P4080, srio:",
        "`fsl_rio`:",
    ];
    markdown(headings, &Vec::from_iter(HEADLINES.iter().map(cells)))
}

/// Each file that differs from what `record` makes of it, and what it should hold.
fn stale(record: &Record) -> Result<Vec<(&'static str, String)>> {
    let outcomes = record.outcomes();
    let page = |file, text: String| filled(file, &text).map(|page| (file, page));
    let mut files = vec![
        (record::FILE, record.text()),
        ("Documentation/performance.svg", chart::draw(&outcomes)),
        page("Documentation/performance.md", table::results(&outcomes))?,
        page("README.md", headlines(&outcomes))?,
    ];
    files.retain(|(file, text)| read(file).ok().as_ref() != Some(text));
    Ok(files)
}

pub fn save(record: &Record) -> Result<()> {
    for (file, text) in stale(record)? {
        fs::write(checkout()?.join(file), text).with_context(|| format!("cannot write {file}"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use srio_vm::Driver;

    use super::*;
    use crate::rows;

    fn stale_files(record: &Record) -> Vec<&'static str> {
        stale(record)
            .unwrap()
            .iter()
            .map(|(file, _)| *file)
            .collect()
    }

    #[test]
    fn the_manual_shows_the_record() {
        let files = stale_files(&load().unwrap());
        assert!(
            files.is_empty(),
            "scripts/bench --docs would change {files:?}"
        );
    }

    #[test]
    fn another_figure_makes_every_file_stale() {
        let mut record = load().unwrap();
        let entry = rows::entries().find(|it| it.name() == "stream-send-64");
        record.set(entry.unwrap(), Driver::Srio, Figure::of(1.0));
        assert_eq!(stale_files(&record).len(), 4);
    }

    #[test]
    fn every_row_is_recorded() {
        let record = load().unwrap();
        for entry in rows::entries() {
            let value = record.outcome(entry).and_then(|it| it.srio.sound_value());
            assert!(
                value.is_some(),
                "run scripts/bench --record {}",
                entry.name()
            );
        }
    }
}
