# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

port_1_reports() {
	[ $(($(peek switch 0xf40104) & 0x08000000)) != 0 ]
}

rio scan
srioctl arm
start_watch

simctl port-writes 10000000 100000 port=1 &
eventually has_told 'port 1: floods, throttled for 1 s'
fails port_1_reports
start=$(now_ms)
simctl link node2 down
within 100 "$start" 'watch .* port 2: down'

eventually has_told 'port 1: released; [1-9][0-9]{3,} reports'
eventually has_told 'port 1: floods, throttled for 2 s'
[ "$(wc -l </tmp/watch)" -lt 500 ] || fail "the flood was shown"
stop_watch
port_1_reports
