# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

rio scan
srioctl arm
start_watch

simctl link node3 down
eventually has_told 'port 3: down \(reported\)'
simctl set switch lose_reports 1000
simctl link node2 down
eventually has_told 'port 2: down \(found by polling\)'
simctl poke switch 0x20004 0x2
eventually has_told 'i2c: detect 0x2 \(found by polling\)'
simctl set switch lose_reports 0

# Linux does not acknowledge this class, so the second report shows that watch did.
for error in 0x10:checksum 0x10:checksum; do
	: >/tmp/watch
	simctl poke switch 0x20004 "${error%:*}"
	eventually has_told "i2c: ${error#*:}"
	is_clear() { [ "$(peek switch 0x20004)" = 0x00000000 ]; }
	eventually is_clear
done
stop_watch

# With no periodic sweep, only the gaps can lead it to the change.
start_watch --period 3600000 --json
simctl set switch lose_reports 1000
simctl link node1 down
simctl set switch lose_reports 0
simctl port-writes 65536 0 tag=0x7777
eventually has_told '"port":1,"up":false,"problems":\["down"\],"found_by":"polling"'

echo /sys/bus/platform/drivers/srio/*rapidio* | xargs basename >/sys/bus/platform/drivers/srio/unbind
status=0
wait "${watcher:?}" || status=$?
same "$status" 3
