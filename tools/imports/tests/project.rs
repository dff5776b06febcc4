// SPDX-License-Identifier: GPL-2.0

//! This project's imports run one way, within each crate and between the kernel's crates.

use imports::Crate;
use std::{
    fs,
    path::{Path, PathBuf},
};

/// The folders of `rust/`, from the bottom up. A crate may name only those of a lower layer, so
/// the chips know neither each other nor the controller.
const LAYERS: &[&[&str]] = &[
    &["uapi", "bindings"],
    &["link", "support"],
    &["rapidio", "common"],
    &["hal"],
    &["chips", "controller"],
    &["module"],
];

fn top() -> &'static Path {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    folders.nth(2).unwrap()
}

fn stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

/// The Rust files in `folder` and below it, other than cargo's tests.
fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "rs") {
            files.push(path);
        } else if path.is_dir() && !(stem(&path) == "tests" && folder.join("Cargo.toml").exists()) {
            files.extend(sources(&path));
        }
    }
    files
}

/// The crates that the files under `folder` make up, by their roots. No file may be left over.
fn crates(folder: &Path) -> Vec<(PathBuf, Crate)> {
    let rank = |file: &Path| {
        let folder = stem(file.parent().unwrap());
        match stem(file) {
            "lib" | "main" => Some(0),
            name if name.starts_with("srio_") || folder == "bin" => Some(0),
            name => (name == folder).then_some(1),
        }
    };
    let mut files = sources(folder);
    files.sort_by_key(|file| (rank(file).unwrap_or(2), file.clone()));
    let mut crates = Vec::<(PathBuf, Crate)>::new();
    for file in files {
        if !crates.iter().any(|(_, it)| it.files.contains(&file)) {
            assert!(rank(&file).is_some(), "{} is in no crate", file.display());
            let found = Crate::load(&file).unwrap();
            crates.push((file, found));
        }
    }
    assert!(!crates.is_empty(), "{} has no crate", folder.display());
    crates
}

fn assert_no_circle(crates: impl IntoIterator<Item = Crate>) {
    let circles = crates.into_iter().flat_map(|found| found.circles());
    let report: String = circles.map(|circle| format!("\n{circle}")).collect();
    let report = report.replace(&format!("{}/", top().display()), "");
    assert!(report.is_empty(), "{report}");
}

/// Each time that a crate under `rust` names one that is not below it.
fn breaches(rust: &Path) -> Vec<String> {
    let layer = |root: &Path| {
        let folder = root.strip_prefix(rust).unwrap().iter().next().unwrap();
        let layer = LAYERS
            .iter()
            .position(|it| it.iter().any(|it| *it == folder));
        layer.unwrap_or_else(|| panic!("{} is in no layer", root.display()))
    };
    // As Kbuild names them.
    let name = |root: &Path| match stem(root) {
        "lib" => format!("srio_{}", stem(root.parent().unwrap())),
        name => name.into(),
    };
    let crates = crates(rust);
    let mut breaches = Vec::new();
    for (root, found) in &crates {
        let others = crates.iter().map(|(other, _)| other);
        for other in others.filter(|other| *other != root && layer(other) >= layer(root)) {
            if let Some(file) = found.foreign_names.get(&name(other)) {
                let file = file.strip_prefix(rust).unwrap().display();
                breaches.push(format!("{file} names {}", name(other)));
            }
        }
    }
    breaches
}

#[test]
fn no_crate_of_the_driver_the_simulator_or_a_tool_has_a_circle() {
    let all = ["client/rust/src", "rust", "sim", "tools"].map(|it| crates(&top().join(it)));
    assert_no_circle(all.into_iter().flatten().map(|(_, found)| found));
}

#[test]
fn no_test_program_has_a_circle() {
    let mut roots = sources(&top().join("tests"));
    roots.retain(|file| matches!(stem(file), "lib" | "main"));
    assert!(!roots.is_empty());
    assert_no_circle(roots.iter().map(|root| Crate::load(root).unwrap()));
}

#[test]
fn kernel_crates_name_only_lower_layers() {
    assert_eq!(breaches(&top().join("rust")), [""; 0]);
}

#[test]
fn planted_breaches_of_the_layers_are_found() {
    let rust = Path::new(env!("CARGO_TARGET_TMPDIR")).join("layers");
    let _ = fs::remove_dir_all(&rust);
    for (file, source) in [
        ("chips/a/srio_a.rs", "use srio_hal::H; pub use srio_b::B;"),
        ("chips/b/srio_b.rs", "m!(srio_controller::C);"),
        ("controller/lib.rs", "use srio_a as chip;"),
        ("hal/srio_hal.rs", "mod deep;"),
        ("hal/deep.rs", "fn f() { ::srio_module::g() }"),
        (
            "module/srio_module.rs",
            "use {srio_a::A, srio_controller::C};",
        ),
    ] {
        let file = rust.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, source).unwrap();
    }
    let expected = [
        "chips/a/srio_a.rs names srio_b",
        "chips/b/srio_b.rs names srio_controller",
        "controller/lib.rs names srio_a",
        "hal/deep.rs names srio_module",
    ];
    assert_eq!(breaches(&rust), expected);
}
