// SPDX-License-Identifier: GPL-2.0

//! `scripts/vm` itself: above all, that it can fail.

use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};

use srio_tests::checkout;

fn vm(options: &[&str], script: &str) -> Output {
    let mut vm = Command::new(checkout().join("scripts/vm"))
        .args(options)
        .arg("-")
        .current_dir(checkout())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    vm.stdin
        .take()
        .unwrap()
        .write_all(script.as_bytes())
        .unwrap();
    vm.wait_with_output().unwrap()
}

#[track_caller]
fn assert_fails(output: Output, status: i32, cause: &str) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{errors}");
    assert!(errors.contains(cause), "{errors}");
    if let Some((_, logs)) = errors.split_once("the logs are in ") {
        fs::remove_dir_all(logs.trim()).unwrap();
    }
}

#[test]
fn a_script_gets_its_files_and_gives_its_output_and_status() {
    let script = "sleep 1000 &\r\nstat -c '%a %n' /data/*\r\nprintf end >&2\r\nexit 7\r\n";
    let output = vm(&["--kernel", "bench", "--add", "scripts/vm"], script);
    let mode =
        std::os::unix::fs::MetadataExt::mode(&checkout().join("scripts/vm").metadata().unwrap());
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("{:o} /data/vm\nend", mode & 0o777)
    );
    assert_eq!(output.status.code(), Some(7));
}

#[test]
fn a_hang_fails_the_run() {
    assert_fails(
        vm(&["--kernel", "bench", "--timeout", "5"], "sleep 1000"),
        124,
        "timed out",
    );
}

#[test]
fn a_kernel_warning_fails_the_run() {
    assert_fails(vm(&[], "rio warn"), 125, "a warning on request");
}

#[test]
fn a_violation_fails_the_run() {
    // Moves the doorbell ring's dequeue pointer while the unit runs.
    let script = "devmem 0xfe00d346c 32 0x7ffffff8";
    assert_fails(
        vm(&["--kernel", "bench"], script),
        125,
        "what hardware forbids",
    );
}

#[test]
fn bad_options_name_their_cause() {
    assert_fails(vm(&["--fabric", "backplain"], ""), 125, "one of: backplane");
    assert_fails(vm(&["--driver", "mainline"], ""), 125, "--kernel bench");
    assert_fails(
        vm(&["--add", "no-such-file"], ""),
        125,
        "cannot add no-such-file",
    );
    assert_fails(vm(&["--fabric", "Cargo.toml"], ""), 125, "Cargo.toml:");
}

#[test]
fn the_demo_runs() {
    let output = vm(&[], include_str!("../../scripts/demo/single.sh"));
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success(),
        "{text}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert!(
        text.matches("4096 bytes came back unchanged").count() == 2,
        "{text}"
    );
}
