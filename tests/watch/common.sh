# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

trap '[ $? = 0 ] || tail -n 40 /tmp/watch' EXIT

has_told() {
	grep -E -- "$1" /tmp/watch >/dev/null
}

start_watch() {
	: >/tmp/watch
	srioctl watch "$@" >>/tmp/watch &
	watcher=$!
	eventually has_told started
}

stop_watch() {
	kill "$watcher"
	wait "$watcher"
}

# The kernel's clock, rounded down to 10 ms.
now_ms() {
	awk '{ printf "%d", $1 * 1000 }' /proc/uptime
}

# within LIMIT_MS START_MS PATTERN: watch tells of it in time.
within() {
	eventually has_told "$3"
	taken=$(grep -E -- "$3" /tmp/watch | awk "{ printf \"%d\", \$1 * 1000 - $2; exit }")
	echo "$3: $taken ms"
	[ "$taken" -le "$1" ] || fail "over $1 ms"
}

# Whether the device with this id has a tag, and knows that id as its own.
answers() {
	[ "$(srioctl read "$1" 0x60 2>&1)" = "$(printf '0x00%02x0000' "$1")" ] &&
		srioctl read "$1" 0x6c 2>/dev/null | grep -v 0x00000000 >/dev/null
}
