// SPDX-License-Identifier: GPL-2.0

//! What a board does differently from a forgiving emulator, and the ways in which a kernel ends.

mod core;
mod kexec;

use std::fs::File;
use std::io::Write;

use testkit::mapping::Window;
use testkit::{Client, Mport, simctl, stat, wait_for};

const WINDOW: u64 = 0x10_0000;

/// Prints what stock programs look at before they use a port.
fn print_speed_and_width() {
    let port = Mport::open().properties().unwrap();
    println!("{} {}", port.link_speed, port.link_width);
}

/// Opens every way into memory, and has the cards use them without end. Runs until it is killed.
fn stay_under_fire() {
    let client = Client::on_mailbox(0);
    client.listen_for_doorbells(0, 0xff).unwrap();
    let _window = Window::inbound(&Mport::open(), WINDOW, 4096).unwrap();

    let kinds = [
        "doorbell node1 host 7",
        "message node2 host 0 512 retries=1",
        &format!("write node3 host {WINDOW} 256 kind=nwrite"),
        "port-write node1 host 1 2 3 4",
    ];
    for traffic in kinds {
        let before = stat("host", "memory_writes");
        simctl(traffic);
        wait_for(traffic, || stat("host", "memory_writes") > before);
    }
    for traffic in kinds {
        simctl(&format!("after 0 {traffic} count=10000000 gap=300000"));
    }
    writeln!(File::create("/tmp/under-fire").unwrap()).unwrap();
    loop {
        let _ = client.receive(testkit::PATIENCE);
    }
}

testkit::checks![
    print_speed_and_width,
    stay_under_fire,
    core::foreign_instructions_trap,
    kexec::start_data_kernel,
];
