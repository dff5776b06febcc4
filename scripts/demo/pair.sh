# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# make demo-pair. Runs in both guests; the one with host id 0 enumerates.
set -e

own_id() {
	echo $(($(cat /sys/class/rapidio_port/rapidio0/port_destid)))
}

scan() {
	echo "$1 the fabric"
	echo 0 >/sys/bus/rapidio/scan
	for device in /sys/bus/rapidio/devices/*; do
		echo "  found ${device##*/}, id $(cat "$device/destid")"
	done
}

if [ "$(own_id)" = 0 ]; then
	scan enumerating
	barrier
	us=10.0.0.1 them=10.0.0.2
else
	barrier
	scan discovering
	us=10.0.0.2 them=10.0.0.1
fi

modprobe rionet
ip address add $us/24 dev eth0
ip link set eth0 up
echo "RapidIO id $(own_id) is $us on the stock rionet driver"
barrier
# In turn, or each side's requests could crowd the replies out of the other's socket.
[ "$(own_id)" = 0 ] || barrier
ping -c 3 -i 0.2 $them
[ "$(own_id)" != 0 ] || barrier
