// SPDX-License-Identifier: GPL-2.0

//! The first day on a board: a strict core, mainline's device tree, and the manual.

use std::process::Command;

use srio_tests::{Kernel, checkout, guest};

#[test]
fn the_emulated_core_traps_what_an_e500v2_traps() {
    let test = guest("boot core::foreign_instructions_trap");
    test.kernel(Kernel::Bench).icount().pass();
}

#[test]
fn stock_programs_get_a_speed_with_no_rate_in_the_tree_and_a_link_that_trains_late() {
    let script = r#"
        link=/sys/class/rapidio_port/rapidio0/link
        same "$(cat $link/state)" down
        simctl link host up
        eventually grep -q up $link/state
        boot print_speed_and_width
        cat $link/rate"#;
    for (options, expected) in [
        ("mainline_tree = true", "1 2\nunknown\n"),
        ("", "3 2\n3125\n"),
    ] {
        let test = guest(script).options("mpc8548e", options);
        let test = test.at_power_on(&["link host down"]).kernel(Kernel::Bench);
        assert_eq!(test.pass(), expected);
    }
}

#[test]
#[ignore = "make test-all"]
fn the_manual_leads_from_a_kernel_s_source_to_traffic() {
    let load = Command::new("scripts/manual-commands")
        .args(["Documentation/board.md", "Load"])
        .current_dir(checkout())
        .output();
    let load = String::from_utf8(load.unwrap().stdout).unwrap();
    let traffic = r#"
        same "$(srioctl read 2 0x60)" 0x00020000
        srioctl doorbell 3 7 --echo
        rio message 1 0 4096
        eventually grep -rq port=0 /var/lib/srio"#;
    let test = guest(&(load + traffic)).options("mpc8548e", "mainline_tree = true");
    let output = test.kernel(Kernel::Board).host_id(None).timeout(120).pass();
    assert!(output.contains("4096 bytes came back unchanged"));
}
