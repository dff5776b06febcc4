# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# Comes before the script of each guest of a pair.

if [ "$(cat /sys/class/rapidio_port/rapidio0/port_destid)" = 0x0000 ]; then
	us=10.0.0.1 them=10.0.0.2
else
	us=10.0.0.2 them=10.0.0.1
fi

is_host() {
	[ $us = 10.0.0.1 ]
}

# in_turn COMMAND...: the host runs it, and then the agent.
in_turn() {
	is_host || barrier
	"$@"
	! is_host || barrier
}

# The host enumerates, and then the agent discovers.
scan_in_turn() {
	in_turn rio scan
}

raise_interface() {
	ip address add $us/24 dev eth0
	ip link set eth0 up
}

# reach SIZE: BusyBox's ping checks no data, but the kernel checks the ICMP checksum.
# Only one guest may ping at a time: the other's requests would fill ping's small socket buffer.
reach() {
	ping -q -c 1 -W 60 -s "$1" $them >/dev/null || fail "no answer to a ping of $1 bytes"
}

start_network() {
	scan_in_turn
	modprobe rionet
	# Mainline's driver loses a doorbell that closely follows another, so the two take turns.
	in_turn raise_interface
	barrier
	in_turn reach 56
	barrier
}

# Around each message size that the hardware has, and up to the MTU.
ping_many_sizes() {
	for size in 0 21 22 23 86 87 214 215 470 471 982 983 2006 2007 4049 4053 4054; do
		reach $size
	done
	same "$(awk '/^Icmp: [0-9]/ { print $3 }' /proc/net/snmp)" 0
}

exchange_by_tcp() {
	# Mainline's driver never drains a ring that has filled, so the window must fit in its ring.
	echo 4096 131072 131072 >/proc/sys/net/ipv4/tcp_rmem
	clients tcp::both_ways
}
