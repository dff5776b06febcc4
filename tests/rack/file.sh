# shellcheck shell=busybox
# SPDX-License-Identifier: GPL-2.0

cat >/tmp/rack.toml <<'END'
version = 1
host_id = 9
reports = "host"
switch = [
	{ name = "top", at = "host", uplink = 7 },
	{ name = "plain", at = "top:1" },
	{ name = "rxs", at = "top:2", identity = 0x80e60038 },
	{ name = "leaf", at = "rxs:4" },
]
card = [
	{ name = "io", at = "top:0", id = 0x11 },
	{ name = "fpga", at = "plain:0", id = 0x12 },
	{ name = "spare", at = "plain:1" },
	{ name = "fixed", at = "rxs:2", id = 0x44 },
	{ name = "dsp1", at = "leaf:1", id = 0x15, identity = 0x0001fffe, width = "4x" },
	{ name = "dsp2", at = "leaf:2", id = 0x16 },
]
link = [{ ends = ["plain:5", "rxs:8"] }]
route = [{ switch = "plain", ids = ["dsp1", "dsp2"], port = 5 }, { switch = "top", ids = [0x70], port = 0 }]
group = [{ id = 0x80, members = ["fpga", "spare", "dsp1", "dsp2"] }]
END

# receivers SEED: the nodes that get a write of node1's to the group.
receivers() {
	simctl fill node1 0 256 seed="$1"
	simctl write node1 0x80 0 256 seed="$1" kind=nwrite >/dev/null
	usleep 1000
	simctl checksums 0 256 | grep "$(simctl checksum node1 0 256)" | cut -d ' ' -f 1 | xargs
}

simctl set node4 id 0x44
reset_all
sed 's/0x16/0x15/' /tmp/rack.toml >/tmp/wrong.toml
refused 2 'wrong.toml, line 16: id 21 is given to dsp1 too' up /tmp/wrong.toml
sed 's/0x16/0x10000/' /tmp/rack.toml >/tmp/wrong.toml
refused 2 'line 16: .*id is a number from 0' up /tmp/wrong.toml
same "$(peek top 0x6c)" 0x00000000

srioctl up /tmp/rack.toml
same "$(simctl ids | xargs)" 'node1 17 node2 18 node3 1 node4 68 node5 21 node6 22'
talks
healthy
unchanged /tmp/rack.toml
same "$(receivers 1)" 'node1 node2 node3 node5 node6'

# The names work everywhere.
shows 'from id 21$' doorbell DSP1 5 --echo
shows 'from id 68$' doorbell fixed 5 --echo
same "$(srioctl read rxs 0)" 0x80e60038
shows '^leaf: passed' selftest --switch leaf --count 5
shows 'port-write leaf i2c' events --switch leaf
shows 'port 1, 4x: dsp1 endpoint' fabric
same "$(srioctl route trace dsp2 --from fpga | cut -d : -f 1 | xargs)" 'plain rxs leaf'
shows '^plain: id 128 to port 0 \(fpga\), port 1 \(spare\), port 4 \(top\)$' route show plain

# A name follows its card, whatever ids another host hands out.
simctl poke node5 0x60 0x160016
simctl poke node6 0x60 0x150015
srioctl route set leaf 0x16 1
srioctl route set leaf 0x15 2
shows 'from id 22$' doorbell dsp1 5 --echo
srioctl up
same "$(id_of node5) $(id_of node6)" '21 22'

# What is saved brings the same rack up from nothing.
srioctl route >/tmp/routes
srioctl save >/tmp/saved.toml
reset_all
rmmod srio
modprobe srio
rm -r /run/srio
srioctl up /tmp/saved.toml >/dev/null
srioctl route | diff /tmp/routes -
srioctl save | diff /tmp/saved.toml -
same "$(receivers 2)" 'node1 node2 node3 node5 node6'
healthy /tmp/rack.toml

shows 'copy id 128' route group 0x80 spare dsp2 host
same "$(receivers 3)" 'node1 node3 node6'
complains 'plain: it does not copy group 128'
srioctl route group 0x80
same "$(receivers 4)" node1
refused 2 "a card's" route group 0x15 dsp2
refused 2 'last port of leaf is 17' route set leaf dsp1 18
shows '^rxs: route 21 to drop$' route set rxs dsp1 drop
refused 1 'rxs drops id 21' route trace dsp1
complains '^rxs: routes are missing or wrong: 21 to port 4; run'
srioctl up
same "$(receivers 5)" 'node1 node2 node3 node5 node6'
healthy

simctl lane node5 lost
simctl narrow rxs:8 1
usleep 1000
complains '^leaf port 1 to dsp1: the link is 1x, and should be 4x'
complains '^plain port 5 to rxs: the link is 1x'
simctl lane node5 ok
simctl narrow node5 0
simctl narrow rxs:8 0
simctl link node6 down
usleep 1000
complains '^dsp2 at leaf port 2: it is missing: the link is down'
same "$(wc -l </tmp/out)" 1
shows 'device="dsp2",kind="card"\} 0$' metrics
refused 1 'not every card' up /tmp/saved.toml
refused 1 'dsp2 is not in its slot' doorbell dsp2 1
simctl link node6 up
usleep 1000
srioctl up
simctl ackids leaf:2 9 9
complains '^leaf port 2 to dsp2: the port is .*stopped'
srioctl up
talks

simctl poke node3 0x120 0x8e00
simctl poke plain 0x120 0x8e00
simctl corrupt plain:1 20
simctl write node3 0x11 0 256 count=30 >/dev/null
complains '^plain port 1 to spare: errors are growing'
shows '^plain +1 +spare +4x +[12][0-9] +2[0-9] .*packet_crc' counters

# Another kind of card gets neither the name nor what is sent to the id.
simctl set node5 identity 0x0002fffe
simctl reset node5
usleep 1000
refused 1 'not every card' up
grep 'leaf port 1: dsp1 belongs here' /tmp/out
refused 1 'dsp1 is not in its slot' doorbell dsp1 1
refused 1 'no answer' read 0x15 0
grep -v spare /tmp/rack.toml >/tmp/less.toml
complains 'plain port 1: it is not in the rack file' /tmp/less.toml

# With one link of the loop gone, the other serves.
simctl link rxs:6 down
usleep 1000
srioctl up /tmp/less.toml >/dev/null 2>&1 || true
talks
complains 'rxs at top port 2|rxs port 6|top port 2' /tmp/saved.toml
