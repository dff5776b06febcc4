// SPDX-License-Identifier: GPL-2.0

//! Unbind and rmmod with users and traffic.

use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;

use testkit::device::result;
use testkit::mport::ENDPOINT;
use testkit::sim::count;
use testkit::system::{logged, port_ids};
use testkit::{
    Client, Mport, PATIENCE, amount, check_traffic, errno, pattern, scan, sh, simctl, stat,
    wait_for,
};

use testkit::binding::control;

/// How to remove the driver, and how to bring it back.
type Way = [fn(); 2];
const UNBIND: Way = [|| control("unbind").unwrap(), || control("bind").unwrap()];
const RMMOD: Way = [|| drop(sh("rmmod srio")), || drop(sh("modprobe srio"))];

/// Runs `check` with each of `ways`, and proves the port again after each.
fn for_each(ways: &[Way], check: impl Fn(fn())) {
    for &[remove, restore] in ways {
        scan();
        check(remove);
        assert_eq!(port_ids(), []);
        restore();
        scan();
        check_traffic(1, 0);
    }
}

/// Repeats `call` until the port is gone, which must show as ENODEV.
fn until_gone(rounds: &AtomicU32, call: impl Fn() -> io::Result<()>) {
    loop {
        match errno(call()) {
            0 => rounds.fetch_add(1, Relaxed),
            error => return assert_eq!(error, libc::ENODEV),
        };
    }
}

pub fn with_a_busy_file() {
    for_each(&[UNBIND, RMMOD], |remove| {
        let port = Mport::open();
        let rounds = [0, 0].map(AtomicU32::new);
        let removal = thread::scope(|scope| {
            scope.spawn(|| until_gone(&rounds[0], || port.doorbell(1, 1)));
            scope.spawn(|| {
                until_gone(&rounds[1], || {
                    port.read_block(2, ENDPOINT, 0, &mut [0; 1024])
                })
            });
            wait_for("traffic", || {
                rounds.iter().all(|rounds| rounds.load(Relaxed) > 1)
            });
            thread::spawn(remove)
        });
        wait_for("removal to say what it waits for", || {
            logged(&["waiting", "rio_mport"])
        });
        assert!(
            !removal.is_finished(),
            "the open file still points into the module"
        );
        drop(port);
        removal.join().unwrap();
        sh("dmesg -c");
    });
}

/// A mapping holds its file, and its release uses the controller's device.
pub fn with_a_mapping() {
    const LENGTH: usize = 16 << 10;
    for_each(&[UNBIND, RMMOD], |remove| {
        let port = Mport::open();
        let handle = port.allocate(LENGTH);
        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, port.file.as_raw_fd());
        // SAFETY: The kernel picks the address, so the mapping replaces nothing.
        let mapping = unsafe {
            libc::mmap64(
                std::ptr::null_mut(),
                LENGTH,
                access,
                libc::MAP_SHARED,
                fd,
                handle as i64,
            )
        };
        assert_ne!(mapping, libc::MAP_FAILED);
        drop(port);

        let removal = thread::spawn(remove);
        wait_for("the port to go", || port_ids().is_empty());
        // SAFETY: The mapping has this length. Page poisoning shows it if the pages were freed.
        unsafe { mapping.write_bytes(0x5a, LENGTH) };
        assert!(
            !removal.is_finished(),
            "the mapping still points into the module"
        );
        // SAFETY: Nothing uses the mapping after this.
        result(unsafe { libc::munmap(mapping, LENGTH) }).unwrap();
        removal.join().unwrap();
    });
}

const FLOODS: [&str; 4] = [
    "message node1 host 0 4096 count=50 gap=1000000 retries=0",
    "message node2 host 1 64 count=50 gap=1000000 retries=0",
    "doorbell node3 host 1 count=50 gap=1000000 retries=0",
    "port-writes 25 2000000",
];

pub fn under_flood() {
    for_each(amount(&[RMMOD], &[UNBIND, RMMOD]), |remove| {
        let clients = [0, 1].map(Client::on_mailbox);
        clients[0].listen_for_doorbells(1, 1).unwrap();
        clients[0].listen_for_port_writes().unwrap();
        let rounds = [0; 4].map(AtomicU32::new);
        let done = AtomicBool::new(false);

        thread::scope(|scope| {
            for flood in &FLOODS {
                scope.spawn(|| {
                    while !done.load(Relaxed) {
                        simctl(flood);
                    }
                });
            }
            for (client, [sent, received]) in clients.iter().zip(rounds.as_chunks().0) {
                scope.spawn(|| until_gone(sent, || client.flood(3, &pattern(0, 1024), 10)));
                scope.spawn(|| until_gone(received, || client.receive(PATIENCE).map(drop)));
            }
            wait_for("traffic", || {
                rounds
                    .iter()
                    .all(|rounds| rounds.load(Relaxed) > amount(5, 20))
            });
            remove();

            let activity =
                || ["interrupts", "ram_reads", "ram_writes"].map(|key| stat("host", key));
            let before = activity();
            for flood in &FLOODS[..3] {
                assert_eq!(
                    count(&simctl(flood), "done"),
                    0,
                    "a unit is still on: {flood}"
                );
            }
            simctl(FLOODS[3]);
            assert_eq!(activity(), before, "interrupts, DMA reads and DMA writes");
            done.store(true, Relaxed);
        });
    });
}
