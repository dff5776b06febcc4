// SPDX-License-Identifier: GPL-2.0

//! Recovery against the simulator's link model.

mod common;

use common::{Driver, Host, SWITCH_TIME_TO_LIVE};
use srio_link::{Cause, Failure, Maintenance, Request, Setting, Settings, State, Width};

/// The two ports of the switch that are tried, each with one style of ackID register.
const HOSTS: [(u8, bool); 4] = [(0, true), (7, true), (0, false), (7, false)];

fn pairs() -> impl Iterator<Item = (u32, u32)> {
    (0..32).flat_map(|inbound| (0..32).map(move |outbound| (inbound, outbound)))
}

#[track_caller]
fn assert_partner_unharmed(host: &Host, switch_port: u8) {
    let first = 0x140 + 0x20 * u32::from(switch_port);
    let stray = host
        .written
        .borrow()
        .iter()
        .copied()
        .find(|at| !(first..first + 0x20).contains(at));
    assert_eq!(
        stray, None,
        "a register outside the partner's port was written"
    );
    assert_eq!(
        host.number("stats switch", "reset_requests_received"),
        Some(0)
    );
}

#[test]
fn every_ackid_pair_heals_in_service() {
    for (port, freescale) in HOSTS {
        let host = Host::new(port, freescale);
        let mut driver = Driver::in_service(&host);
        for (inbound, outbound) in pairs() {
            host.run("ackids host 3 20");
            host.run(&format!("ackids switch:{port} {inbound} {outbound}"));
            driver.heal();
        }
        // Hardware gets over the few pairs that are right, or one packet ahead.
        assert!(driver.recovery.tally().recoveries >= 1020);
        assert_partner_unharmed(&host, port);
    }
}

#[test]
fn every_ackid_pair_heals_at_probe_given_the_partner() {
    for (port, freescale) in HOSTS {
        let host = Host::new(port, freescale);
        for (inbound, outbound) in pairs() {
            host.run("ackids host 0 0");
            host.run(&format!("ackids switch:{port} {inbound} {outbound}"));
            let partner = [
                (Setting::PartnerPort, port.into()),
                (Setting::PartnerBlock, 0x100),
            ];
            Driver::probe(&host, &partner).until(State::Up, 10_000);
            assert!(host.carries_traffic(), "from {inbound}, {outbound}");
        }
        assert_partner_unharmed(&host, port);
    }
}

#[test]
fn a_warm_boot_heals_without_writing_to_the_partner() {
    for (port, freescale) in HOSTS {
        for offset in 0..32 {
            let host = Host::new(port, freescale);
            host.run(&format!("ackid host {offset}"));
            let partner = Driver::in_service(&host).recovery.report().partner.unwrap();
            assert_eq!((partner.port, partner.block), (port, 0x100));
            assert!(host.carries_traffic() && host.written.borrow().is_empty());
        }
    }
}

#[test]
fn an_unknown_partner_is_never_guessed_and_attempts_back_off() {
    let host = Host::new(7, true);
    host.run("set host checking_off hardwired");
    host.run("ackids switch:7 5 19");
    let mut driver = Driver::probe(&host, &[]);
    let failure = driver.until(State::Failed, 20_000).failure;
    assert_eq!(failure, Failure::PartnerUnknown);
    assert!(failure.advice().contains(Setting::PartnerPort.name()));

    driver.run_for(5_000_000);
    assert!(host.written.borrow().is_empty());
    assert!((10..30).contains(&driver.recovery.tally().failed_attempts));

    driver.set(Setting::PartnerPort, 7);
    driver.set(Setting::PartnerBlock, 0x100);
    driver.until(State::Up, 10_000);
    assert_partner_unharmed(&host, 7);
}

#[test]
fn stopped_ends_restart() {
    let sides = ["input", "output", "both"];
    for (port, freescale) in HOSTS {
        let host = Host::new(port, freescale);
        let mut driver = Driver::in_service(&host);
        for (ours, theirs) in sides
            .iter()
            .flat_map(|ours| sides.map(|theirs| (ours, theirs)))
        {
            host.run(&format!("stop host {ours}"));
            host.run(&format!("stop switch:{port} {theirs}"));
            driver.heal();
        }
        assert_partner_unharmed(&host, port);
    }
}

#[test]
fn an_idle_link_heals_with_no_traffic_to_show_the_fault() {
    let host = Host::new(7, true);
    let mut driver = Driver::in_service(&host);
    let reads = host.reads.get();
    driver.run_for(1_000_000);
    assert_eq!(
        host.reads.get(),
        reads,
        "a healthy idle link needs no packets"
    );

    host.run("ackid host 21");
    assert_eq!(
        driver.until(State::Recovering, 21_000).cause,
        Cause::AckIdMismatch
    );
    driver.until(State::Up, 10_000);
    assert!(host.carries_traffic());
}

#[test]
fn a_long_outage_does_not_slow_the_return() {
    let host = Host::new(0, true);
    let mut driver = Driver::in_service(&host);
    host.run("link host down");
    driver.run_for(5_000_000);
    assert_eq!(driver.recovery.report().state, State::Down);
    assert!(driver.steps < 2600);

    host.run("reset switch");
    host.run("link host up");
    assert_eq!(driver.until(State::Up, 3_000).cause, Cause::LinkDown);
    assert_eq!(driver.recovery.tally().failed_attempts, 0);
}

