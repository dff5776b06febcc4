# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

disturbance() {
	simctl stats "$1" | grep -E '^(bytes_|doorbells_|messages_)'
}

simctl set node2 echo on

# By default neither command gives a card anything to do.
before=$(disturbance node2)
shows '^3 transmitted, 3 received, 0% loss' ping 2 --count 3
same "$(grep -c '^reply from id 2: seq=[123] time=' out)" 3
has out '^rtt p50/p90/p99/p99.9 = [0-9./]+ us$'
shows '^ +4 +20 ' perf 2 --count 20
same "$(disturbance node2)" "$before"
shows '"kind":"summary".*"sent":1,"answered":1' ping 00:s:0002 --count 1 --json

# One that is missing is enough to fail, and so is an answer by another card.
# Here and below, the read that is not timed comes first.
simctl answer node2 error 100 count=2
refused 1 '1 of 3 got no reply' ping 2 --count 3 --doorbell 1
has out '^3 transmitted, 2 received, 34% loss'
refused 1 '2 of 2 got no reply: .*no answer' ping 9 --count 2
srioctl write 0xff 0x70 9 --hops 0
srioctl write 0xff 0x74 2 --hops 0
refused 1 'id 2 answered in its place' ping 9 --count 1
refused 2 '8-bit ids' ping 256

simctl received node1 >/dev/null
shows '"answered":4,"strays":0' ping 1 --count 4 --mailbox 1 --size 100 --json
same "$(simctl received node1 | sort -u | grep -c "mailbox=1 length=$(by_chip 128 104) ")" 4
shows "\"answered\":4,.*\"source_checked\":$(by_chip true false)" ping 1 --count 4 --doorbell 0x21 --json
same "$(simctl received node1 | uniq -c | xargs)" '4 doorbell source=0 info=0x0021'

# An echo is late even if the time was spent in sending.
simctl delay node1 3000
refused 1 '1 of 1 got no reply: .*within 2 ms' ping 1 --count 1 --mailbox 1 --timeout 2
refused 1 '1 of 1 got no reply: .*within 2 ms' ping 1 --count 1 --doorbell 1 --timeout 2
simctl delay node1 0

# Another card's message is no echo.
simctl set node1 echo off
start out ping 1 --count 1 --mailbox 1 --timeout 60000
from message node2 host 1 64
kill -INT "${job:?}"
ends 1 '1 of 1 got no reply: interrupted'
has out '^1 transmitted, 0 received'
refused 1 'took the message, but sent none back within 20 ms' ping 1 --count 1 --mailbox 1 --timeout 20

simctl received node1 >/dev/null
shows '^ +64 +100 ' perf 1 --mailbox 0 --count 100 --size 64,4096
has out '^ +4096 +100 '
simctl received node1 >taken
same "$(sort -u taken | cut -d ' ' -f 4 | uniq -c | xargs)" '100 length=4096 100 length=64'
shows '"method":"doorbell".*"iterations":30,"failed":0' perf 1 --doorbell 5 --count 30 --json
same "$(simctl received node1 | uniq -c | xargs)" '30 doorbell source=0 info=0x0005'

# What is counted is what the card has.
simctl mute node1 on after=11
refused 1 '10 of 1000 succeeded' perf 1 --mailbox 0 --size 64 --depth 2 --json
has out '"iterations":10,"failed":[12],'
same "$(simctl received node1 | wc -l)" 10
refused 1 '0 of 1000 succeeded, and 1 failed' perf 1 --json
has out '"peak_bytes_per_second":0,"bytes_per_second":0,"operations_per_second":0,"latency_ns":null'
simctl mute node1 off

# Only a method that writes changes the memory, by its own packets, and no further than --size.
shows '"method":"read".*"iterations":5,"failed":0' perf 3 --address 0x1000 --size 4096 --count 5 --json
same "$(count node3 bytes_read) $(count node3 bytes_written)" '20480 0'
written=0
for kind in write:nwrite_rs posted:nwrites swrite:swrites; do
	simctl fill node3 0x1000 8192 byte=0
	shows '^ +4096 +5 ' perf 3 --address 0x1000 --size 4096 --count 5 --method "${kind%:*}"
	same "$(count node3 "${kind#*:}_received")" 80
	written=$((written + 20480))
	same "$(count node3 bytes_written)" $written
	same "$(simctl memory node3 0x1000 4 | sed 's/.*=//')$(simctl memory node3 0x2000 4 | sed 's/.*=//')" 0000000400000000
done
refused 1 '0 of 5 succeeded, and 1 failed: .*an error' perf 3 --address 0x2000000 --count 5 --method write
# Nothing answers a posted write, so these would pass for delivered.
refused 1 '0 of 5 succeeded, and 5 failed: .*not known to have arrived' \
	perf 20 --address 0 --size 64 --count 5 --method posted
