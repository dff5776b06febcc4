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

say "The module is loaded, on a simulated MPC8548E"
run "dmesg | grep 'srio .*port'"

say "Enumerate the backplane"
run "echo 0 >/sys/bus/rapidio/scan"
for device in /sys/bus/rapidio/devices/*; do
	echo "${device##*/}  id $(cat "$device/destid")" \
		" vendor $(cat "$device/vid")  device $(cat "$device/did")"
done

say "A maintenance read: the switch's identity"
run "rio read 1 0 0x0"

say "A doorbell to node 1, which echoes it"
run "rio doorbell 1 0x1234"

say "A 4 KiB message to node 2 on mailbox 0, which echoes it"
run "rio message 2 0 4096"

say "The switch reports an event"
run "rio port-write"

say "A read of an absent device fails, and the kernel lives"
if run "rio read 99 255 0x0"; then exit 1; fi

say "Unload"
run "rmmod srio"
test ! -e /sys/module/srio
echo "The port and its devices are gone."
