# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# Both guests run this: id 0 on Freescale, and id 1 on a C645x.

us=$(by_chip 0 1) them=$(by_chip 1 0)
# More than the pipe, the rings and the chip's memory hold.
messages=160
seq 1 $((1000 * messages)) >numbers
head -c $((4096 * messages)) numbers >file0
# This fits the mailbox, since a C645x cannot wait out a receiver that the host's load has stalled.
tail -c $((4096 * 60)) numbers >file1
[ "$us" = 1 ] || rio scan
barrier
srioctl ping "$them" --count 3 >/dev/null

mkfifo pipe
{ eventually test -e go && cat >copy; } <pipe &
reader=$!
start pipe receive 0 --count "$(by_chip 60 "$messages")"
barrier
srioctl send "$them" 0 "file$us" --timeout 120000 >/dev/null 2>waiting &
sender=$!
# The C645x's reader starts only once the other side has found its mailbox full.
[ "$us" = 1 ] || eventually grep -q 'waiting for id 1' waiting
barrier
touch go
wait $sender || fail "$(cat waiting)"
ends 0
wait $reader
cmp copy "file$them"
barrier
