# shellcheck shell=busybox
# SPDX-License-Identifier: GPL-2.0

listed() {
	find /sys/bus/rapidio/devices -type l | wc -l
}

id_of() {
	simctl ids | sed -n "s/^$1 //p"
}

# talks [SETTING]...: every card reaches every other.
talks() {
	simctl all-to-all "$@" >/tmp/pairs
	grep -x failed=0 /tmp/pairs >/dev/null || fail "$(cat /tmp/pairs)"
}

is_healthy() {
	srioctl check "$@" >/tmp/out 2>/dev/null
}

healthy() {
	is_healthy "$@" || fail "check: $(head /tmp/out)"
}

# complains PATTERN [FILE]: the check fails, with such a line.
complains() {
	complaint=$1
	shift
	refused 1 'problems: ' check "$@"
	grep -E -- "$complaint" /tmp/out >/dev/null || fail "check: no '$complaint' in $(cat /tmp/out)"
}

# unchanged [ARGUMENT]...: up succeeds, and has nothing to do.
unchanged() {
	shows 'changes made: 0$' up "$@"
}

# A power cycle of all but the host.
reset_all() {
	simctl reset-all
	usleep 1000
	eventually srioctl status >/dev/null 2>&1
}

# Gives the backplane's cards the ids 0x21 to 0x23 and routes, as a rack's own firmware would.
running_rack() {
	for n in 1 2 3; do
		simctl poke node$n 0x60 0x2${n}002$n
		simctl poke switch 0x70 0x2$n
		simctl poke switch 0x74 $n
	done
}
