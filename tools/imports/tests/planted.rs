// SPDX-License-Identifier: GPL-2.0

//! The checker finds each kind of circle, and nothing else.

use std::{fs, path::Path, process::Command};

/// Runs the checker on a crate whose first file is its root. Returns the status and all output.
fn check(name: &str, files: &[(&str, &str)]) -> (i32, String) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("planted");
    let folder = folder.join(name);
    let _ = fs::remove_dir_all(&folder);
    for (file, source) in files {
        let file = folder.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, source).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_imports"));
    let output = command
        .arg(files[0].0)
        .current_dir(folder)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

/// Checks a crate in which `b.rs` imports `a.rs`, and `a.rs` has `source` too.
fn with_a(name: &str, source: &str) -> (i32, String) {
    let root = "#[macro_use] mod b; mod a; mod c; pub use b::B as Renamed; pub use c::*;";
    let b = "use crate::a::A; pub struct B; pub fn f() {} fn hidden() {} made! { Made }
             pub mod inner { pub const N: u8 = 0; } macro_rules! shout { () => {} }";
    let (a, c) = (format!("pub struct A; {source}"), "pub use crate::b::*;");
    let files = [("lib.rs", root), ("a.rs", &a), ("b.rs", b), ("c.rs", c)];
    check(name, &files)
}

#[test]
fn every_way_to_name_an_item_closes_a_circle() {
    for source in [
        "use crate::b::B;",
        "use super::{b::{B as _}};",
        "use crate::Renamed;",
        "use crate::B;",
        "use crate::Made;",
        "use crate::b::Made;",
        "use crate::b::inner::N;",
        "use crate::b::{self as other}; fn g() { other::f() }",
        "use crate::b::*; fn g() { f() }",
        "pub use crate::b::B; fn g(_: B) {}",
        "fn g() { use crate::b::f; }",
        "fn g(_: Vec<self::super::b::B>) {}",
        "mod inner { fn g() { super::super::b::f() } }",
        "fn g() { assert!(matches!(0, 0..crate::b::inner::N)) }",
        "wrap! { use crate::{b::B}; }",
        "macro_rules! m { () => { $crate::b::f() } }",
        "fn g() { shout!() }",
        "#[cfg(not(test))] mod real { use crate::b::B; }",
    ] {
        let (status, text) = with_a("found", source);
        assert_eq!(status, 1, "{source}: {text}");
        assert!(
            text.starts_with("a circle of 2 files:\n  a.rs:1 -> b.rs"),
            "{source}: {text}"
        );
    }
}

#[test]
fn what_is_no_import_closes_none() {
    for source in [
        "",
        "pub use crate::b::B;",
        "pub(crate) use crate::b::*;",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "/// See [`crate::b::B`].\nconst S: &str = \"crate::b::B\";",
        "macro_rules! shout { () => {} } fn g() { shout!() }",
        "use other::b::B; fn g(_: B) {}",
        "use crate::b::*; fn f() {} fn g(hidden: u8) { f(); hidden; }",
        "use crate::b::*; fn g() { m!(x.f(), f: 1) }",
    ] {
        assert_eq!(with_a("clean", source), (0, String::new()), "{source}");
    }
}

#[test]
fn a_parent_and_its_child_can_form_a_circle() {
    let files = [
        ("lib.rs", "mod parent;"),
        ("parent.rs", "mod child;\nstruct P(child::C);"),
        ("parent/child.rs", "use super::P; pub struct C;"),
    ];
    let expected = "a circle of 2 files:\n  parent/child.rs:1 -> parent.rs: super::P\n  \
                    parent.rs:2 -> parent/child.rs: child::C\n";
    assert_eq!(check("family", &files), (1, expected.into()));
}

#[test]
fn a_long_circle_is_shown_without_its_bystanders() {
    let root = "mod a; mod b; #[path = \"far/away.rs\"] mod c; mod leaf; use a::A;";
    let (status, text) = check(
        "long",
        &[
            ("lib.rs", root),
            ("a.rs", "pub struct A(crate::b::B, crate::leaf::L);"),
            ("b/mod.rs", "pub struct B(crate::c::C);"),
            ("far/away.rs", "pub struct C(crate::a::A);"),
            ("leaf.rs", "pub struct L;"),
        ],
    );
    assert_eq!((status, text.lines().count()), (1, 4), "{text}");
    assert!(!text.contains("leaf") && !text.contains("lib.rs"), "{text}");
}

#[test]
fn every_configuration_counts() {
    let root = "mod a; #[cfg_attr(not(X), path = \"stub.rs\")] mod b;";
    let (status, text) = check(
        "configured",
        &[
            ("lib.rs", root),
            ("a.rs", "pub struct A(crate::b::B);"),
            ("b.rs", "pub struct B;"),
            ("stub.rs", "pub struct B(crate::a::A);"),
        ],
    );
    assert!(status == 1 && text.contains("stub.rs:1 -> a.rs"), "{text}");
}

#[test]
fn a_crate_that_cannot_be_read_does_not_pass() {
    for (source, complaint) in [
        ("mod absent;", "reading absent.rs"),
        ("\nfn 1() {}", "lib.rs:2"),
        ("#[path = \"lib.rs\"] mod again;", "contains itself"),
    ] {
        let (status, text) = check("bad", &[("lib.rs", source)]);
        assert!(status == 2 && text.contains(complaint), "{source}: {text}");
    }
}
