# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

ports() {
	ls /sys/class/rapidio_port
}

# taken NAME VALUE...
taken() {
	name=$1
	shift
	for value; do
		modprobe srio "$name=$value"
		[ "$(ports)" = rapidio0 ] || fail "$name=$value was refused"
		rmmod srio
	done
}

# Either the kernel's parser refuses the load, or the driver refuses the probe.
refused() {
	name=$1
	shift
	for value; do
		dmesg -c >/dev/null
		if modprobe srio "$name=$value" 2>/dev/null; then
			[ -z "$(ports)" ] || fail "$name=$value was taken"
			rmmod srio
		fi
		logged "${name#second_}"
	done
}

taken hdid -1 0 254 0xfe 1,2,3,4,5,6,7,8
refused hdid 255 65535 2147483647 4294967296 '' host 1,2,3,4,5,6,7,8,9
taken event_records 16 1000 1048576
refused event_records 0 15 1048577 4294967295 4294967296 -1 many
taken auto_recovery 0 1 y N
refused auto_recovery 2 maybe
taken retrain_limit -1 0 8
refused retrain_limit -2 9 -2147483648 1.5
taken response_timeout_us -1 100 100000
refused response_timeout_us 0 99 100001 2147483647
taken partner_port -1 0 255
refused partner_port -2 256
taken second_partner_port -1 0 255
refused second_partner_port port
taken partner_map -1 1 2
refused partner_map 0 3
taken partner_block -1 0x100
refused partner_block -2 0x101 0x7fffffff

modprobe srio
rio scan
rio check 1 0
