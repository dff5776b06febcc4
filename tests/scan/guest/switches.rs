// SPDX-License-Identifier: GPL-2.0

//! `SRIO_IOC_ADD_SWITCH` and `SRIO_IOC_REMOVE_SWITCH`.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use libc::{EBADF, EBUSY, EEXIST, EINVAL, ENODEV, ENXIO};
use srio_uapi::{IOC_ADD_SWITCH, Switch};
use testkit::device::open_srio;
use testkit::sim::{count, peek};
use testkit::switch::{add, argument, call, remove};
use testkit::system::{DEVICES, PORTS, attribute, list, logged, try_scan, wait_for_link};
use testkit::{Client, Mport, PATIENCE, amount, check_traffic, errno, scan, sh, simctl, wait_for};

use crate::sysfs::common_attributes_match;

fn device(name: &str) -> PathBuf {
    Path::new(DEVICES).join(name)
}

fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn has_network() -> bool {
    Path::new(PORTS).join("rapidio0/rnet_0").exists()
}

fn scanned_switches() -> Vec<PathBuf> {
    let mut devices = list(DEVICES);
    devices.retain(|device| name_of(device).contains(":s:"));
    devices
}

fn reload() {
    sh("rmmod srio; modprobe srio");
    wait_for_link("up");
}

/// Runs `change` while another thread reads every file of every device.
fn under_a_reader(change: impl FnOnce()) {
    let (done, routes_read) = (AtomicBool::new(false), AtomicU32::new(0));
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let read_all = |device: &Path| {
        for path in entries(device).map(|entry| entry.path()) {
            let mut text = [0; 4096];
            // Each word of `config` is a request.
            let length = if path.ends_with("config") { 4 } else { 4096 };
            let read = File::open(&path).and_then(|mut file| file.read(&mut text[..length]));
            if let (Ok(length), true) = (read, path.ends_with("routes")) {
                // A freed table is poisoned, and so shows a route for every id.
                assert!(length < 256, "{path:?} shows freed memory");
                routes_read.fetch_add(1, Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                entries(Path::new(DEVICES)).for_each(|device| read_all(&device.path()));
            }
        });
        let result = catch_unwind(AssertUnwindSafe(change));
        done.store(true, Relaxed);
        result.unwrap();
    });
    println!("routes was read {} times", routes_read.load(Relaxed));
}

/// Runs `removal` while another thread does nothing but read the `routes` of `switch`.
fn while_routes_is_read(switch: &Path, removal: impl FnOnce()) {
    let file = File::open(switch.join("routes")).unwrap();
    let expected = fs::read(switch.join("routes")).unwrap();
    let started = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let (mut text, began) = ([0; 4096], Instant::now());
            while let Ok(length) = file.read_at(&mut text, 0) {
                started.store(true, Relaxed);
                assert!(text[..length] == expected, "routes shows freed memory");
                assert!(began.elapsed() < PATIENCE, "the switch stays");
            }
        });
        wait_for("the reader", || started.load(Relaxed));
        removal();
    });
}

/// On the backplane, before any scan.
pub fn an_added_switch_is_whole() {
    const LONGEST: &str = "twenty bytes, no NUL";
    let file = open_srio(0);
    add(&file, 0xff, 0, LONGEST).unwrap();
    let switch = device(LONGEST);
    common_attributes_match(&switch, "switch");
    for (file, expected) in [
        ("lprev", "root"),
        ("lnext", &["null"; 18].join("\n")),
        ("destid", "0x00ff"),
        ("hopcount", "0x00"),
        ("routes", ""),
        ("errlog", ""),
    ] {
        assert_eq!(attribute(switch.join(file)), expected, "{file}");
    }
    assert_eq!(errno(try_scan(0)), EBUSY);

    // Whatever tag the switch holds, its reports reach clients and the core leaves it alone.
    let client = Client::open();
    client.listen_for_port_writes().unwrap();
    let writes = || count(&simctl("port switch:0"), "register_writes");
    let before = writes();
    for tag in [0, 1, 0x1ffff, u32::MAX] {
        simctl(&format!("port-writes 1 1000 tag={tag}"));
        assert_eq!(client.next_port_write(PATIENCE).unwrap()[0], tag);
    }
    remove(&file, LONGEST).unwrap();
    assert_eq!(writes(), before);
    assert!(list(DEVICES).is_empty() && !has_network());
}

