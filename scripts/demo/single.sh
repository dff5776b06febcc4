# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# make demo. Runs in the guest, and fails if any step does.
set -e

say() {
	printf '\n== %s\n' "$*"
}

run() {
	echo "# $*"
	eval "$*"
}

await() {
	for _ in $(seq 600); do
		if "$@"; then return; fi
		usleep 100000
	done
	echo "gave up waiting for: $*"
	exit 1
}

link_is() {
	[ "$(cat /sys/class/rapidio_port/rapidio0/link/state)" = "$1" ]
}

has_last_report() {
	srioctl events --kind port-write | grep -q packet_crc
}

say "The module is loaded, on a simulated MPC8548E"
run "dmesg | grep 'srio .*port'"

say "Bring the rack up"
run "srioctl up"
for device in /sys/bus/rapidio/devices/*; do
	echo "${device##*/}  id $(cat "$device/destid")" \
		" vendor $(cat "$device/vid")  device $(cat "$device/did")"
done

say "The link and the fabric"
run "srioctl status"
run "srioctl fabric"

say "Describe the rack in a file. A card then loses a lane, and the check says where"
run "srioctl save >/tmp/rack.toml; tail -n 6 /tmp/rack.toml"
run "simctl lane node3 lost; usleep 10000"
if run "srioctl check /tmp/rack.toml"; then exit 1; fi
run "simctl lane node3 ok; simctl narrow node3 0; usleep 10000"
run "srioctl check /tmp/rack.toml"

say "A maintenance read: the switch's identity"
run "srioctl read 1 0x0 --hops 0"

say "A doorbell to node 1, which echoes it"
run "srioctl doorbell 1 0x1234 --echo"

say "A 4 KiB message to node 2 on mailbox 0, which echoes it"
run "rio message 2 0 4096"

say "Node 1 turns slow, and takes 5 ms to answer. A file written to it arrives whole"
run "simctl delay node1 5000"
run "head -c 65536 /bin/busybox >/tmp/image; srioctl dma write 1 0x100000 /tmp/image"
run "crc32 /tmp/image; simctl checksum node1 0x100000 65536"
simctl checksum node1 0x100000 65536 | grep -q "$(crc32 /tmp/image | cut -c1-8)"
run "simctl delay node1 0"

say "Node 2's mailbox is full for 300 ms. Its message waits, and arrives once"
run "simctl answer node2 retry 100; simctl after 300000000 answer node2 retry 0"
run "rio message 2 0 1024"
run "simctl stats node2 | grep ^messages_"
simctl stats node2 | grep -qx messages_received=2

say "The switch reports one event of each class, by port-write"
run "srioctl inject"
await has_last_report
run "srioctl events --kind port-write | tail -n 5"

say "A read of an absent device fails, and the kernel lives"
if run "srioctl read 99 0x0"; then exit 1; fi

say "Pull the host's link, and put it back with the switch's ackIDs out of step"
run "simctl link host down; simctl ackids switch:0 21 9"
await link_is down
run "simctl link host up"
await link_is up
run "dmesg | grep 'port 0: link' | tail -n 2"
run "rio message 2 0 4096"

say "Unload"
run "rmmod srio"
test ! -e /sys/module/srio
echo "The port and its devices are gone."
