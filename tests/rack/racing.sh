# shellcheck shell=busybox
# SPDX-License-Identifier: GPL-2.0

# In a loop, watch looks at the whole rack half a second after it has healed a switch.
srioctl up >/dev/null
srioctl route >/tmp/routes
start_watch --heal
for packets in ${PACKETS:?}; do
	echo "top is reset after $packets packets"
	: >/tmp/watch
	simctl reset leaf
	until has_told 'healed at .*routes'; do usleep 10000; done
	usleep 450000
	resets=$(count top resets)
	simctl reset top after="$packets"
	until [ "$(count top resets)" != "$resets" ]; do usleep 100000; done
	sleep 4
	healthy
	srioctl route | diff /tmp/routes -
	talks
done
