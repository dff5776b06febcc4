// SPDX-License-Identifier: GPL-2.0

//! One driver's result for one row, and the lines in which a guest prints it.
//!
//! ```text
//! figure ROW VALUE [instructions=N reads=N writes=N interrupts=N]
//! figure ROW none WHY
//! note ROW TEXT
//! sample ROW HITS FUNCTION
//! ```

use std::collections::BTreeMap;
use std::ops::Not;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// By the name of the row.
pub type Figures = BTreeMap<String, Figure>;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Figure {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Samples, and the function that they fell in.
    #[serde(skip)]
    pub profile: Vec<(u64, String)>,
    /// The guest hung, crashed or failed a check.
    #[serde(skip_serializing_if = "Not::not")]
    pub failed: bool,
}

/// For each operation.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Cost {
    pub instructions: f64,
    pub reads: f64,
    pub writes: f64,
    pub interrupts: f64,
}

/// Further digits would mean nothing.
pub fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

fn number(text: &str) -> Result<f64> {
    let value: f64 = text.parse()?;
    ensure!(value.is_finite(), "{text} is not finite");
    Ok(rounded(value))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

impl Cost {
    fn parse(text: &str) -> Result<Self> {
        let pairs = || text.split(' ').filter_map(|word| word.split_once('='));
        let field = |key| {
            let pair = pairs().find(|&(name, _)| name == key);
            number(pair.with_context(|| format!("it has no {key}"))?.1)
        };
        Ok(Self {
            instructions: field("instructions")?,
            reads: field("reads")?,
            writes: field("writes")?,
            interrupts: field("interrupts")?,
        })
    }
}

impl Figure {
    pub fn of(value: f64) -> Self {
        Self {
            value: Some(rounded(value)),
            ..Self::default()
        }
    }

    /// It has the notes of the highest sample, and that one's value too if it stands out.
    pub fn mean(samples: &[Self]) -> Self {
        let mean = |field: &dyn Fn(&Self) -> Option<f64>| {
            let sum: Option<f64> = samples.iter().map(field).sum();
            sum.map(|sum| rounded(sum / samples.len() as f64))
        };
        let cost = |field: fn(Cost) -> f64| mean(&|sample| sample.cost.map(field));
        let mean_cost = || {
            Some(Cost {
                instructions: cost(|it| it.instructions)?,
                reads: cost(|it| it.reads)?,
                writes: cost(|it| it.writes)?,
                interrupts: cost(|it| it.interrupts)?,
            })
        };
        let higher = |a: Self, b: Self| if b.value > a.value { b } else { a };
        let mut highest = samples.iter().cloned().reduce(higher).unwrap_or_default();
        let value = mean(&|sample| sample.value);
        if let Some((most, _)) = highest
            .value
            .zip(value)
            .filter(|(most, mean)| *most > 1.02 * mean)
        {
            highest.notes.push(format!("at most {}", most.ceil()));
        }
        Self {
            value,
            cost: mean_cost(),
            ..highest
        }
    }

    /// The value, unless the run that gave it has failed.
    pub fn sound_value(&self) -> Option<f64> {
        self.value.filter(|_| !self.failed)
    }

    fn take(&mut self, kind: &str, text: &str) -> Result<()> {
        match (kind, first_word(text)) {
            ("note", _) => self.notes.push(text.into()),
            ("sample", (hits, function)) => self.profile.push((hits.parse()?, function.into())),
            (_, ("none", why)) => self.notes.push(why.into()),
            (_, (value, cost)) => {
                self.value = Some(number(value)?);
                self.cost = (!cost.is_empty()).then(|| Cost::parse(cost)).transpose()?;
            }
        }
        Ok(())
    }
}

/// Ignores lines of any other kind.
pub fn parse(output: &str) -> Result<Figures> {
    let mut figures = Figures::new();
    for line in output.lines() {
        if let (kind @ ("figure" | "note" | "sample"), rest) = first_word(line) {
            let (row, text) = first_word(rest);
            let taken = figures.entry(row.into()).or_default().take(kind, text);
            taken.with_context(|| format!("the guest printed a bad line: {line}"))?;
        }
    }
    Ok(figures)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_collects_its_lines() {
        let output = "noise\nfigure a 1.23456 instructions=4 reads=3 writes=2 interrupts=0.5\n\
                      note a two words\nsample a 7 memcpy\nfigure b none it hung\n";
        let figures = parse(output).unwrap();
        let (a, b) = (&figures["a"], &figures["b"]);
        assert_eq!((a.value, a.cost.unwrap().writes), (Some(1.235), 2.0));
        assert_eq!(a.notes, ["two words"]);
        assert_eq!(a.profile, [(7, "memcpy".into())]);
        assert_eq!((b.value, &b.notes[0][..]), (None, "it hung"));
    }

    #[test]
    fn a_mean_tells_of_its_highest_sample_and_needs_them_all() {
        let sample = |text: &str| parse(text).unwrap().remove("a").unwrap();
        let samples = [
            "figure a 1",
            "figure a 7\nnote a why",
            "figure a 4",
            "figure a none lost",
        ]
        .map(sample);
        let mean = Figure::mean(&samples[..3]);
        assert_eq!((mean.value, mean.cost), (Some(4.0), None));
        assert_eq!(mean.notes, ["why", "at most 7"]);
        assert_eq!(Figure::mean(&samples).value, None);
    }

    #[test]
    fn a_broken_figure_is_refused() {
        for line in ["figure a", "figure a inf", "figure a 1 reads=2"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
