// SPDX-License-Identifier: GPL-2.0

//! Rack files, which need no driver.

use proptest::{prelude::*, test_runner::RngSeed};
use srioctl::{
    port_write::Profile,
    rack_file::{LONGEST, RackFile, Reports, Socket, parse},
};
use std::{fs, process::Command};

/// As `save` prints it. Every later release has to read it.
const VERSION_1: &str = include_str!("samples/rack-1.toml");

fn read(text: &str) -> RackFile {
    parse(text.as_bytes(), None).unwrap_or_else(|mistake| panic!("{mistake}"))
}

#[test]
fn version_1_opens_whole() {
    let rack = read(VERSION_1);
    assert_eq!(rack.to_string(), VERSION_1);
    assert_eq!(
        (rack.host_id, rack.reports),
        (Some(9), Some(Reports::Id(0x21)))
    );
    assert_eq!(rack.slots[1].profile, Some(Profile::Nrs1800));
    let fpga = &rack.slots[3];
    assert_eq!(
        (fpga.id, fpga.at),
        (Some(0x122), Some(Socket { switch: 1, port: 2 }))
    );
    assert_eq!(rack.groups[0].members, [None, Some(2), Some(3)]);
}

#[test]
fn the_manuals_example_is_valid() {
    let page = include_str!("../../../Documentation/racks.md");
    let example = page.split("```toml\n").nth(1).unwrap().split("```").next();
    assert_eq!(read(example.unwrap()).routes[0].ids, [0x22]);
}

#[test]
fn a_file_means_the_same_as_people_save_and_type_it() {
    for variant in [
        VERSION_1.replace('\n', "\r\n"),
        format!("\u{feff}{VERSION_1}"),
        VERSION_1.trim_end().into(),
        VERSION_1.replace(" = ", "\t=").replace('"', "'"),
        VERSION_1
            .replace("top:", "TOP : ")
            .replace("\"host\"", "\"Host\""),
        VERSION_1.replace("width = 4", "width = \"4x\" # Größe"),
        VERSION_1.replace("reports = 0x21", "reports = \"dsp\""),
    ] {
        assert_eq!(read(&variant), read(VERSION_1), "{variant}");
    }
}

#[test]
fn a_mistake_has_its_line_and_cause() {
    for (right, wrong, cause) in [
        ("version = 1", "version = 2", "only version = 1"),
        ("version = 1", "", "begins with version"),
        ("id_bits = 16", "id_bits = 32", "8 or 16"),
        ("id = 0x122", "id = 0x21", "given to dsp too"),
        ("id = 0x122", "id = 9", "given to the host too"),
        ("id = 0x122", "id = 0xffff", "from 0 to 0xfffe"),
        ("id = 0x122", "id = -1", "from 0 to 0xfffe"),
        ("id = 0x122", "id = \"7\"", "without quotes"),
        ("id = 0x122", "idd = 7", "unknown field `idd`"),
        ("id = 0x122", "id = 07", "leading zero"),
        ("name = \"fpga\"", "name = \"DSP\"", "used twice"),
        ("name = \"fpga\"", "name = \"host\"", "cannot be a name"),
        ("name = \"fpga\"", "name = \"a\\\"b\"", "a name is a letter"),
        ("at = \"leaf:2\"", "at = \"top:1\"", "top:1 is taken by dsp"),
        ("at = \"leaf:2\"", "at = \"top:7\"", "taken by its uplink"),
        ("at = \"leaf:2\"", "at = \"host\"", "host is taken by top"),
        (
            "at = \"leaf:2\"",
            "at = \"dsp:2\"",
            "no switch named \"dsp\"",
        ),
        ("at = \"leaf:2\"", "at = \"leaf\"", "SWITCH:PORT"),
        ("at = \"top:4\"", "at = \"leaf:4\"", "behind itself"),
        ("width = 1", "width = 3", "1, 2, 4, 8 or 16"),
        ("\"nrs1800\"", "\"rxs\"", "a profile is"),
        ("\"top:5\", ", "", "joins two ports"),
        ("ids = [0x70]", "ids = [0x122]", "two routes for id 290"),
        ("ids = [0x122]", "ids = [0x21]", "sent past dsp"),
        ("ids = [0x70]", "ids = [0x80]", "routed by its [[group]]"),
        ("\"drop\"", "\"left\"", "a number, or \"drop\""),
        ("\"dsp\", \"fpga\"]", "\"top\"]", "no card named \"top\""),
    ] {
        let line = VERSION_1
            .lines()
            .position(|line| line.contains(right))
            .expect(right);
        let text = VERSION_1.replacen(right, wrong, 1);
        let mistake = parse(text.as_bytes(), None).expect_err(wrong);
        assert!(mistake.cause.contains(cause), "{wrong}: {mistake}");
        assert_eq!(mistake.line, line + 1, "{wrong}: {mistake}");
    }
    let cause = |bytes: &[u8], bits| parse(bytes, bits).unwrap_err().cause;
    assert!(cause(VERSION_1.as_bytes(), Some(8)).contains("has 8-bit ids"));
    let misled = VERSION_1.replace("port = 5", "port = 1");
    assert!(cause(misled.as_bytes(), None).contains("would be sent to dsp"));
    assert!(cause(b"\xff\xfev\0", None).contains("not UTF-8"));
    assert!(cause(&vec![b'\n'; LONGEST + 1], None).contains("over 4 MiB"));
}

#[test]
fn a_file_is_checked_with_no_driver_but_no_rack_is_called_healthy() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let check = |text: &str, options: &[&str]| {
        fs::write(&file, text).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_srioctl"));
        let output = command
            .arg("check")
            .args(options)
            .arg(file.path())
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    assert_eq!(check(VERSION_1, &["--offline"]), (0, String::new()));
    assert_eq!(check(VERSION_1, &[]).0, 3);
    let (status, complaint) = check("version = 1\n\nhost = 0\n", &["--offline"]);
    assert!(
        status == 2 && complaint.contains("line 3: unknown field"),
        "{complaint}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn a_damaged_file_is_refused_or_prints_as_what_it_means(
        edits in prop::collection::vec((0..VERSION_1.len(), prop::sample::select(&b"0129x:,\"[]# \ntl"[..])), 1..3),
    ) {
        let mut bytes = VERSION_1.as_bytes().to_vec();
        edits.into_iter().for_each(|(index, byte)| bytes[index] = byte);
        match parse(&bytes, None) {
            Ok(rack) => prop_assert_eq!(read(&rack.to_string()), rack),
            Err(mistake) => prop_assert!(mistake.line <= VERSION_1.lines().count() + 3),
        }
    }
}