#[test]
fn a_link_that_returns_is_drained_unless_it_is_in_step() {
    for (port, freescale) in HOSTS {
        let host = Host::new(port, freescale);
        let mut driver = Driver::in_service(&host);
        for (inbound, outbound) in pairs() {
            host.run("link host down");
            driver.until(State::Down, 11_000);
            host.run("ackids host 3 20");
            host.run(&format!("ackids switch:{port} {inbound} {outbound}"));
            host.run("link host up");
            let report = driver.until(State::Up, 10_000);
            assert!(host.carries_traffic(), "from {inbound}, {outbound}");
            let link_timeout = Settings::default().get(Setting::LinkTimeout);
            // No control symbol shows the partner's outbound ackID.
            if inbound != 20 || outbound == 3 {
                let was_drained = report.duration_us >= link_timeout;
                assert_eq!(was_drained, inbound != 20, "from {inbound}, {outbound}");
            }
        }
        assert_partner_unharmed(&host, port);
    }
}

#[test]
fn a_reset_controller_is_noticed() {
    let host = Host::new(7, true);
    let mut driver = Driver::in_service(&host);
    host.run("reset host");
    let (reset, life) = (host.now(), Settings::default().answer_life().into());
    assert_eq!(
        driver.until(State::Up, life + 10_000).cause,
        Cause::LocalReset
    );
    assert!(
        host.now() - reset >= life,
        "an answer from before the reset may still come"
    );
    assert_eq!(driver.recovery.tally().local_resets, 1);
    assert!(host.carries_traffic());
}

#[test]
fn a_narrow_link_is_retrained_a_limited_number_of_times() {
    let host = Host::new(0, true);
    let mut driver = Driver::in_service(&host);
    host.run("narrow host 2");
    driver.run_for(50_000);
    assert_eq!(driver.recovery.report().width, Some(Width::Quad));
    assert_eq!(driver.recovery.tally().retrains, 2);

    host.run("lane host lost");
    driver.run_for(1_000_000);
    let report = driver.recovery.report();
    assert!(report.state == State::Up && report.narrow);
    assert_eq!(driver.recovery.tally().retrains, 2 + 3);

    host.run("lane host ok");
    driver.request(Request::Retrain);
    assert_eq!(driver.until(State::Up, 10_000).width, Some(Width::Quad));
}

#[test]
fn a_link_that_retrains_between_two_looks_is_not_blamed_on_an_old_cause() {
    let host = Host::new(0, true);
    let mut driver = Driver::in_service(&host);
    host.run("lane host lost");
    driver.run_for(1_000_000);
    driver.request(Request::Recover);
    assert!(driver.until(State::Up, 10_000).narrow);

    for command in ["lane host ok", "link host down", "link host up"] {
        host.run(command);
    }
    host.advance(1000);
    driver.step();
    let report = driver.recovery.report();
    assert_eq!(report.width, Some(Width::Quad));
    assert_eq!(report.cause, Cause::LinkDown);
}

#[test]
fn with_recovery_off_only_a_request_repairs() {
    let host = Host::new(0, true);
    host.run("ackid host 9");
    let mut driver = Driver::probe(&host, &[(Setting::AutoRecovery, 0)]);
    driver.run_for(1_000_000);
    assert_eq!(driver.recovery.report().failure, Failure::RecoveryOff);
    assert!(!host.carries_traffic());

    driver.request(Request::Recover);
    driver.until(State::Up, 10_000);
    assert!(host.carries_traffic());
}

#[test]
fn the_partner_is_reset_on_request() {
    let host = Host::new(7, true);
    let mut driver = Driver::in_service(&host);
    driver.request(Request::ResetPartner);
    assert_eq!(driver.until(State::Up, 10_000).cause, Cause::PartnerReset);
    assert_eq!(
        host.number("stats switch", "reset_requests_received"),
        Some(4)
    );
    assert!(host.carries_traffic());
}

#[test]
fn a_second_fault_at_any_step_of_a_recovery_heals_too() {
    let faults = [
        "ackid host 11",
        "reset switch",
        "reset host",
        "stop host both",
        "narrow host 1",
        "lose-acks host 3",
    ];
    let requests = [Request::Recover, Request::Retrain, Request::ResetPartner];
    for (fault, request) in faults
        .iter()
        .flat_map(|fault| requests.map(|request| (fault, request)))
    {
        for steps in 0..20 {
            let host = Host::new(7, true);
            let mut driver = Driver::in_service(&host);
            host.run("ackids switch:7 30 2");
            driver.request(request);
            for _ in 0..steps {
                host.advance(driver.step());
            }
            host.run(fault);
            driver.run_for(150_000);
            driver.heal();
        }
    }
}

#[test]
fn a_switch_gets_a_time_to_live_only_if_asked_and_it_has_none() {
    let host = Host::new(0, true);
    let time_to_live = || host.read(SWITCH_TIME_TO_LIVE).unwrap() >> 16;
    Driver::in_service(&host);
    assert_eq!(time_to_live(), 0);
    let mut driver = Driver::probe(&host, &[(Setting::SwitchTimeToLive, 1000)]);
    driver.until(State::Up, 10_000);
    assert_eq!(time_to_live(), 0xffff / 100);

    driver.set(Setting::SwitchTimeToLive, 100_000);
    driver.run_for(1000);
    assert_eq!(time_to_live(), 0xffff);
    Driver::probe(&host, &[(Setting::SwitchTimeToLive, 1000)]).until(State::Up, 10_000);
    assert_eq!(time_to_live(), 0xffff);
}
