// SPDX-License-Identifier: GPL-2.0

//! Switches of RapidIO 2 and 3.

#[allow(dead_code)]
mod common;

use common::{Driver, Host};
use srio_link::{parse_number, Map, Setting, State};

const IDLE2_ENABLE: u32 = 1 << 30;
const PORT_WRITE_DISABLED: u32 = 1 << 5;

/// The host on port 6, and card 1 on port 2 with IDLE2.
fn rack(model: &str) -> Host {
    let host = Host::on(&format!(
        r#"version = 1
        boot = ["poke card 0x60 0x10001"]
        device = [
            {{ name = "host", model = "mpc8548e", options = {{ freescale_ackids = true }} }},
            {{ name = "switch", model = "{model}" }},
            {{ name = "card", model = "endpoint" }},
        ]
        link = [
            {{ ends = ["host", "switch:6"] }},
            {{ ends = ["card", "switch:2"], width = 2, gbaud = 5, idle2 = true }},
        ]"#
    ));
    for (id, port) in [(0, 6), (1, 2)] {
        host.run(&format!("poke switch 0x70 {id}"));
        host.run(&format!("poke switch 0x74 {port}"));
    }
    host.run("poke host 0x60 0");
    host
}

#[track_caller]
fn assert_only_port_6_was_written(host: &Host) {
    let written = host.written.borrow();
    assert!(written.iter().all(|at| (0x2c0..0x300).contains(at)));
    assert_eq!(host.number("stats switch", "violations"), Some(0));
}

#[test]
fn an_rxs_is_realigned_and_parked_from_every_ackid_pair() {
    let host = rack("rxs2448");
    host.run(&format!("poke switch 0x2d8 {PORT_WRITE_DISABLED}"));
    let mut driver = Driver::in_service(&host);
    assert_eq!(driver.recovery.report().partner.unwrap().map, Map::Two);
    for (inbound, outbound) in (0..1024).map(|pair| (pair / 32, pair % 32)) {
        host.run("ackids host 3 20");
        host.run(&format!("ackids switch:6 {inbound} {outbound}"));
        driver.heal();
    }
    assert!(driver.recovery.tally().partner_realignments > 900);
    let status = host.number("maint-read host 0xff 0 0x2d8", "value");
    assert_ne!(status.unwrap() & PORT_WRITE_DISABLED, 0);

    host.advance(1);
    host.run("ackids host 3 20");
    host.run("ackids switch:6 20 3");
    assert!(driver.recovery.park(&host, &host));
    host.run("reset host");
    host.advance(1000);
    assert!(host.carries_traffic());
    assert_only_port_6_was_written(&host);
}

#[test]
fn an_rxs_is_realigned_at_probe_given_its_port() {
    let host = rack("rxs2448");
    host.run("ackids switch:6 13 22");
    host.run("stop switch:6 output");
    let given = [
        (Setting::PartnerPort, 6),
        (Setting::PartnerBlock, 0x100),
        (Setting::PartnerMap, 2),
    ];
    Driver::probe(&host, &given).until(State::Up, 10_000);
    assert!(host.carries_traffic());
    assert_only_port_6_was_written(&host);
}

#[test]
fn a_stuck_port_with_wide_ackids_is_emptied_and_works_again() {
    for (model, status) in [("cps1848", 0x198), ("rxs2448", 0x1d8)] {
        let host = rack(model);
        let mut driver = Driver::in_service(&host);
        host.run("ackids switch:2 40 50");
        host.run("ackids card 50 40");
        host.run("stop card input");
        host.run("doorbell host 1 7 count=3 timeout=100000");
        host.run("stop switch:2 output");

        driver.doubts = true;
        driver.run_for(200_000);
        assert_eq!(driver.recovery.take_stuck_port().unwrap().port, 2);
        let ids = host.number("maint-read host 1 1 0x60 timeout=900000", "value");
        assert_eq!(ids, Some(0x10001), "{model}");
        let status = host.number(&format!("maint-read host 1 0 {status}"), "value");
        assert_ne!(status.unwrap() & IDLE2_ENABLE, 0);
        assert_eq!(host.number("stats switch", "violations"), Some(0));
    }
}

