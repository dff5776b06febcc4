# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

# is_pattern FILE LENGTH SEED: FILE is what simctl sends for them.
is_pattern() {
	simctl fill node3 0 "$2" seed="$3"
	same "$(crc32 "$1" | cut -d ' ' -f 1)" "$(simctl checksum node3 0 "$2" | sed 's/.*=//')"
}

# Both sides of one mailbox at once, by way of a card that sends everything back.
head -c $((4096 * 40)) /dev/urandom >file
start copy receive 1 --count 40
refused 1 'cannot open mailbox 1: .*in use' receive 1
refused 2 'no mailbox 4' receive 4
srioctl send 1 1 file >/dev/null
ends 0
cmp file copy

# Without a length from the chip, --size decides, and must not hide data.
start copy receive 0 --count 1 --size 64 --json
from message node2 host 0 64 seed=9
ends 0 '^\{"messages":1,"bytes":64,"truncated":0,"gaps":0,"unwritten":0\}$'
is_pattern copy 64 9
start copy receive 0 --count 1 --size 63
from message node2 host 0 64 seed=9
if [ "$(by_chip cut whole)" = cut ]; then ends 1 'message 1 is cut off'; else ends 0; fi
is_pattern copy "$(by_chip 63 64)" 9

# A signal ends it after what has arrived; more than --count asks for is reported.
start copy receive 0
from message node2 host 0 4096 seed=3
kill -INT "${job:?}"
ends 0
is_pattern copy 4096 3
start copy receive 0 --count 2
kill "$job"
ends 1 'interrupted after 0 of 2 messages'
start copy receive 0 --count 1
kill -STOP "$job"
from message node2 host 0 4096 seed=5 count=5
kill -CONT "$job"
ends 0 'acknowledged to their sender but not written out: 4, after 1$'
is_pattern copy 4096 5
start /dev/full receive 0
from message node2 host 0 8
ends 1 'not written out: 1, after 0$'
has said 'No space left'

# A reader that takes nothing holds up no signal, and one that leaves is noticed with no traffic.
mkfifo pipe
(exec <pipe && exec sleep 600) &
reader=$!
start pipe receive 0
from message node2 host 0 4096 count=30
kill -INT "$job"
ends 1 'not written out: 14, after 16$'
start pipe receive 0
kill $reader
ends 0

# What a signal cuts off was either written, or is counted, or was refused.
start copy receive 0 --json
simctl message node2 host 0 4096 count=200 gap=500000 >told &
teller=$!
eventually test -s copy
kill "$job"
wait "$job" || :
wait $teller
same "$(grep -Eo '"(messages|unwritten)":[0-9]+' said | awk -F : '{ sum += $2 } END { print sum }')" \
	"$(sed -n 's/.*done=\([0-9]*\).*/\1/p' told)"

# No message follows to carry the mark of this loss.
start copy receive 0
from message node2 host 0 4096 segments=3
sleep 0.3
kill "$job"
ends 1 'may be missing after message 0'
