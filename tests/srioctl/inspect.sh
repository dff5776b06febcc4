# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

shows '^    [|]-- port 2, 4x: card@0.2 endpoint .* \[no-id\]$' fabric
shows '^link +up, 4x at 3125 Mbaud$' status
fails grep "$(printf '\033')" /tmp/out
rio scan

same "$(srioctl read 00:S:0002 0)" 0x03740038
srioctl write 2 0x6c 0xfffe0004
same "$(peek node2 0x6c)" 0xfffe0004
same "$(srioctl --json read 2 108)" '{"offset":108,"value":4294836228}'
same "$(srioctl read local 0 --count 3 | wc -l)" 3
same "$(srioctl doorbell 3 0xbeef --echo --count 2 | uniq -c | xargs)" '2 doorbell 0xbeef from id 3'
# Another card rings the same value for 3 s, which neither passes for the echo nor prolongs the wait.
simctl set node1 echo off
simctl doorbell node2 host 7 count=300 gap=10000000 >/dev/null &
refused 1 'id 1 took the doorbell, but sent none back within 200 ms' doorbell 1 7 --echo --timeout 200
same "$(srioctl doorbell 3 7 --echo --count 20 | uniq -c | xargs)" '20 doorbell 0x0007 from id 3'
wait $!
simctl set node1 echo on
refused 1 'reading 0x0 of id 9: no answer' read 9 0
refused 2 '8-bit ids' read 0x100 0
refused 2 'no device 00:s:0009' read 00:s:0009 0
refused 2 'only with a device id' read local 0 --hops 0
refused 1 'refuses' write local 0x13000 0
refused 3 'no port 7' status --port 7
# The controller keeps that read for longer than its caller waited, and only then reports it.
eventually sh -c "srioctl events --kind error | grep 'error .*response_timeout' >/dev/null"
shows 'error .*response_timeout' events --kind error

shows '^`-- 00:s:0002 switch CPS-1848, hop 0$' fabric
shows '^    [|]-- port 2, 4x: 00:e:0004 endpoint .*, id 2$' fabric
simctl link node1 down
simctl narrow node2 1
simctl mute node3 on
shows 'port 1 \[down\]: 00:e:0003 .* \[unreachable\]$' fabric
shows 'port 2, 1x: ' fabric
shows 'port 3, 4x: .* \[silent\]$' fabric
shows '"00:s:0002" -- "00:e:0003" \[label="port 1\\ndown", color=red\];' fabric --dot
shows '"port":1,"width":null,"problems":\["down"\]' fabric --json
simctl link node1 up
simctl mute node3 off

# An unreported error, an entry in the switch's log and a link-response all survive a dump.
simctl poke switch 0x20010 0x8
simctl poke switch 0x1a0 4
stored=$(srioctl events --kind port-write,link | md5sum)
shows '^0x020010 0x00000008$' dump
fails grep 'not available' /tmp/out
shows '^\{"section":"status","content":\{"port":0' dump --json
same "$(peek switch 0x20010)" 0x00000008
same $(($(peek switch 0x1a4) >> 31)) 1
same "$(srioctl events --kind port-write,link | md5sum)" "$stored"

# Whoever may only read the devices can look, and change nothing.
chmod 644 /dev/srio0 /dev/rio_mport0
mkdir -p /etc
echo 'viewer:x:1000:1000::/:/bin/sh' >>/etc/passwd
su viewer -c 'srioctl status && srioctl events && srioctl fabric' >/dev/null
for command in 'write 1 0x6c 0' 'doorbell 1 1' 'atomic 1 0 set' arm inject selftest watch reset-partner; do
	status=0
	su viewer -c "srioctl $command" 2>/tmp/error || status=$?
	same "$command $status $(grep -c 'Permission denied' /tmp/error)" "$command 3 1"
done

simctl link host down
refused 1 'carries no traffic' status
simctl link host up
eventually srioctl status >/dev/null
shows 'link +up at 4x after [0-9]+ us \(link-down\)' events --last 20
simctl mute switch on
refused 1 'carries no traffic' status
simctl mute switch off
eventually srioctl status >/dev/null

same "$(count switch reset_requests_received)" 0
srioctl reset-partner
same "$(count switch reset_requests_received)" 4
shows '^last recovery +partner-reset' status
rio check 1 0
