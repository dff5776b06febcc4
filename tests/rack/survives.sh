# shellcheck shell=busybox
# SPDX-License-Identifier: GPL-2.0

srioctl up >/tmp/out 2>&1 || fail "$(tail /tmp/out)"
[ "${DEVICES:?}" -lt 1000 ] || grep 'devices found: ' /tmp/out >/dev/null || fail "no progress was shown"
same "$(listed)" $((DEVICES - 1))
talks sample=16
ids=$(simctl ids | md5sum)
srioctl save >/tmp/rack.toml

reset_all
rmmod srio
modprobe srio
rm -r /run/srio
srioctl up /tmp/rack.toml >/tmp/out 2>&1 || fail "$(tail /tmp/out)"
healthy /tmp/rack.toml
same "$(simctl ids | md5sum) $(listed)" "$ids $((DEVICES - 1))"
talks sample="${SAMPLE:?}"
unchanged /tmp/rack.toml
srioctl save | diff /tmp/rack.toml -
