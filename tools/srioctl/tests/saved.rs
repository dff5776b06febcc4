// SPDX-License-Identifier: GPL-2.0

//! Saved logs, on a machine that has no driver.

use serde::Serialize;
use serde_json::{Value, json};
use srioctl::saved::{Item, Moment, Origin, Reader, Writer};
use std::{
    fmt,
    fs::{self, File},
    io::Write,
    path::Path,
    process::{Command, Stdio},
};
use tempfile::NamedTempFile;

/// From a big-endian guest, whose clock was set between `events --save` and `watch --save`.
/// Every later srioctl must read it, so it never changes.
const SAMPLE: &str = include_str!("samples/version-1.jsonl");

#[derive(Debug, PartialEq)]
struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

fn srioctl(arguments: &str, input: &[u8]) -> Run {
    let mut child = Command::new(env!("CARGO_BIN_EXE_srioctl"))
        .args(arguments.split_whitespace())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // It may refuse before it has read everything.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn replay(log: &str, options: &str) -> Run {
    srioctl(&format!("events --from - {options}"), log.as_bytes())
}

fn objects(log: &str, options: &str) -> Vec<Value> {
    let run = replay(log, &format!("--json {options}"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    let parse = |line| serde_json::from_str(line).unwrap();
    run.stdout.lines().map(parse).collect()
}

/// The records' numbers and the findings' kinds.
fn picked(log: &str, options: &str) -> String {
    let name = |event: &Value| event.get("seq").unwrap_or(&event["kind"]).to_string();
    let names: Vec<_> = objects(log, options).iter().map(name).collect();
    names.join(" ").replace('"', "")
}

fn file_with(content: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    file
}

#[test]
fn version_1_is_read_with_its_names_and_corrected_times() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/version-1.jsonl");
    let run = replay(SAMPLE, "");
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!((run.status, &*run.stderr, lines.len()), (0, "", 10));
    assert_eq!(
        lines[3],
        "2027-01-02T08:59:59.935492Z      3     1.383715550 port-write 00:s:0002 port 2: packet_crc"
    );
    assert_eq!(
        lines[9],
        "2027-01-02T09:00:01.033509Z            2.481801157 watch      00:s:0002 port 3: down (reported)"
    );
    let from_file = Command::new(env!("CARGO_BIN_EXE_srioctl"))
        .args(["events", "--from", path])
        .output();
    assert_eq!(from_file.unwrap().stdout, run.stdout.as_bytes());
    assert_eq!(
        objects(SAMPLE, "--kind gap"),
        [
            json!({"seq": 7, "time_ns": 2_466_095_299u64, "kind": "gap", "cause": "discarded",
            "missed": null, "wall_time": "2027-01-02T09:00:01.017803682Z", "source": "driver",
            "boot_id": "ad9d91b8-bc03-467e-a63a-cecaf7c1f459"})
        ]
    );
    let decoded = srioctl("decode", SAMPLE.as_bytes()).stdout;
    assert_eq!(decoded.lines().nth(1), Some("tag 0x2 port 2: packet_crc"));
}

#[test]
fn the_filters_pick_records_and_findings() {
    for (options, expected) in [
        ("", "0 1 2 3 4 started 5 6 7 port"),
        ("--kind link,error", "0 1 5"),
        ("--kind watch", "started port"),
        ("--class cfg,lane", "2 6 7"),
        ("--switch 00:S:0002", "2 3 4 6 7 port"),
        ("--switch-port 3", "7 port"),
        ("--since 5", "5 6 7 port"),
        ("--last 3 --kind port-write,watch", "6 port"),
        ("--last 0", ""),
        ("--kind port-write --limit 2", "2 3"),
    ] {
        assert_eq!(picked(SAMPLE, options), expected, "{options}");
    }
    assert!(
        replay(SAMPLE, "--switch 00:s:0009")
            .stderr
            .contains("no event names a device 00:s:0009")
    );
}

#[test]
fn an_editors_habits_change_nothing() {
    for log in [
        format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n")),
        SAMPLE.replace('\n', " \n\n"),
        SAMPLE.trim_end().into(),
    ] {
        assert_eq!(replay(&log, ""), replay(SAMPLE, ""));
    }
}

#[test]
fn what_a_later_writer_adds_is_kept_or_skipped() {
    let log = SAMPLE
        .replace(r#""kind":"gap""#, r#""kind":"eclipse","depth":[1]"#)
        .replace(r#","wall_time""#, r#","more":{},"wall_time""#)
        + "{\"type\":\"weather\",\"rain\":true}\n";
    let run = replay(&log, "");
    assert_eq!(run.stdout, replay(SAMPLE, "").stdout);
    assert!(
        run.stderr.contains("line 13: lines of a type that"),
        "{}",
        run.stderr
    );
    assert_eq!(objects(&log, "--since 7")[0]["depth"], json!([1]));
    assert_eq!(picked(&log, "--kind gap"), "");
}

#[test]
fn bad_input_is_named_by_line_and_cause() {
    let (header, rest) = SAMPLE.split_once('\n').unwrap();
    let newer = r#"{"type":"header","format":"srio-log","version":2}"#;
    for (log, complaint) in [
        (String::new(), "line 1: the log is empty"),
        ("some notes".into(), "line 1: this is not the header"),
        (rest.into(), "line 1: this is not the header"),
        (format!("{newer}\n"), "line 1: the log has format version 2"),
        (
            format!("{SAMPLE}{newer}\n"),
            "line 13: the log has format version 2",
        ),
        (
            SAMPLE.replace(":1,\"writer", ":\"1\",\"writer"),
            "line 1: \"1\" is not a format version",
        ),
        (
            format!("{header}\n{{\"type\n{rest}"),
            "line 2: bad JSON: EOF",
        ),
        (
            SAMPLE.replacen("\"text\"", "\"txet\"", 1),
            "line 2: missing field `text`",
        ),
        (
            SAMPLE.replace("2027-01-02T09:00:01", "2027-13-02T09:00:01"),
            "line 10: failed to parse two digit integer as month",
        ),
        (
            format!("{header}\n{}", "x".repeat(1 << 20)),
            "line 2: it is over 65536 bytes",
        ),
    ] {
        let run = replay(&log, "");
        assert_eq!(run.status, 2, "{complaint}");
        assert!(
            run.stderr.contains(complaint),
            "{complaint}: {}",
            run.stderr
        );
    }
    for (arguments, complaint) in [
        ("--from /dev/zero", "line 1: it is over 65536 bytes"),
        ("--from /", "Is a directory"),
        ("--from /no/such/log", "/no/such/log: No such file"),
        ("--from - --follow", "cannot be used with"),
        ("--from - --profile nrs1800", "give --profile when saving"),
    ] {
        let run = srioctl(&format!("events {arguments}"), b"");
        assert_eq!(run.status, 2, "{arguments}");
        assert!(
            run.stderr.contains(complaint),
            "{arguments}: {}",
            run.stderr
        );
    }
}

#[derive(Serialize)]
struct Novel {
    kind: &'static str,
    time_ns: u64,
}

impl fmt::Display for Novel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\x1b[31m{}\x1b[0m", self.kind)
    }
}

/// A moment `uptime` seconds after a boot that the clock puts at `booted`.
fn moment(booted: i64, uptime: i64) -> Moment {
    Moment {
        wall_time: jiff::Timestamp::from_second(booted + uptime).unwrap(),
        time_ns: uptime as u64 * 1_000_000_000,
    }
}

fn append(path: &Path, boot: &str, now: Moment) -> anyhow::Result<Writer> {
    let origin = Origin {
        boot_id: Some(boot.into()),
        ..Origin::default()
    };
    Writer::append(path, origin, now)
}

fn find(writer: &mut Writer, now: Moment) {
    let (kind, time_ns) = ("novel", now.time_ns);
    writer.finding(&Novel { kind, time_ns }, now).unwrap();
}

/// The entries' times in seconds, and the number of losses.
fn read(path: &Path) -> (Vec<i64>, usize) {
    let mut reader = Reader::new(File::open(path).unwrap()).unwrap();
    let (mut times, mut losses) = (Vec::new(), 0);
    while let Some(item) = reader.read().unwrap() {
        match item {
            Item::Entry(entry) => times.push(entry.wall_time.as_second()),
            Item::Loss(_) => losses += 1,
        }
    }
    (times, losses)
}

#[test]
fn a_crash_at_any_byte_loses_only_the_last_line() {
    let file = file_with(b"");
    let mut writer = append(file.path(), "a", moment(0, 0)).unwrap();
    find(&mut writer, moment(0, 1));
    find(&mut writer, moment(0, 2));
    let whole = fs::read_to_string(file.path()).unwrap();
    assert!(whole.contains(r#""text":"novel""#), "{whole}");

    let ends: Vec<_> = whole.match_indices('\n').map(|(at, _)| at).collect();
    let cuts = (0..=whole.len()).map(|cut| (cut, cut % 2 * 100));
    for (cut, zeros) in cuts.chain([(whole.len() - 9, 200_000)]) {
        let file = file_with(&[&whole.as_bytes()[..cut], &vec![0; zeros]].concat());
        let mut times: Vec<_> = (1..=2).filter(|&line| ends[line as usize] <= cut).collect();
        if cut >= ends[0] && zeros <= 100 {
            let is_clean = ends.contains(&cut) || (zeros == 0 && ends.contains(&(cut - 1)));
            assert_eq!(
                read(file.path()),
                (times.clone(), usize::from(!is_clean)),
                "{cut}"
            );
        }
        find(
            &mut append(file.path(), "b", moment(50, 0)).unwrap(),
            moment(50, 1),
        );
        times.push(51);
        assert_eq!(read(file.path()), (times, 0), "{cut}");
    }
}

#[test]
fn setting_the_clock_corrects_the_earlier_times_of_that_boot_only() {
    let file = file_with(b"");
    find(
        &mut append(file.path(), "never set", moment(0, 1)).unwrap(),
        moment(0, 2),
    );
    let mut writer = append(file.path(), "set late", moment(0, 1)).unwrap();
    find(&mut writer, moment(0, 3));
    writer.sync(moment(9000, 4)).unwrap();
    assert_eq!(read(file.path()).0, [2, 9003]);
    // Drift, and then a clock that is set back.
    find(&mut writer, moment(9002, 5));
    assert_eq!(read(file.path()).0, [2, 9003, 9007]);
    find(&mut writer, moment(5002, 6));
    assert_eq!(read(file.path()).0, [2, 5003, 5007, 5008]);
}

#[test]
fn a_log_that_was_emptied_gets_a_new_header() {
    let file = file_with(b"");
    let mut writer = append(file.path(), "a", moment(0, 1)).unwrap();
    file.as_file().set_len(0).unwrap();
    find(&mut writer, moment(0, 2));
    assert_eq!(read(file.path()), (vec![2], 0));
}

#[test]
fn another_kind_of_file_is_left_alone() {
    for (content, complaint) in [
        ("notes without a newline".into(), "not the header"),
        (SAMPLE.replace('\n', "\r"), "trailing characters"),
        ("{\"seq\":0}\n{\"se".into(), "not the header"),
        (
            SAMPLE.replace("\"version\":1", "\"version\":2"),
            "version 2",
        ),
    ] {
        let file = file_with(content.as_bytes());
        let error = append(file.path(), "a", moment(0, 1)).err().unwrap();
        assert!(error.to_string().contains(complaint), "{error}");
        assert_eq!(fs::read_to_string(file.path()).unwrap(), content);
    }
}
