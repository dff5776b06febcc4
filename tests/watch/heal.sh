# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

# heals COMMAND...: node2 is whole again within a second of it.
heals() {
	: >/tmp/watch
	start=$(now_ms)
	"$@"
	within 1000 "$start" '00:e:0004: healed at id 2: .*tag'
	# A repair of the kernel's own may land after that, and has to be undone in the same second.
	eventually answers 2
	[ $(($(now_ms) - start)) -le 1000 ] || fail "no answer within a second"
	same "$(peek node2 0x6c)" "$tag"
	rio check 2 0
}

reset_unreported() {
	simctl set switch lose_reports 1000
	simctl reset node2
}

reinsert() {
	simctl link node2 down
	eventually has_told 'port 2: down'
	simctl reset node2
	simctl link node2 up
}

rio scan
srioctl write 2 0x6c 0x12340004
tag=0x12340004
unassigned_route() { srioctl write 0xff 0x70 0xff --hops 0 && srioctl read 0xff 0x74 --hops 0; }
route=$(unassigned_route)
start_watch --heal
heals simctl reset node2
stop_watch

srioctl arm
start_watch --heal
for doorbells in $(seq 1 3 32); do
	srioctl doorbell 2 1 --count "$doorbells" --echo >/dev/null
	heals simctl reset node2
done
heals reinsert
heals reset_unreported
simctl set switch lose_reports 0

# An operator's lockout, tag and route stay.
control=$(peek switch 0x17c)
srioctl write 0xff 0x17c $((control | 2)) --hops 0
srioctl write 3 0x6c 0x77
eventually has_told 'port 1: locked-out'
sleep 1
same $(($(peek switch 0x17c) & 2)) 2
same "$(peek node3 0x6c)" 0x00000077
srioctl write 0xff 0x17c "$control" --hops 0
stop_watch
same "$(unassigned_route)" "$route"

# A card that was reset before watch started gets what the scan gave it.
tag=0x00000004
for pause in $(seq 0 1700 7000); do
	simctl reset node2
	usleep $((10000 + pause))
	reports=$(count switch port_writes_sent)
	heals start_watch --heal
	# Linux would answer a report with a repair of its own, which upsets this one.
	same "$(count switch port_writes_sent)" "$reports"
	stop_watch
done
same "$(count node2 reset_requests_received)" 0
rio check 1 0
