# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

# A reset of the controller is reported, and what comes after it is still received.
is_restored() {
	port=/sys/class/rapidio_port/rapidio0
	[ "$(cat $port/link_counters/local_resets) $(cat $port/link/state)" = '1 up' ]
}
start copy receive 0 --count 1
simctl reset host
eventually is_restored
from message node2 host 0 4096 seed=7
ends 1 'messages may be missing before message 1'
is_pattern copy 4096 7

# The removal of the port ends each command, and settles the sends that are in flight.
start /dev/null receive 1
receiver=${job:?}
mv said "said.$receiver"
start /dev/null listen
listener=$job
mv said "said.$listener"
simctl set node2 echo off
simctl delay node2 1000
before=$(count node2 messages_received)
start out perf 2 --mailbox 0 --size 8 --count 1000000 --json
device=$(readlink -f /sys/class/rapidio_port/rapidio0/device)
echo "${device##*/}" >"$device/driver/unbind"
ends 3 'the port was removed'
has out "\"iterations\":$(($(count node2 messages_received) - before)),"
for job in $receiver $listener; do
	mv "said.$job" said
	ends 3 'the port was removed'
done
