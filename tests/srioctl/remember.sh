# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

ports=/sys/class/rapidio_port
controller=$(basename "$(readlink $ports/rapidio0/device)")
first=/tmp/new/state/$controller-port0.partner
second=/tmp/new/state/$controller-port1.partner

record() {
	cat "$ports/rapidio$1/link/partner_record"
}

holds() {
	[ "$(cat "$1" 2>/dev/null)" = "$2" ]
}

has_said() {
	grep -E -- "$1" /tmp/said >/dev/null
}

# Loads the driver as after a crash, with the first link down so that it can learn nothing there.
reload() {
	simctl link host:0 down
	rmmod srio
	simctl reset host
	: >/tmp/said
	modprobe srio
	usleep 50000
}

link_up() {
	simctl link host:0 up
	eventually holds $ports/rapidio0/link/state up
}

sleeps() {
	grep ^voluntary "/proc/$1/status"
}

near=$(record 0) far=$(record 1)
fails [ "$near" = "$far" ]
rmmod srio rio_mport_cdev
srioctl remember --state /tmp/new/state 2>>/tmp/said &
lowest=$!
srioctl --port 1 remember --state /tmp/new/state 2>>/tmp/said &
other=$!
eventually has_said 'waiting for port 1'
simctl link host:0 down
simctl reset host
modprobe srio
eventually holds "$second" "$far"
same "$(record 0) $(ls -A /tmp/new/state)" "unknown ${second##*/}"
link_up
eventually holds "$first" "$near"

# It neither wakes nor writes without cause.
sleep 1
before=$(sleeps $lowest)
sleep 2
same "$(sleeps $lowest)" "$before"
printf '\357\273\277# slot 1\r\n\r\n%s \r\n' "$near" >"$first"
files=$(stat -c '%i %y' "$first" "$second")
reload
same "$(record 0)" "$near"
link_up
sleep 1
same "$(stat -c '%i %y' "$first" "$second")$(cat /tmp/said)" "$files"

# A record that is out of date is kept until the link proves another.
echo 'port=9 block=0x100 map=1 settings=0x0' >"$first"
reload
same "$(record 0 | cut -c 1-6) $(cut -c 1-6 "$first")" 'port=9 port=9'
link_up
eventually holds "$first" "$near"

for damage in ':no record' 'port=banana:driver refuses'; do
	echo "${damage%:*}" >"$first"
	reload
	has_said "ignoring $first: .*${damage#*:}"
	same "$(record 0)" unknown
	link_up
	eventually holds "$first" "$near"
done

rm "$first"
mkdir "$first"
reload
link_up
eventually has_said "cannot save $first"
rmdir "$first"
eventually holds "$first" "$near"
holds "$second" "$far"

kill $lowest $other
wait $lowest
wait $other
