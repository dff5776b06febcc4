// SPDX-License-Identifier: GPL-2.0

//! `decode` reads a pasted report rightly, or says why not.

use proptest::{prelude::*, test_runner::RngSeed};
use srioctl::pasted::{self, Parser};

const REPORT: [u32; 4] = [2, 0x8000_0000, 0x003a_8503, 0];

fn reports(text: &str) -> Result<Vec<Vec<u32>>, String> {
    let mut parser = Parser::default();
    (1..)
        .zip(text.lines())
        .try_for_each(|(number, line)| parser.push(number, line))
        .and_then(|()| parser.finish())
        .map_err(|bad| bad.to_string())?;
    Ok(parser.take().iter().map(|words| trimmed(words)).collect())
}

fn trimmed(words: &[u32]) -> Vec<u32> {
    let used = words.iter().rposition(|&word| word != 0);
    words[..used.map_or(0, |last| last + 1).max(4)].into()
}

/// The samples of a file, each after a line `== TITLE`.
fn samples(file: &str) -> impl Iterator<Item = (&str, &str)> {
    let samples = file.split("\n== ").skip(1);
    samples.map(|sample| sample.split_once('\n').unwrap())
}

#[test]
fn the_output_of_each_tool_gives_the_report() {
    for (tool, text) in samples(include_str!("samples/pasted.txt")) {
        assert_eq!(reports(text), Ok(vec![REPORT.into()]), "{tool}");
        let mailed = format!("\u{feff}{}", text.replace('\n', " \r\n"));
        assert_eq!(reports(&mailed), Ok(vec![REPORT.into()]), "{tool}");
        let twice = format!("{text}\n\n{text}");
        assert_eq!(reports(&twice), Ok(vec![REPORT.into(); 2]), "{tool}");
    }
}

#[test]
fn doubt_is_refused_with_its_cause() {
    for (cause, text) in samples(include_str!("samples/refused.txt")) {
        let result = reports(text);
        let is_named = result.as_ref().is_err_and(|error| error.contains(cause));
        assert!(is_named, "{text}\ngave {result:x?}, and not: {cause}");
    }
    assert!(
        reports("1 0 2000 0\r1 0 2000 0")
            .unwrap_err()
            .contains("carriage return")
    );
}

#[test]
fn raw_settles_every_doubt() {
    assert_eq!(reports("raw 0 2 3 4 5"), Ok(vec![vec![0, 2, 3, 4, 5]]));
    assert_eq!(reports("raw 10 20 30 40"), Ok(vec![vec![16, 32, 48, 64]]));
    let reversed = REPORT.map(u32::swap_bytes);
    assert_eq!(
        reports(&format!("raw {reversed:x?}")),
        Ok(vec![reversed.into()])
    );
}

#[test]
fn a_report_on_each_line_is_given_out_at_once() {
    let mut parser = Parser::default();
    for (line, tag) in [
        ("1 0 2000 0", 1),
        ("12: cafe0002 0 2000 0", 0xcafe_0002),
        ("0003 0 ee02 0 7", 3),
    ] {
        parser.push(1, line).unwrap();
        assert_eq!(
            Vec::from_iter(parser.take().iter().map(|words| words[0])),
            [tag]
        );
    }
}

#[derive(Clone, Copy, Debug)]
enum Offsets {
    None,
    Linux,
    Colon(usize),
    Hexdump,
    Od,
    OdDecimal,
    OdHex,
}

#[derive(Clone, Debug)]
struct Form {
    prefix: &'static str,
    offsets: Offsets,
    unit: usize,
    row_bytes: usize,
    mark: &'static str,
    separator: &'static str,
    text_column: Option<(&'static str, &'static str)>,
    stored_little_endian: bool,
    printed_little_endian: bool,
}

impl Form {
    fn offset(&self, at: usize) -> String {
        match self.offsets {
            Offsets::None => String::new(),
            Offsets::Linux => format!("0x{at:02x}: "),
            Offsets::Colon(base) => format!("{:08x}: ", base + at),
            Offsets::Hexdump => format!("{at:08x}  "),
            Offsets::Od => format!("{at:07o} "),
            Offsets::OdDecimal => format!("{at:07} "),
            Offsets::OdHex => format!("{at:06x} "),
        }
    }

    fn number(&self, bytes: &[u8]) -> String {
        let mut digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        if self.printed_little_endian {
            digits.reverse();
        }
        format!("{}{}", self.mark, digits.concat())
    }

