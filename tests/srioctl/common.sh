# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

# shows PATTERN ARGUMENT...: srioctl succeeds, and prints a matching line.
shows() {
	pattern=$1
	shift
	srioctl "$@" >/tmp/out || fail "srioctl $* failed"
	grep -E -- "$pattern" /tmp/out >/dev/null || fail "srioctl $*: no '$pattern' in $(cat /tmp/out)"
}

# refused STATUS PATTERN ARGUMENT...: srioctl exits so, with a matching complaint.
refused() {
	expected=$1 pattern=$2 status=0
	shift 2
	srioctl "$@" >/tmp/out 2>/tmp/error || status=$?
	if [ "$status" != "$expected" ] || ! grep -E -- "$pattern" /tmp/error >/dev/null; then
		fail "srioctl $*: status $status, $(cat /tmp/error)"
	fi
}

peek() {
	printf '0x%08x' "$(simctl peek "$1" "$2")"
}

# The simulator's count of KEY for NODE.
count() {
	simctl stats "$1" | sed -n "s/^$2=//p"
}
