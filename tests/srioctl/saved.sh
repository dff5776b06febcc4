# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox
# Needs a scanned and armed fabric, with records in the log.

cd /tmp || exit
without_date() { cut -d ' ' -f 2-; }
has() { srioctl events --from "$1" 2>/dev/null | grep -E -- "$2" >/dev/null; }
years() { srioctl events --from "$1" | cut -c 1-4 | uniq | xargs; }

# What is read back is what was printed, under each filter, even if nobody read the output.
srioctl events --save all | head -n 0
srioctl events --from all | without_date >replayed
srioctl events | cmp - replayed
for options in '--class i2c,lt --last 30' '--switch 00:S:0002 --switch-port 17' '--since 9 --limit 3 --kind port-write'; do
	# shellcheck disable=SC2086
	same "$(srioctl events --from all $options | without_date)" "$(srioctl events $options)"
done
refused 2 'cannot save to replayed: line 1: this is not the header' events --save replayed
srioctl events | cmp - replayed

# The clock is set after the last record, and the commands are killed.
date -s '1970-01-02 00:00' >/dev/null
srioctl watch --save watched >/dev/null &
watcher=$!
eventually has watched started
refused 2 'another srioctl is saving' events --save watched
srioctl events --follow --last 1 --save tailed >/dev/null &
follower=$!
eventually has tailed .
srioctl inject --class cfg --count 1 >/dev/null
for log in watched tailed; do
	eventually has $log '^1970.* port-write 00:s:0002 cfg: force_local$'
done
date -s '2031-05-06 07:08' >/dev/null
for log in watched tailed; do
	eventually has $log ^2031
	same "$(years $log)" 2031
done
kill -9 $watcher $follower
wait
shows '"kind":"started","source":"watch","switches":1' events --from watched --kind watch --json

# A full disk ends events, but not watch, and spoils no line.
mkdir small
mount -t tmpfs -o size=16k none small
refused 1 'cannot save to small/log: No space' events --save small/log
same "$(srioctl events --from small/log 2>&1 | without_date)" "$(cat /tmp/out)"
rm small/log
srioctl watch --save small/other >shown 2>complaints &
eventually has small/other started
fails cp all small/filler 2>/dev/null
srioctl inject --class cfg --count 20 --interval 10000 >/dev/null
eventually grep -q 'No space.*carrying on' complaints
rm small/filler
eventually grep -q unsaved small/other
kill $!
wait $!
saved=$(srioctl events --from small/other 2>losses | wc -l)
same $((saved + $(sed 's/.*: \([0-9]*\) events could not be saved.*/\1/' losses))) "$(wc -l <shown)"
umount small
