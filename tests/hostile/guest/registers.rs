// SPDX-License-Identifier: GPL-2.0

//! Registers that read as what they do not hold.

use std::thread::sleep;
use std::time::Duration;

use testkit::mport::ENDPOINT;
use testkit::system::{logged, number, statistic, wait_for_link};
use testkit::{Mport, check_traffic, errno, scan, sh, simctl, stat};

use crate::load::Load;

/// Ends the fault as an operator would, with the driver unloaded.
fn power_cycle() {
    for device in ["host", "switch", "node1", "node2", "node3"] {
        simctl(&format!("reset {device}"));
    }
    simctl("hardware sound");
    sleep(Duration::from_millis(1));
    sh("modprobe srio");
    scan();
    check_traffic(1, 0);
}

pub fn dead() {
    let arrivals = || ["doorbells_received", "messages_received"].map(statistic);
    let load = Load::start();
    load.client.flood(1, &[0; 4096], 32).unwrap();
    simctl("hardware dead");
    load.run(10);
    wait_for_link("down");
    let before = arrivals();
    load.run(10);
    assert_eq!(arrivals(), before, "all ones passed for traffic");
    assert!(logged(&["does not answer", "all ones"]));
    assert_eq!(errno(Mport::open().read(1, ENDPOINT, 0)), libc::ENOLINK);

    simctl("hardware sound");
    wait_for_link("up");
    load.finish();
    check_traffic(1, 0);

    // It unloads, too, and does not load again.
    let load = Load::start();
    simctl("hardware dead");
    load.run(2);
    drop(load);
    sh("rmmod srio; modprobe srio; test -z \"$(ls /sys/class/rapidio_port)\"; rmmod srio");
    power_cycle();
}

/// Keeps `fault` up from the middle of traffic, through removal, to the next probe.
fn survives(fault: &str, rounds: u32) {
    let (mut load, lies) = (Load::start(), stat("host", "false_reads"));
    load.is_misled = true;
    simctl(fault);
    load.run(rounds);
    drop(load);
    sh("rmmod srio; modprobe srio; rmmod srio");
    assert!(stat("host", "false_reads") > lies + 10);
    power_cycle();
}

/// Any register may lie. `SEEDS` in the environment is a list to try in place of the usual ones.
pub fn wild() {
    let seeds = std::env::var("SEEDS").unwrap_or(testkit::amount("3", "1 2 3").into());
    for seed in seeds.split_whitespace().map(number) {
        let percent = [30, 1, 5][seed as usize % 3];
        println!("seed {seed}");
        survives(&format!("hardware wild {percent} {seed}"), 40);
    }
}

/// Lies make it seem that a stuck line has work, which must not keep the CPU in its handler.
pub fn haywire() {
    survives("hardware haywire 30 1", 4);
}

/// The MPC8548E's pointers into its rings and chains.
pub fn wild_pointers() {
    let pointers = [
        (0x1_300c, "outbound message unit: impossible"),
        (0x1_3074, "inbound message unit: impossible"),
        (0x1_3174, "inbound message unit: impossible"),
        (0x1_3474, "inbound doorbell unit: impossible"),
        (0x8c, "DMA channel: is outside its chain"),
    ];
    for (offset, complaint) in pointers {
        // The log's throttle must have room for this unit.
        sleep(Duration::from_secs(5));
        let (load, faults) = (Load::start(), statistic("hardware_faults"));
        simctl(&format!("hardware wild 50 1 {offset}"));
        load.run(20);
        simctl("hardware sound");
        load.finish();
        assert!(
            statistic("hardware_faults") > faults && logged(&[complaint]),
            "{complaint}"
        );
        check_traffic(1, 0);
    }
    assert_ne!(statistic("unit_restarts"), 0);
}
