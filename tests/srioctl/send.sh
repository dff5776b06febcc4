# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

# arrived NODE FILE: since the last call, the node got FILE in messages of 4096 bytes, and no more.
arrived() {
	rm -f part.*
	split -b 4096 "$2" part.
	same "$(simctl received "$1" | sed 's/.*crc32=\([^ ]*\).*/\1/')" "$(crc32 part.* | cut -d ' ' -f 1)"
}

# pad FILE ZEROES
pad() {
	{ cat "$1" && head -c "$2" /dev/zero; } >padded
}

simctl set node2 echo off
simctl set node3 echo off
head -c 82020 /dev/urandom >file
zeroes=$(by_chip 28 4)
pad file "$zeroes"
shows "^82020 bytes in 21 messages in .*; the last was padded with $zeroes zero bytes$" send 2 1 file
arrived node2 padded

# Short reads make no short messages.
{ head -c 100 file && usleep 20000 && tail -c +101 file; } |
	shows '"bytes":82020,"messages":21,.*"complete":true' send 2 1 - --json
arrived node2 padded
head -c 8192 file >even
shows '^8192 bytes in 2 messages in .* MB/s$' send 00:e:0005 0 even
arrived node3 even
shows '^0 bytes in 0 messages' send 2 0 /dev/null
printf x | shows '^1 byte in 1 message .* with 7 zero bytes$' send 3 0 -
simctl received node3 >/dev/null
fails srioctl send 2 0 /dev/null >/dev/full 2>said
has said 'writing to standard output: No space'
refused 2 'no mailbox 4' send 2 4 file
refused 2 '8-bit ids' send 256 0 file
refused 2 "pads it to $(by_chip 128 104)" send 2 0 file --size 100
same "$(simctl received node2)" ''

# A card that refuses now and then gets each message once, and in order.
simctl answer node2 error 2
srioctl send 2 1 file >/dev/null 2>&1
simctl answer node2 error 0
arrived node2 padded
simctl answer node2 error 100
refused 1 'has 0 bytes in 0 messages, and no more has arrived: .*an error; gave up' send 2 1 file --timeout 50
simctl answer node2 error 0

# A card that is full for longer than the driver's patience. A C645x has to cut such a message off.
simctl answer node2 retry 100
simctl after 1500000000 answer node2 retry 0
if [ "$(by_chip waits stops)" = waits ]; then
	srioctl send 2 1 file >/dev/null 2>said
	has said 'waiting for id 2: the device had no room'
	arrived node2 padded
else
	refused 1 'has 0 bytes in 0 messages, and the next message may have arrived' send 2 1 file
	same "$(simctl received node2)" ''
	simctl answer node2 retry 0
fi

# A signal leaves the wait for a result to go on, and a second one ends it.
simctl answer node2 retry 100
start /dev/null send 2 1 file
kill "${job:?}"
eventually grep -q 'waiting for the result of 1 message to id 2; a second signal' said
kill "$job"
simctl answer node2 retry 0
ends 1 'the next message may have arrived: interrupted, with no result for 1 message$'
simctl received node2 >/dev/null

# A card that dies has just the messages that are reported.
simctl mute node3 on after=40
refused 1 'has 8192 bytes in 2 messages, and the next message may have arrived' send 3 0 file --json
has out '"bytes":8192,"messages":2,"padding":0,"complete":false,"next_may_have_arrived":true'
arrived node3 even
simctl mute node3 off

# A signal does not pass for the end of a pipe, and the mailbox has one sender.
mkfifo slow
exec 3<>slow
head -c 9000 file >&3
before=$(count node2 messages_received)
start /dev/null send 2 0 slow
has_two() { [ "$(count node2 messages_received)" = $((before + 2)) ]; }
eventually has_two
refused 1 'cannot open mailbox 0: .*in use' send 2 0 file
kill -INT "$job"
ends 1 'has 8192 bytes in 2 messages, and no more has arrived: interrupted'
exec 3>&-
arrived node2 even
