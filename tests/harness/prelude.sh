# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# Comes before each test's script.
set -e -o pipefail

fail() {
	echo "FAILED: $*"
	exit 1
}

# fails COMMAND...
fails() {
	if "$@"; then fail "$* succeeded"; fi
}

# same ACTUAL EXPECTED
same() {
	[ "$1" = "$2" ] || fail "got '$1', expected '$2'"
}

# eventually COMMAND...: waits about a minute for COMMAND to succeed.
eventually() {
	for _ in $(seq 600); do
		if "$@"; then return; fi
		usleep 100000
	done
	fail "$* never succeeded"
}

# logged PATTERN: the kernel's log must have a line that matches.
logged() {
	dmesg | grep -E -- "$1" >/dev/null || fail "the kernel's log has no '$1'"
}

# One line for each RapidIO device, without the names, which change from scan to scan.
list_devices() {
	for device in /sys/bus/rapidio/devices/*; do
		# With no process for each file, since the debug kernel is slow to start one.
		read -r vid <"$device/vid"
		read -r did <"$device/did"
		read -r destid <"$device/destid"
		echo "$vid $did $destid"
	done | sort
}

