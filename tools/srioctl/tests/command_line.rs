// SPDX-License-Identifier: GPL-2.0

//! What `srioctl` does before it needs a driver.

use std::{
    io::Write,
    process::{Command, Output, Stdio},
};

fn srioctl(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_srioctl"));
    // No machine has this port, so a command line that is wrongly accepted does nothing.
    command.args(["--port", "200"]).args(arguments.split(' '));
    command
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

fn decode(input: &[u8]) -> Output {
    let mut command = srioctl("decode");
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn a_bad_argument_is_named() {
    for (arguments, complaint) in [
        ("read 0x10000 0", "16 bits"),
        ("read one 0", "decimal number"),
        ("doorbell one 0", "no device has that name"),
        ("read ../a:b 0", "decimal number"),
        ("read 1 0x", "decimal number"),
        ("read 1 2", "multiple of 4"),
        ("read 1 0x1000000", "registers end"),
        ("read 1 0xfffffc --count 2", "registers end"),
        ("read 1 0 --count 0", "from 1"),
        ("read 1 0 --hops 256", "8 bits"),
        ("write 1 0 0x100000000", "32 bits"),
        ("write 1 0 -1", "unexpected argument"),
        ("doorbell 1 65536", "16 bits"),
        ("doorbell 1 1 --count 0", "from 1"),
        ("doorbell 1 1 --timeout 5", "--echo"),
        ("doorbell 1 1 --echo --timeout 4294967296", "32 bits"),
        ("events --since 18446744073709551616", "64 bits"),
        ("events --since 1 --last 1", "cannot be used with"),
        ("events --limit 0", "from 1"),
        ("events --kind doorbell", "possible values"),
        ("events --class cfg,", "possible values"),
        ("events --switch-port 256", "8 bits"),
        ("fabric --dot --json", "cannot be used with"),
        ("arm --profile tsi578", "possible values"),
        ("inject --count 0", "from 1"),
        ("inject --interval 1.5", "decimal number"),
        ("selftest --count 0", "from 1"),
        ("watch --period 9", "from 10"),
        ("watch --period 3600001", "to 3600000"),
        ("watch --flood-limit 0", "from 1"),
        ("atomic 1 2 increment", "multiple of 4"),
        ("atomic 1 0 increment --size 0", "1, 2 or 4"),
        ("atomic 1 0 increment --size 8", "1, 2 or 4"),
        ("atomic 1 0 increment 5", "take none"),
        ("atomic 1 0 test-and-swap", "needs a VALUE"),
        ("atomic 1 0 test-and-swap 256 --size 1", "8 bits"),
        ("dma read 1 0 0 file", "length is 0"),
        ("dma read 1 0 8 file --posted", "unexpected argument"),
        ("dma write 1 0 /no/such/file", "cannot open /no/such/file"),
        ("dma write 1 0 file --doorbell 0x10000", "16 bits"),
        ("send 1 0 /no/such/file", "cannot open /no/such/file"),
        ("send 1 0 /", "Is a directory"),
        ("send 1 0 - --size 4097", "to 4096"),
        ("receive 0 --size 0", "from 1"),
        ("receive 0 --count 0", "from 1"),
        ("listen --range 5-4", "above the last"),
        ("listen --range 0-0x10000", "16 bits"),
        ("ping 1 --doorbell 1 --mailbox 0", "cannot be used with"),
        ("ping 1 --doorbell 1 --size 64", "cannot be used with"),
        ("ping 1 --timeout 5", "--doorbell"),
        ("perf 1 --method write", "--address"),
        ("perf 1 --method write --mailbox 0", "cannot be used with"),
        ("perf 1 --address 0 --mailbox 0", "cannot be used with"),
        ("perf 1 --address 0 --doorbell 0", "cannot be used with"),
        ("perf 1 --address 0x3ffffffff", "addresses end"),
        ("perf 1 --size 64", "--mailbox"),
        ("perf 1 --mailbox 0 --size 64,4097", "at most 4096"),
        ("perf 1 --address 4 --method swrite", "multiples of 8"),
        ("perf 1 --address 0 --no-read-back", "posted or swrite"),
        ("decode 1 2 3", "at least 4"),
        ("decode 1 2 3 xyz", "\"xyz\""),
        ("status --port 256", "8 bits"),
    ] {
        let output = srioctl(arguments).output().unwrap();
        let message = text(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{arguments}: {message}");
        assert!(message.contains(complaint), "{arguments}: {message}");
        assert_eq!(text(&output.stdout), "");
    }
}

#[test]
fn boundary_values_get_as_far_as_the_missing_port() {
    for arguments in [
        "read 0XFFFF 0xfffffc --hops 255",
        "read LOCAL 0 --count 0x400000",
        "write 0 0 4294967295",
        "doorbell 65535 0xffff --count 0xffffffff --echo --timeout 0",
        "events --since 0xffffffffffffffff --kind GAP,link --class I2C",
        "events --kind undelivered,tampering,stuck-port",
        "watch --period 10 --flood-limit 1 --profile NRS1800",
        "atomic 1 0xfffffffffffffffe test-and-swap 0xffff --size 2",
        "dma write 1 0 /dev/null --posted",
        "send 0xffff 3 /dev/null --size 8 --timeout 0",
        "receive 0 --size 1 --count 0xffffffff",
        "listen --range 0xffff --source 0 --claim",
        "ping 1",
        "ping 1 --mailbox 0 --size 4096 --interval 0",
        "perf 1",
        "perf 1 --doorbell 0xffff",
        "perf 1 --mailbox 0 --size 1,4096 --depth 1024",
        "perf 1 --address 8 --method SWRITE --size 0x1000000 --no-read-back",
        "status",
        "reset-partner",
        "dump",
    ] {
        let output = srioctl(arguments).output().unwrap();
        let message = text(&output.stderr);
        assert_eq!(output.status.code(), Some(3), "{arguments}: {message}");
        assert!(message.contains("200"), "{arguments}: {message}");
    }
}

#[test]
fn decode_reads_a_saved_log_and_names_the_bad_line() {
    let output = decode("\u{feff}3 80000000 002A8500 0\r\n\r\n3 0 2000 0\r\n3 0\r\n".as_bytes());
    let decoded = "tag 0x3 port 0: link_initialised\ntag 0x3 jtag: unfinished_write\n";
    assert_eq!(text(&output.stdout), decoded);
    assert!(text(&output.stderr).contains("line 4: a report has at least 4 words"));
    assert!(text(&decode(&[b'0'; 5000]).stderr).contains("line 1: it is over 4096 bytes"));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    for arguments in [
        "decode 1 2 3 4",
        "decode 1 2 3 4 --json",
        "man",
        "completions bash",
    ] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = srioctl(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), ""));
    }
}

#[test]
fn the_manual_and_the_completions_have_the_options() {
    let page = srioctl("man").output().unwrap().stdout;
    for expected in [
        ".TH srioctl 8",
        "srioctl dma write",
        r"\-\-heal",
        "Exit status",
    ] {
        assert!(text(&page).contains(expected), "{expected}");
    }
    for shell in ["bash", "zsh", "fish"] {
        let script = srioctl(&format!("completions {shell}"))
            .output()
            .unwrap()
            .stdout;
        assert!(text(&script).contains("flood-limit"), "{shell}");
    }
}
