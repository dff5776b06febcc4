# shellcheck shell=busybox
# SPDX-License-Identifier: GPL-2.0

is_listed() {
	[ "$(listed)" = "$1" ]
}

# With node1 late, and then with it reset.
keeps_the_rack() {
	simctl link node1 up
	eventually is_listed "${DEVICES:?}"
	rio check "$(id_of node1)" 0
	id=$(id_of node1)
	simctl reset node1
	has_id() { [ "$(id_of node1)" = "$id" ]; }
	eventually has_id
}

unload() {
	rmmod srio rio_mport_cdev
	simctl reset-all
	simctl link node1 down
}

unload
/data/S45srio start
/data/S45srio start
keeps_the_rack
same "$(pidof srioctl | wc -w)" 2
/data/S45srio stop
fails pidof srioctl

# The commands of the unit, as systemd would run them.
unload
sed -n 's/%i/0/; s|/sbin/||; s/^ExecStartPre=-\(.*\)/\1 || true/p; s/^ExecStart=/exec /p' /data/srio-watch@.service >/tmp/unit
sh /tmp/unit >/tmp/watch 2>&1 &
eventually has_told started
keeps_the_rack
