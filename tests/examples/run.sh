# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# Runs each program in /data against the cards. $fabric is set.

# says TEXT COMMAND...: COMMAND must fail, and say TEXT.
says() {
	local text=$1
	shift
	fails "$@" >output 2>&1
	grep -q "$text" output || fail "no '$text' from $1: $(cat output)"
}

# start COMMAND...: returns once it has opened its mailbox.
start() {
	: >errors
	"$@" >output 2>errors &
	eventually grep -q ready errors
}

# The checksums of the messages that a card has taken since the last call.
taken() {
	simctl received "$1" | sed -n 's/^message .*crc32=\([0-9a-f]*\).*/\1/p'
}

checksum() {
	crc32 | cut -c 1-8
}

ping_pong() {
	same "$("$1" ping 1 200 2>errors)" '200 round trips'
	taken node1 >sums
	same "$(sort -u sums | wc -l)" 200
	same "$(tail -n 1 sums)" "$({ printf 00000199 && head -c 56 /dev/zero; } | checksum)"
	says refused "$1" ping 3 1
	says 'no answer' "$1" ping 2 1
	says 'not a number' "$1" ping 65536 1

	simctl received node2 >/dev/null
	start "$1" pong 2 3
	simctl message node2 host 0 64 seed=7 count=3 >/dev/null
	wait $!
	same "$(taken node2)" "$(for seed in 7 8 9; do
		simctl fill node2 0 64 seed=$seed
		simctl checksum node2 0 64
	done)"
}

load_dsp() {
	local size
	size=$(stat -c %s image)
	simctl fill node2 0x1000 "$size" byte=0
	same "$("$1" 2 0x1000 image 0x21)" "$size bytes loaded and rung"
	same "$(simctl checksum node2 0x1000 "$size")" "$(checksum <image)"
	same "$(simctl received node2 | grep -c '^doorbell.* info=0x0*21\b')" 1
	# The card's memory ends within the image, but it would take a doorbell.
	says 'not loaded' "$1" 2 0xfff000 image 0x21
	says empty "$1" 2 0 /dev/null 0x21
	same "$(simctl received node2)" ''
}

# frames FIRST LAST WORDS: the lines for simctl's patterns.
frames() {
	for seed in $(seq "$1" "$2"); do
		printf 'frame %u sum %08x\n' "$seed" $((($3 * seed + $3 * ($3 - 1) * 0x9e3779b1 / 2) & 0xffffffff))
	done
}

receive_frames() {
	start "$1" 310
	simctl message node1 host 0 4096 seed=1 count=300 gap="$gap" >/dev/null
	simctl message node2 host 0 1000 seed=301 count=10 gap="$gap" >/dev/null
	wait $!
	{ frames 1 300 1024 && frames 301 310 250; } | diff - output
}

cd /tmp || exit
rio scan >/dev/null
# Card 1 echoes, card 2 only listens, and card 3 refuses.
simctl set node2 echo off
simctl answer node3 error 100
# A full C645x refuses a message, where a Freescale part has the sender wait.
[ "${fabric:?}" = c6455 ] && gap=1000000 || gap=0
# More than the C example reads at once, and of an odd length.
cat /data/*-* >image
truncate -s 1050001 image

same "$(/data/readme)" hello
same "$(taken node1)" "$(printf 'hello\0\0\0' | checksum)"
simctl answer node1 error 100 count=1
says 'write: Connection refused' /data/readme

for prefix in /data/c- /data/; do
	ping_pong ${prefix}ping-pong
	load_dsp ${prefix}load-dsp
	receive_frames ${prefix}receive-frames
done

/data/helpers
says 'open: No such file' /data/readme