    fn render(&self, words: &[u32]) -> String {
        let store = if self.stored_little_endian {
            u32::to_le_bytes
        } else {
            u32::to_be_bytes
        };
        let bytes: Vec<_> = words.iter().copied().flat_map(store).collect();
        let mut text = String::new();
        for (index, row) in bytes.chunks(self.row_bytes).enumerate() {
            let numbers: Vec<_> = row
                .chunks(self.unit)
                .map(|part| self.number(part))
                .collect();
            let offset = self.offset(index * self.row_bytes);
            text += &format!("{}{offset}{}", self.prefix, numbers.join(self.separator));
            if let Some((left, right)) = self.text_column {
                let shown = |&byte: &u8| {
                    if (32..127).contains(&byte) {
                        byte as char
                    } else {
                        '.'
                    }
                };
                text += &format!(
                    "  {left}{}{right}",
                    String::from_iter(row.iter().map(shown))
                );
            }
            text += "\n";
        }
        if matches!(
            self.offsets,
            Offsets::Hexdump | Offsets::Od | Offsets::OdDecimal | Offsets::OdHex
        ) {
            text += &format!("{}{}", self.prefix, self.offset(bytes.len()));
        }
        text
    }
}

fn forms() -> impl Strategy<Value = Form> {
    use prop::sample::select;
    let prefixes = [
        "",
        "",
        "[ 12 ] ",
        "[   12.345678] pw: ",
        "<7>[12.5][ T123] ",
        "Dec  2 09:25:56 ",
        "Feb 12 09:25:56 board kernel: [ 3.250000] ",
        "2027-01-02T09:25:56.123+01:00 ",
        "12.500 ",
        "00:s:0002 ",
    ];
    let offsets = [
        Offsets::None,
        Offsets::None,
        Offsets::Linux,
        Offsets::Colon(0),
        Offsets::Colon(0xffe0_1230),
        Offsets::Hexdump,
        Offsets::Od,
        Offsets::OdDecimal,
        Offsets::OdHex,
    ];
    let columns = [
        None,
        None,
        Some(("", "")),
        Some(("|", "|")),
        Some((">", "<")),
    ];
    (
        select(prefixes.to_vec()),
        select(offsets.to_vec()),
        select(&[1, 2, 4][..]),
        select(&[4, 8, 16, 16, 32, 64][..]),
        select(&[("", " "), ("", " "), ("0x", ", "), ("", ","), ("0X", "\t")][..]),
        select(columns.to_vec()),
        prop::bool::weighted(0.2),
        prop::bool::weighted(0.2),
    )
        .prop_map(
            |(
                prefix,
                offsets,
                unit,
                row_bytes,
                (mark, separator),
                text_column,
                stored,
                printed,
            )| Form {
                prefix,
                offsets,
                unit,
                row_bytes,
                mark,
                separator,
                text_column,
                stored_little_endian: stored,
                printed_little_endian: printed,
            },
        )
}

/// A switch's report, alone or with what the controller's buffer held after it.
fn switch_reports() -> impl Strategy<Value = Vec<u32>> {
    let event =
        prop::sample::select(&[0x1400, 0x2000, 0x1e_3600, 0x5400, 0x45_6100, 0x54_6100][..]);
    let vendor = prop_oneof![
        event,
        (0..18u32).prop_map(|port| 0x29_8100 | port),
        0..18u32
    ];
    let detect = prop_oneof![(0..32u32).prop_map(|bit| 1 << bit), 1..u32::MAX];
    let rest = prop_oneof![
        Just(vec![]),
        Just(vec![0; 12]),
        prop::collection::vec(any::<u32>(), 1..=12)
    ];
    (1..0x100u32, detect, vendor, any::<u32>(), rest)
        .prop_map(|(tag, detect, vendor, lt, rest)| [vec![tag, detect, vendor, lt], rest].concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8192,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_report_in_any_form_is_read_rightly_or_refused(words in switch_reports(), form in forms()) {
        let text = form.render(&words);
        if let Ok(found) = reports(&text) {
            prop_assert_eq!(found, [trimmed(&words)], "{}", text);
        }
    }

    #[test]
    fn a_big_endian_dump_with_offsets_is_never_refused(words in switch_reports(), form in forms()) {
        let form = Form {
            offsets: if let Offsets::None = form.offsets { Offsets::Linux } else { form.offsets },
            row_bytes: 16,
            mark: "",
            separator: " ",
            stored_little_endian: false,
            printed_little_endian: false,
            ..form
        };
        // A report without a code can be a report in both orders of 16-bit groups.
        if form.unit != 2 || words[2] > 0xff {
            let text = form.render(&words[..4]);
            let found = pasted::parse(&text).map(|words| trimmed(&words));
            prop_assert_eq!(found, Ok(words[..4].into()), "{}", text);
        }
    }
}
