// SPDX-License-Identifier: GPL-2.0

//! Link partners that are not a CPS-1848 with RapidIO 1 links.

use srio_tests::{Kernel, Test, guest};

const COMMON: &str = r#"
    link=/sys/class/rapidio_port/rapidio0/link
    is_up() { [ "$(cat $link/state)" = up ]; }
    has_record() { grep -q "$1" $link/partner_record; }
    count() { cat $link/../link_counters/$1; }
"#;

fn direct(host: &str, card_options: &str, script: &str) -> Test {
    let fabric = format!(
        r#"version = 1
        device = [
            {{ name = "host", model = "{host}" }},
            {{ name = "card", model = "endpoint", options = {{ {card_options} }} }},
        ]
        link = [{{ ends = ["host", "card"] }}]"#
    );
    guest(&[COMMON, script].concat())
        .fabric_text(&fabric)
        .kernel(Kernel::Bench)
        .icount()
}

#[test]
fn a_card_with_a_fixed_id_brings_the_link_up_and_is_repaired() {
    let script = r#"
        same "$(cat $link/state) $(cat $link/partner_record)" "up unknown"
        logged 'does not answer to id 0xff'
        # An idle link stays up, and is left alone.
        sleep 1
        before=$(simctl stats card | grep packets_received)
        sleep 1
        same "$(simctl stats card | grep packets_received) $(count recoveries)" "$before 0"

        rio check 5 0
        eventually has_record 'port=0 .* id=0x5'
        record=$(cat $link/partner_record)
        simctl ackids card 9 17
        eventually rio read 5 0 0
        rio check 5 0

        simctl reset card
        eventually rio read 5 0 0
        rio check 5 0

        rmmod srio
        simctl reset host
        usleep 1000
        simctl ackids card 21 6
        simctl doorbell card 0 1 timeout=1000000
        modprobe srio
        same "$(cat $link/failure)" partner-unknown
        echo "$record" >$link/partner_record
        eventually is_up
        rio check 5 0"#;
    for (host, others) in [
        ("mpc8548e", "ignore"),
        ("mpc8548e", "error"),
        ("c6455", "ignore"),
    ] {
        direct(host, &format!("id = 5, other_ids = {others:?}"), script).pass();
    }
}

#[test]
fn a_card_that_takes_only_its_own_id_is_followed_when_that_changes() {
    let script = r#"
        rio scan
        rio check 1 0
        simctl ackids card 9 17
        eventually rio read 1 0 0
        rio check 1 0

        simctl reset card
        eventually rio read 255 0 0
        rio check 255 0

        # Its firmware has booted, and takes another.
        simctl poke card 0x60 0x70007
        fails rio read 255 0 0
        sleep 1
        eventually rio read 7 0 0
        rio check 7 0
        eventually has_record 'port=0 .* id=0x7'"#;
    direct("mpc8548e", "other_ids = \"ignore\"", script).pass();
}

#[test]
fn a_record_that_is_malformed_is_refused() {
    let script = r#"
        record=$(cat $link/partner_record)
        same "$record" "port=0 block=0x100 map=1 settings=0x0"
        for bad in port=1 "port=1 block=2" "port=1 block=0x100 map=3" id=0x100 7; do
            fails sh -c "echo $bad >$link/partner_record"
        done
        echo "port=9 block=0x200" >$link/partner_record
        same "$(cat $link/partner_record)" "$record""#;
    direct("mpc8548e", "", script).pass();
}

#[test]
fn the_link_to_an_rxs_heals() {
    let script = r#"
        same "$(cat $link/partner_record)" "port=0 block=0x100 map=2 settings=0x0"
        rio scan
        for ackids in "9 17" "30 2"; do
            simctl ackids switch:0 $ackids
            eventually rio read 3 255 0
            rio check 3 0
        done
        [ "$(count partner_realignments)" -ge 2 ]"#;
    guest(&[COMMON, script].concat()).fabric("rxs").pass();
}
