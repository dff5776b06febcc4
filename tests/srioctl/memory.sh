# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

checksum() {
	simctl checksum "$@" | sed 's/.*=//'
}

crc() {
	crc32 "$1" | cut -d ' ' -f 1
}

memory() {
	simctl memory "$@" | sed 's/.*=//'
}

rio scan
cd /tmp || exit
simctl fill node1 0 700000 seed=5
shows '^600001 bytes in .* MB/s, verified$' dma read 1 3 600001 image --verify
same "$(crc image)" "$(checksum node1 3 600001)"
shows '"bytes":600001,.*"verified":true' dma write 2 0x105 image --verify --doorbell 7 --json
same "$(crc image)" "$(checksum node2 0x105 600001)"
same "$(memory node2 0x104 1)$(memory node2 $((0x105 + 600001)) 1)" 0000
same "$(simctl received node2)" 'doorbell source=0 info=0x0007'
printf abc | srioctl dma write 3 0xfffffd /proc/self/fd/0
same "$(memory node3 0xfffffd 3)" 616263

# A failure rings no doorbell, and leaves an existing file alone.
refused 1 'transferring at' dma write 2 0xfffff0 image --doorbell 8
same "$(simctl received node2)" ''
refused 1 'transferring at 0x1000000 of id 1' dma read 1 0xfc0000 600000 image
same "$(echo image*) $(crc image)" "image $(checksum node1 3 600001)"
refused 2 'addresses end' dma write 1 0x3ffffffff image
refused 2 'addresses end' dma read 1 0xffffffffffffffff 2 image
refused 2 'length is 0' dma write 1 0 /dev/null
refused 2 '8-bit ids' dma write 256 0 image

simctl store node3 0 000000ff12345678
same "$(srioctl atomic 3 0 increment)" 0x000000ff
same "$(srioctl atomic 3 4 dec --size 2)" 0x1234
same "$(srioctl atomic 3 6 set --size 1)" 0x56
same "$(srioctl atomic 3 7 clear --size 1 --json)" '{"old":120,"size":1}'
same "$(memory node3 0 8)" 000001001233ff00
refused 1 'not retried' atomic 9 0 increment
rio check 1 0
