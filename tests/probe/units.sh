# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# The device tree has no unit for the features in $missing.
port=/sys/class/rapidio_port/rapidio0

# works FEATURE COMMAND...: if FEATURE is missing, COMMAND must say so instead.
works() {
	local feature=$1
	shift
	case ${missing:?} in
	*$feature*)
		logged "srio.*no $feature: the tree has no fsl,srio-"
		fails "$@" 2>/tmp/error
		grep -qi 'not supported' /tmp/error || fail "$*: $(cat /tmp/error)"
		;;
	*) "$@" ;;
	esac
}

use_everything() {
	same "$(rio read 255 0 0)" 0x03740038
	head -c 8192 /dev/urandom >/tmp/block
	srioctl dma write 1 0 /tmp/block --verify
	works mailboxes rio message 1 0 4096
	works doorbells srioctl doorbell 1 7
	case $missing in
	*doorbells*) fails rio doorbell 1 7 ;;
	*) rio doorbell 1 7 ;;
	esac
	case $missing in
	*port-writes*) logged 'srio.*no port-writes' ;;
	*) rio port-write ;;
	esac
}

is_restored() {
	[ "$(cat $port/link_counters/local_resets) $(cat $port/link/state)" = "1 up" ]
}

rio scan
use_everything
simctl reset host
eventually is_restored
use_everything

# Stock clients must get over it too.
modprobe rio_cm
rmmod rio_cm
rmmod srio
