// SPDX-License-Identifier: GPL-2.0

//! What `rust/support` and `rust/rapidio` promise to a driver that has no `unsafe`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Output};

use srio_tests::{checkout, guest};

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(checkout())
        .env_remove("MAKEFLAGS")
        .env_remove("MAKELEVEL");
    command
}

#[track_caller]
fn succeed(output: Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    String::from_utf8(output.stdout).unwrap()
}

/// Builds the module if it is stale, and returns the folders of its kernel and of its objects.
fn built() -> (PathBuf, PathBuf) {
    let setup = command("scripts/setup/guest")
        .args(["test", "srio"])
        .output();
    let paths = succeed(setup.unwrap());
    let vmlinux = PathBuf::from(paths.lines().nth(1).unwrap());
    let kernel = vmlinux.parent().unwrap().into();
    (kernel, checkout().join("build/module-test"))
}

#[test]
fn each_misuse_is_refused_by_the_compiler() {
    let (kernel, module) = built();
    let folder = tempfile::tempdir().unwrap();
    let source = "tests/soundness/misuse.rs";
    let compile = |case: &str| {
        let mut rustc = command("rustc");
        rustc
            .args(["--edition=2021", "--crate-type=rlib", "--emit=metadata"])
            .args(["--target=powerpc-unknown-linux-gnu", "--sysroot=/dev/null"])
            .args(["-Cpanic=abort", "-Awarnings", "--error-format=json"])
            .args(["--cfg", case])
            .args([
                "--extern=kernel",
                "--extern=srio_support",
                "--extern=rapidio",
            ])
            .args([&kernel, &module].map(|it| format!("-L{}/rust", it.display())))
            .arg("--out-dir")
            .args([folder.path(), source.as_ref()]);
        rustc.output().unwrap()
    };
    succeed(compile("none"));

    let text = std::fs::read_to_string(checkout().join(source)).unwrap();
    let cases = text.lines().filter_map(|line| {
        let (case, code) = line.trim().strip_prefix("#[cfg(")?.split_once(")] // ")?;
        Some((case, code))
    });
    let mut tried = 0;
    for (case, code) in cases {
        let errors = String::from_utf8(compile(case).stderr).unwrap();
        let codes = errors.lines().filter_map(|line| {
            let error: serde_json::Value = serde_json::from_str(line).unwrap();
            let code = error["code"]["code"].as_str()?.to_owned();
            (error["level"] == "error").then_some(code)
        });
        let expected = BTreeSet::from([code.to_owned()]);
        assert_eq!(BTreeSet::from_iter(codes), expected, "{case}: {errors}");
        tried += 1;
    }
    assert_eq!(tried, text.matches("#[cfg(").count(), "a case has no code");
}

/// The sample makes its checks in its probe, and logs each that fails.
#[test]
fn a_careless_driver_of_a_bare_port_does_no_harm() {
    let (kernel, module) = built();
    let output = checkout().join("build/module-sample");
    std::fs::create_dir_all(&output).unwrap();
    let make = command("make")
        .args(["ARCH=powerpc", "CROSS_COMPILE=powerpc-linux-gnu-", "-C"])
        .arg(kernel)
        .arg(format!("M={}/tests/soundness/sample", checkout().display()))
        .arg(format!("MO={}", output.display()))
        .arg(format!("SRIO={}", module.display()))
        .output();
    succeed(make.unwrap());

    let script = r#"
        rmmod srio
        insmod /data/rio_sample.ko
        dmesg | grep 'check failed' && exit 1
        test -e /sys/bus/platform/drivers/rio_sample/*/rapidio_port/rapidio?
        modprobe rionet
        modprobe rio_cm
        test -e /dev/rio_mport?
        rmmod rio_sample
    "#;
    guest(script).file(output.join("rio_sample.ko")).pass();
}