/// A host with IDLE2 on port 6 of a switch. It is an endpoint, since no controller's model has that.
fn wide(model: &str) -> Host {
    let host = Host::on(&format!(
        r#"version = 1
        device = [{{ name = "host", model = "endpoint" }}, {{ name = "switch", model = "{model}" }}]
        link = [{{ ends = ["host", "switch:6"], idle2 = true }}]"#
    ));
    host.advance(1000);
    host
}

#[test]
fn a_link_of_our_own_with_idle2_is_realigned_and_parked() {
    for (model, status) in [("cps1848", 0x218), ("rxs2448", 0x2d8)] {
        let host = wide(model);
        let mut driver = Driver::in_service(&host);
        for (inbound, outbound) in (0..4096).step_by(7).map(|pair| (pair / 64, pair % 64)) {
            host.run("ackids host 35 52");
            host.run(&format!("ackids switch:6 {inbound} {outbound}"));
            driver.heal();
        }
        for register in ["host 0x158".into(), format!("switch {status}")] {
            let status = parse_number(&host.run(&format!("peek {register}")));
            assert_ne!(status.unwrap() & IDLE2_ENABLE, 0, "{register}");
        }

        host.advance(1);
        host.run("ackids host 35 52");
        host.run("ackids switch:6 52 35");
        assert!(driver.recovery.park(&host, &host));
        host.run("reset host");
        host.advance(1000);
        assert!(host.carries_traffic());
        assert_eq!(host.number("stats switch", "violations"), Some(0));
    }
}

#[test]
fn a_second_blind_repair_keeps_an_idle2_that_is_in_use() {
    let host = wide("cps1848");
    host.run("ackids switch:6 45 54");
    host.run("stop switch:6 both");
    host.lost_posts.set(2);
    let given = [(Setting::PartnerPort, 6), (Setting::PartnerBlock, 0x100)];
    Driver::probe(&host, &given).until(State::Up, 20_000);
    let status = host.number("maint-read host 0xff 0 0x218", "value");
    assert_ne!(status.unwrap() & IDLE2_ENABLE, 0);
}

/// The host of this test is an endpoint, and so can have what no real one here has.
#[test]
fn a_partner_that_was_never_read_keeps_its_idle2_enable() {
    let host = Host::on(
        r#"version = 1
        boot = ["poke host 0x158 0", "link host down", "link host up"]
        device = [{ name = "host", model = "endpoint" }, { name = "switch", model = "cps1848" }]
        link = [{ ends = ["host", "switch:7"], idle2 = true }]"#,
    );
    host.advance(1000);
    host.run("ackids switch:7 13 22");
    host.run("stop switch:7 both");
    let given = [(Setting::PartnerPort, 7), (Setting::PartnerBlock, 0x100)];
    Driver::probe(&host, &given).until(State::Up, 10_000);
    let status = host.number("maint-read host 0xff 0 0x238", "value");
    assert_eq!(status, Some(0x8000_0002 | IDLE2_ENABLE));
}

#[test]
fn a_pulled_card_whose_ackids_are_zero_is_not_taken_for_an_empty_slot() {
    let host = rack("cps1848");
    let mut driver = Driver::in_service(&host);
    host.run("link card down");
    host.run("doorbell host 1 7 timeout=100000");
    driver.doubts = true;
    driver.run_for(200_000);

    host.run("link card up");
    host.advance(1000);
    assert_eq!(host.number("stats card", "doorbells_received"), Some(0));
    let written = host.written.borrow();
    assert!(written.iter().all(|at| (0x180..0x1a0).contains(at)));
}
