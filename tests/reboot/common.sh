# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# For scripts that run again in each boot. The host is on port 7 of the switch, and srio is not loaded.

link=/sys/class/rapidio_port/rapidio0/link

# value KEY SIMCTL_ARGUMENT...
value() {
	key=$1
	shift
	simctl "$@" | tr ' ' '\n' | sed -n "s/^$key=//p"
}

# The number of this boot, from 0.
boot=$(value resets stats host)

# A card's memory stands in for a disk. store SLOT TEXT, and fetch SLOT.
store() {
	simctl fill node3 $(($1 * 256)) 256 byte=32
	simctl store node3 $(($1 * 256)) "$(printf %s "$2" | xxd -p -c 256)"
}

fetch() {
	simctl memory node3 $(($1 * 256)) 256 | xxd -r -p | sed 's/ *$//'
}

writes_to_other_ports() {
	for port in 0 1 2 3 4 5 6 8 9; do value register_writes port switch:$port; done | xargs
}

milliseconds() {
	echo $(($(simctl time | tr -dc 0-9) / 1000000))
}

is_up() {
	read -r state <$link/state && [ "$state" = up ]
}

# Loads the driver, with no parameter but the host's id. The link must be up within a second.
load() {
	others=$(writes_to_other_ports)
	began=$(milliseconds)
	modprobe srio
	until is_up; do
		[ $(($(milliseconds) - began)) -lt 1000 ] || fail "the link is $state: $(cat $link/failure)"
		usleep 5000
	done
	took=$(($(milliseconds) - began))
	echo "boot $boot: up after $took ms"
	[ $took -lt 1000 ] || fail "that is too long"
	same "$(writes_to_other_ports)" "$others"
	same "$(value resets stats switch) $(value reset_requests_received stats switch)" "0 0"
}

# The cards have kept their ids and routes.
check_cards() {
	same "$(rio read 2 255 0x60)" 0x00020000
	simctl doorbell node1 node2 5 | grep -q done=1
}

start_fire() {
	boot stay_under_fire &
	eventually test -e /tmp/under-fire
	usleep 20000
}

# A watchdog's reset, of which the kernel knows nothing.
crash() {
	devmem 0xfe00e00b0 32 2
	sleep 10
	fail "the machine did not reset"
}