/// On the backplane, before any scan.
pub fn bad_requests_are_refused() {
    let (file, port) = (open_srio(0), Mport::open());
    simctl("poke switch 0x70 0xff");
    simctl("poke switch 0x74 1");
    for name in ["", ".", "..", "a/b", "a\nb", "a\0b", "uevent", "bind"] {
        assert_eq!(errno(add(&file, 0xff, 0, name)), EINVAL, "{name:?}");
    }
    let reserved = Switch {
        reserved: 1,
        ..argument(0xff, 0, "top")
    };
    assert_eq!(errno(call(&file, IOC_ADD_SWITCH, reserved)), EINVAL);
    assert_eq!(errno(add(&file, 0x100, 0, "top")), EINVAL);
    assert_eq!(errno(add(&file, 0xff, 1, "endpoint")), ENXIO);
    assert_ne!(errno(add(&file, 0x55, 1, "nobody")), 0);
    assert!(!has_network());

    add(&file, 0xff, 0, "top").unwrap();
    port.add_device(0xff, 1, 0x77, "card").unwrap();
    for name in ["top", "card"] {
        assert_eq!(errno(add(&file, 0xff, 0, name)), EEXIST);
    }
    for name in ["", "to", "card"] {
        assert_eq!(errno(remove(&file, name)), ENODEV);
    }
    let read_only = File::open("/dev/srio0").unwrap();
    assert_eq!(errno(add(&read_only, 0xff, 0, "other")), EBADF);
    assert_eq!(errno(remove(&read_only, "top")), EBADF);
    remove(&file, "top").unwrap();
    port.delete_device("card").unwrap();
}

/// Either interface may make the network, and either may free it. Needs a route for 0xff to a card.
pub fn added_switches_and_endpoints_mix() {
    let (file, port) = (open_srio(0), Mport::open());
    let add_one = |is_switch| match is_switch {
        true => add(&file, 0xff, 0, "top").unwrap(),
        false => port.add_device(0xff, 1, 0x77, "card").unwrap(),
    };
    let remove_one = |is_switch| match is_switch {
        true => remove(&file, "top").unwrap(),
        false => port.delete_device("card").unwrap(),
    };
    for (first_in, first_out) in [(true, true), (true, false), (false, true), (false, false)] {
        add_one(first_in);
        add_one(!first_in);
        remove_one(first_out);
        assert!(has_network());
        remove_one(!first_out);
        assert!(!has_network());
    }
    add_one(true);
    port.delete_device("top").unwrap();
    assert!(!has_network());

    add_one(true);
    add_one(false);
    drop((file, port));
    reload();
    assert!(list(DEVICES).is_empty());
    scan();
    check_traffic(1, 0);
}

pub fn readers_outlast_added_switches() {
    let file = open_srio(0);
    under_a_reader(|| {
        for round in 0..amount(20, 200) {
            for name in ["one", "two"] {
                add(&file, 0xff, 0, name).unwrap();
            }
            thread::sleep(Duration::from_millis(round % 10));
            remove(&file, "one").unwrap();
            while_routes_is_read(&device("two"), || remove(&file, "two").unwrap());
        }
    });
    add(&file, 0xff, 0, "last").unwrap();
    drop(file);
    while_routes_is_read(&device("last"), reload);
}

pub fn readers_outlast_scanned_switches() {
    let file = open_srio(0);
    // Whichever switch the scan is working on must not go from under it.
    thread::scope(|scope| {
        let scanning = scope.spawn(scan);
        while errno(remove(&file, "absent")) != EBUSY {
            assert!(!scanning.is_finished(), "a scan barred no removal");
        }
    });
    under_a_reader(|| {
        // In this order some go before the switch in front of them, and some after.
        let switches = scanned_switches();
        for switch in [1, 4, 0, 3, 2].map(|index| &switches[index]) {
            while_routes_is_read(switch, || remove(&file, name_of(switch)).unwrap());
            let links = sh(&format!(
                "cat {DEVICES}/*/lprev {DEVICES}/*/lnext 2>&1 || true"
            ));
            assert!(!links.contains(name_of(switch)), "a link is left");
        }
    });

    // For a sender that does not answer, the core looks into the route table of the one before it.
    let tag = peek("far", 0x6c);
    let client = Client::open();
    client.listen_for_port_writes().unwrap();
    simctl("mute far on");
    simctl(&format!("port-writes 1 1000 tag={tag}"));
    client.next_port_write(PATIENCE).unwrap();
    wait_for("the core", || logged(&["Route trace"]));
}
