// SPDX-License-Identifier: GPL-2.0

//! Two Linux guests on one fabric, with the kernel's own clients between them.

use srio_tests::{Kernel, Test, guest};

fn with_common(script: &str) -> String {
    [include_str!("pair/common.sh"), script].concat()
}

/// Both guests run `script`.
fn pair(script: &str) -> Test {
    let script = with_common(script);
    guest(&script).fabric("pair").peer("peer", &script)
}

#[test]
fn an_agent_discovers_only_after_the_host_has_finished() {
    let script = "
        is_host || same \"$(rio scan 2>&1)\" 'rio: Resource temporarily unavailable (os error 11)'
        barrier
        scan_in_turn
        for device in /sys/bus/rapidio/devices/*; do
            echo ${device##*/} $(cat $device/vid $device/did)
        done
        fails rio scan 2>/dev/null";
    let levels = include_str!("../fabrics/levels.toml")
        .replace(
            r#""far", model = "endpoint""#,
            r#""peer", model = "mpc8548e""#,
        )
        .replace(r#""far""#, r#""peer""#);
    let report = pair(script).fabric_text(&levels).checked();
    let [host, agent] = [0, 1].map(|index| {
        let lines = report.guests[index].output.lines();
        // Each guest lists the other, and not itself.
        let (other, common) = lines.partition::<Vec<_>, _>(|line| line.ends_with("0x0002 0x0012"));
        assert_eq!((other.len(), common.len()), (1, 8), "{other:?} {common:?}");
        common
    });
    assert_eq!(host, agent);
}

#[test]
fn traffic_resumes_after_each_of_fifty_rebinds() {
    let host = "
        start_network; modprobe rio_cm
        cd /sys/bus/platform/drivers/srio
        controller=$(echo *.rapidio)
        for _ in $(seq 50); do
            echo $controller >unbind
            echo $controller >bind
            same $(ls /sys/class/rapidio_port) rapidio0
            rio scan; raise_interface
            reach 4054
        done";
    guest(&with_common(host))
        .fabric("pair")
        .peer("peer", &with_common("start_network"))
        .kernel(Kernel::Bench)
        .pass();
}

#[test]
fn the_demo_runs() {
    let demo = include_str!("../../scripts/demo/pair.sh");
    let host = guest(demo).fabric("pair").kernel(Kernel::Bench);
    let output = host.peer("peer", demo).kernel(Kernel::Bench).pass();
    assert!(output.contains("3 packets received"), "{output}");
}
