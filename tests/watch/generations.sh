# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

IDLE2_ENABLE=0x40000000
PORT_WRITE_DISABLED=0x20

# The settings in the status register at this offset of a device.
settings() {
	printf '0x%x' $(($(peek "$1" "$2") & (IDLE2_ENABLE | PORT_WRITE_DISABLED)))
}

# recovers NAME ID COMMAND...: watch repairs what COMMAND does to that device, at one attempt.
recovers() {
	name=$1 id=$2
	shift 2
	: >/tmp/watch
	"$@"
	eventually has_told "$name: (not )?healed"
	rio check "$id" 0
	fails has_told 'not healed'
}

# Leaves each direction of a link out of step, with ackIDs that need the sixth bit.
derail() {
	kill -STOP "${watcher:?}"
	simctl ackids "$1" 37 58
	simctl ackids "$2" 45 33
	kill -CONT "$watcher"
}

rio scan
shows '^    [|]-- port 1, 2x: 00:e:0003 endpoint' fabric
shows '^    `-- port 4, 4x: 00:s:0004 switch RXS2448, hop 1$' fabric
shows '^        [|]-- port 6, 4x: towards the host$' fabric
shows '^        `-- port 23, 2x: 00:e:0006 endpoint .*, id 3$' fabric
fails grep '\[' /tmp/out
shows "^0x000724 $(peek leaf 0x724)$" dump
shows '^0x001600 ' dump
fails grep 'not available' /tmp/out

# The model takes the CPS-1848's registers in an RXS for a violation.
for profile in '' --profile=nrs1800; do
	shows '00:s:0002 reports' arm $profile
	shows '00:s:0002: passed' selftest --count 5 $profile
	refused 2 'reports of the RXS2448 are not supported' inject --switch 00:s:0004 $profile
done

# Linux would answer the reports with repairs of its own.
simctl set switch lose_reports 1000000
simctl set leaf lose_reports 1000000
simctl poke leaf 0x2d8 $((IDLE2_ENABLE | PORT_WRITE_DISABLED))
simctl poke leaf 0x1d8 $((IDLE2_ENABLE | PORT_WRITE_DISABLED))
start_watch --heal --profile nrs1800
has_told 'switches: 2'

recovers 00:e:0003 1 derail node1 switch:1
recovers 00:e:0005 2 derail node2 leaf:2
recovers 00:s:0004 3 derail leaf:6 switch:4
same "$(settings node1 0x158) $(settings switch 0x178)" '0x40000000 0x40000000'
same "$(settings node2 0x158) $(settings leaf 0x1d8)" '0x40000000 0x40000020'
same "$(settings leaf 0x2d8) $(settings switch 0x1d8)" '0x40000020 0x40000000'

# An enable that is off stays off too.
simctl poke node1 0x158 0
sleep 1
recovers 00:e:0003 1 derail node1 switch:1
same "$(settings node1 0x158)" 0x0

# What was queued for a card does not reach the one that takes its place. This guest's requests
# alone make a lockout last 70 to 90 us, so the port asks for more than that.
replace_node2() {
	kill -STOP "$watcher"
	simctl reset node2
	simctl ackids leaf:2 9 9
	simctl write node3 2 0 8 kind=nwrite seed=1 count=40 >/dev/null
	kill -CONT "$watcher"
}
simctl set leaf flush_ns 110000
simctl poke leaf 0x313fc 0x300
recovers 00:e:0005 2 replace_node2
same "$(simctl memory node2 0 4)" 00000000
same "$(peek leaf 0x5d3fc)" 0x00000300

simctl reset leaf
eventually answers 2
eventually answers 3
rio check 2 0
rio check 3 0
stop_watch
shows RXS2448 fabric
fails grep '\[' /tmp/out
