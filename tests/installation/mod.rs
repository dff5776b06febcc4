// SPDX-License-Identifier: GPL-2.0

//! Building against a user's kernel, and against what is installed.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use srio_tests::checkout;

fn run(program: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(checkout())
        .env_remove("MAKEFLAGS")
        .env_remove("MAKELEVEL");
    command.output().unwrap()
}

#[track_caller]
fn succeed(program: &str, arguments: &[&str]) -> String {
    let output = run(program, arguments);
    let [text, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        output.status.success(),
        "{program} {arguments:?}\n{text}{errors}"
    );
    text
}

fn kernel() -> PathBuf {
    succeed("scripts/setup/kernel", &["bench"]).trim().into()
}

fn assign(variable: &str, path: &Path) -> String {
    format!("{variable}={}", path.display())
}

const CROSS: [&str; 2] = ["ARCH=powerpc", "CROSS_COMPILE=powerpc-linux-gnu-"];

#[test]
fn an_unfit_kernel_gets_one_line_with_the_cause() {
    let good = fs::read_to_string(kernel().join("include/config/auto.conf")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let kdir = assign("KDIR", folder.path());
    let refused = |cross: [&str; 2], cause: &str| {
        let output = run("make", &[&kdir, cross[0], cross[1]]);
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && output.stdout.is_empty());
        assert!(
            errors.lines().count() == 1 && errors.contains(cause),
            "not {cause}: {errors}"
        );
    };
    let put = |file: &str, text: &str| {
        let path = folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };

    refused(CROSS, "holds no built kernel");
    put("include/config/auto.conf", &good);
    refused(CROSS, "not a header package");
    put("rust/libkernel.rmeta", "");
    refused(["ARCH=x86", CROSS[1]], "ARCH=powerpc");
    refused(
        [CROSS[0], "CROSS_COMPILE=absent-"],
        "absent-gcc is not installed",
    );
    for (line, changed, cause) in [
        ("CONFIG_RUST=y\n", "", "lacks CONFIG_RUST"),
        ("CONFIG_RAPIDIO=y\n", "", "lacks CONFIG_RAPIDIO"),
        ("CONFIG_HIGH_RES_TIMERS=y\n", "", "HIGH_RES_TIMERS"),
        ("CONFIG_MATH_EMULATION=y\n", "", "MATH_EMULATION"),
        ("CONFIG_E500_CPU", "CONFIG_TOOLCHAIN_DEFAULT_CPU", "lwsync"),
        ("_TEXT=rustc 1.", "_TEXT=rustc 0.", "was built by 'rustc 0."),
    ] {
        put("include/config/auto.conf", &good.replace(line, changed));
        refused(CROSS, cause);
    }
}

/// Builds an example in each language as a user's own program, and has it start.
fn programs_build_against(prefix: &Path, project: &Path) {
    const SCRIPT: &str = r#"
        mkdir "$1" && cd "$1"
        cp -r "$0"/share/srio/rust/srio/examples src && mv src/ping-pong.rs src/main.rs
        printf '%s\n' '[package]' 'name = "mine"' 'edition = "2024"' '[dependencies]' \
            "srio.path = '$0/share/srio/rust/srio'" >Cargo.toml
        CARGO_PROFILE_DEV_DEBUG=false cargo build --quiet --offline
        gcc -I "$0/include" "$0/share/srio/c/examples/ping-pong.c" -o mine"#;
    let [prefix, project] = [prefix, project].map(|path| path.to_str().unwrap());
    succeed("sh", &["-ec", SCRIPT, prefix, project]);
    for program in ["mine", "target/debug/mine"] {
        let errors = run(&format!("{project}/{program}"), &[]).stderr;
        assert!(String::from_utf8_lossy(&errors).contains("usage: ping-pong"));
    }
}

#[test]
fn an_installation_honours_its_variables_and_a_second_make_rebuilds_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    symlink(kernel(), root.join("linux")).unwrap();
    // Tildes arrive as dash and zsh pass them on.
    let common = [&assign("HOME", root), "KDIR=~/linux", CROSS[0], CROSS[1]];
    let make = |more: &[&str]| succeed("make", &[&common, more].concat());
    make(&["install", "DESTDIR=~/", "PREFIX=/opt/srio"]);
    let installed = |file: &str| fs::read(root.join("opt/srio").join(file)).unwrap();
    let text = |file| String::from_utf8(installed(file)).unwrap();
    const POWERPC: [u8; 2] = [0, 20];
    assert_eq!(installed("bin/srioctl")[18..20], POWERPC);
    assert!(text("share/man/man8/srioctl.8").contains("selftest"));
    assert!(text("include/linux/srio.h").contains("SRIO_ABI_VERSION"));
    let service = text("lib/systemd/system/srio-watch@.service");
    assert!(service.contains("ExecStart=/opt/srio/bin/srioctl "));
    assert!(service.contains("ExecStartPre=-/opt/srio/bin/srioctl "));
    assert!(text("lib/modules-load.d/srio.conf").contains("\nrio_mport_cdev\n"));
    assert!(text("share/srio/S45srio").starts_with("#!/bin/sh"));
    assert!(service.contains("Wants=srio-remember@%i.service"));
    let service = text("lib/systemd/system/srio-remember@.service");
    assert!(service.contains("ExecStart=/opt/srio/bin/srioctl --port %i remember"));
    programs_build_against(&root.join("opt/srio"), &root.join("project"));

    let built = || fs::metadata(checkout().join("srio.ko")).unwrap().modified();
    let (before, apart) = (built().unwrap(), root.join("apart"));
    let output = make(&["modules_install", &assign("INSTALL_MOD_PATH", &apart)]);
    assert!(!output.contains("[M]"), "{output}");
    assert_eq!(built().unwrap(), before);

    let release = fs::read_to_string(kernel().join("include/config/kernel.release")).unwrap();
    for root in [root, &apart] {
        let modules = root.join("lib/modules").join(release.trim());
        let aliases = fs::read_to_string(modules.join("modules.alias")).unwrap();
        assert!(aliases.contains("Cfsl,srio srio\n"), "{aliases}");
        assert!(modules.join("updates/srio.ko").exists());
    }
}

#[test]
fn the_module_and_the_kernel_hold_only_what_an_e500_can_run() {
    for flavour in ["test", "bench"] {
        let built = succeed("scripts/setup/guest", &[flavour, "srio"]);
        let kernel = built.lines().nth(1).unwrap();
        succeed("scripts/check-instructions", &["--kernel", kernel]);
        succeed(
            "scripts/check-instructions",
            &[&format!("build/module-{flavour}/srio.ko")],
        );
    }
}

#[test]
fn the_instruction_check_finds_what_it_looks_for() {
    let folder = tempfile::tempdir().unwrap();
    let [source, object] =
        ["bad.s", "bad.o"].map(|name| folder.path().join(name).display().to_string());
    for (code, named) in [
        ("lfd 1,0(3)", "floating point"),
        ("lwsync", "lwsync"),
        ("lwarx 3,0,4,1", "hint"),
        ("mtocrf 8,3", "ocrf"),
        ("bl __udivdi3", "division"),
    ] {
        fs::write(&source, format!("{code}\n")).unwrap();
        succeed("powerpc-linux-gnu-as", &["-many", &source, "-o", &object]);
        let output = run("scripts/check-instructions", &[&object]);
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(named)
        );
    }
}
