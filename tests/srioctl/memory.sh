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

# A file keeps its mode, its owner and its other names, whether it grows or shrinks.
echo old >private
chown 12:34 private
chmod 600 private
ln private hard
ln -s private soft
for length in 70000 100; do
	srioctl dma read 1 0 $length soft >/dev/null
	same "$(stat -c '%a %u:%g %h' private) $(readlink soft)" '600 12:34 2 private'
	same "$(crc hard)" "$(checksum node1 0 $length)"
done
ln -s absent dangling
(umask 027 && srioctl dma read 1 0 100 dangling >/dev/null)
same "$(stat -c %a absent) $(readlink dangling) $(crc absent)" "640 absent $(crc private)"

# Nobody else can open the data on its way, and a signal leaves nothing behind.
mkdir quiet
cp -p private quiet/old
open_in_quiet() {
	for fd in "/proc/$!/fd/"*; do
		case $(readlink "$fd") in /tmp/quiet/*) stat -L -c '%a %s' "$fd" ;; esac
	done
}
under_way() { open_in_quiet | grep -E ' [0-9]{5,}$' >/dev/null; }
for name in old new; do
	srioctl dma read 1 0 0x1000000 quiet/$name --verify 2>/dev/null &
	eventually under_way
	[ $name = new ] || same "$(open_in_quiet | cut -d ' ' -f 1 | uniq)" 600
	kill $!
	fails wait $!
	same "$(ls -A quiet) $(crc quiet/old)" "old $(crc private)"
done

# Room for the data, but not for the file to grow by as much.
mount -t tmpfs -o size=128k none quiet
cp private quiet/old
refused 1 'No space left' dma read 1 0 100000 quiet/old
same "$(ls -A quiet) $(crc quiet/old)" "old $(crc private)"
umount quiet

# Standard output, a pipe and a device get the data and nothing else.
for name in - /proc/self/fd/1; do
	srioctl dma read 1 0 100 $name 2>&1 | cmp - private
	{ echo before && srioctl dma read 1 0 100 $name --json && echo after; } >framed 2>summary
	{ echo before && cat private && echo after; } | cmp - framed
	same "$(cut -d , -f 1 summary)" '{"bytes":100'
done
mkfifo fifo
cmp fifo private &
shows '^100 bytes' dma read 1 0 100 fifo
wait $!
refused 1 'No space left' dma read 1 0 100 /dev/full
same "$(stat -c %F fifo /dev/full | xargs)" 'fifo character special file'
refused 2 'cannot open quiet: Is a directory' dma read 1 0 100 quiet
refused 2 'cannot open nowhere/file' dma read 1 0 100 nowhere/file
srioctl dma write 3 0x100 - <private >/dev/null
same "$(checksum node3 0x100 100)" "$(crc private)"

simctl store node3 0 000000ff12345678
same "$(srioctl atomic 3 0 increment)" 0x000000ff
same "$(srioctl atomic 3 4 dec --size 2)" 0x1234
same "$(srioctl atomic 3 6 set --size 1)" 0x56
same "$(srioctl atomic 3 7 clear --size 1 --json)" '{"old":120,"size":1}'
same "$(memory node3 0 8)" 000001001233ff00
refused 1 'not retried' atomic 9 0 increment
rio check 1 0
