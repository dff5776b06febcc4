# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

heard() {
	sed 's/^ *[0-9]*\.[0-9]\{9\} doorbell //' "$1" | xargs
}

source=$(by_chip ' from id 2' '')
start lines listen --count 16
from doorbell node2 host 0x20 count=16 step=1 gap=2000000
ends 0
# shellcheck disable=SC2046
same "$(heard lines)" "$(printf "0x%04x$source\n" $(seq 32 47) | xargs)"

# As under nohup.
trap '' HUP
start lines listen --count 2
trap - HUP
kill -HUP "${job:?}"
from doorbell node2 host 1 count=2 step=1 gap=20000000
ends 0
same "$(wc -l <lines)" 2

# It takes nothing from a client that has claimed a value, whichever came first.
start rest listen --json
other=$job
start lines listen --claim --range 4-5 --count 2
refused 1 'cannot listen: .*in use' listen --claim --range 5
from doorbell node2 host 3 count=3 step=1 gap=2000000
ends 0
same "$(heard lines)" "0x0004$source 0x0005$source"
job=$other
kill -INT "$job"
ends 0
same "$(sed 's/"time_ns":[0-9]*,//' rest)" "{\"kind\":\"doorbell\",\"info\":3,\"source\":$(by_chip 2 null)}"

if [ -z "$source" ]; then
	refused 3 'does not tell who sent' listen --source 2
	refused 3 'can receive no doorbell of that range' listen --range 0x100-0x200
else
	start lines listen --source 2 --count 1
	from doorbell node3 host 6
	from doorbell node2 host 7
	ends 0
	same "$(heard lines)" '0x0007 from id 2'

	# Every doorbell is either printed or counted as lost.
	start lines listen
	kill -STOP "$job"
	from doorbell node2 host 0 count=17000 step=1
	# The driver holds the last ones back for a while before it drops them.
	usleep 200000
	kill -INT "$job"
	kill -CONT "$job"
	ends 1 "^srioctl: the queue was full, and lost $((17000 - 16384)) doorbells"
	same "$(wc -l <lines) $(tail -n 1 lines | heard -)" '16384 0x3fff from id 2'
fi
