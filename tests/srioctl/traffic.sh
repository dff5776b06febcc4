# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# Comes before the scripts that send and receive.

# by_chip FREESCALE C645X
by_chip() {
	if [ -d /sys/class/rapidio_port/rapidio0/c645x ]; then echo "$2"; else echo "$1"; fi
}

is_waiting() {
	read -r _ name state _ <"/proc/$1/stat"
	[ "$name $state" = '(srioctl) S' ] && stat -c %N "/proc/$1/fd/"* | grep 'anon_inode.*srio' >/dev/null
}

# start OUTPUT ARGUMENT...: runs srioctl as $job, and returns once it waits for traffic.
start() {
	output=$1
	shift
	srioctl "$@" >"$output" 2>/tmp/said &
	job=$!
	eventually is_waiting $job
}

# ends STATUS [PATTERN]: $job exits so, with a matching complaint or with none.
ends() {
	status=0
	wait "$job" || status=$?
	[ $status = "$1" ] || fail "status $status, not $1: $(cat /tmp/said)"
	if [ $# = 1 ]; then same "$(cat /tmp/said)" ''; else has /tmp/said "$2"; fi
}

# has FILE PATTERN
has() {
	grep -E -- "$2" "$1" >/dev/null || fail "no '$2' in $(cat "$1")"
}

# Sends from a node, and fails unless every one is acknowledged.
from() {
	simctl "$@" >/tmp/result
	same "$(grep -cE '^(error|retry|timeout)=[1-9]' /tmp/result || true)" 0
}

cd /tmp || exit
