# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

# The switch's registers, less the ackIDs and the CFG errors that the scan leaves behind.
settings() {
	srioctl dump | sed -n '/^== registers of/,/^$/p' | grep -Ev '^0x(0001[468a]8|020010)'
}

rio scan
settings >/tmp/before
shows '^  all +256 +256$' selftest
settings | diff /tmp/before -
shows '"passed":true.*"triggered":3,"stored":3' selftest --count 3 --json
srioctl selftest --count 1000000 2>/dev/null &
armed() { [ "$(peek switch 0x20008)" != 0x00000000 ]; }
eventually armed
kill $!
fails wait $!
settings | diff /tmp/before -

# Without the route, only maintenance responses still find the host.
simctl poke switch 0x70 0
simctl poke switch 0x74 0xdf
refused 1 'route of 00:s:0002 to the host \(id 0\) is 0xdf and should be port 0' selftest --count 1
simctl poke switch 0x70 0
same "$(peek switch 0x74)" 0x000000df
simctl poke switch 0x1028 0x00550000
shows '00:s:0002 reports to id 0 through its port 0' arm
same "$(peek switch 0x1028)" 0x00000000
simctl set switch lose_reports 1
refused 1 '1 cfg reports came for 2 events' selftest --count 10

simctl set switch jtag_injection off
shows '^  jtag +not injectable$' selftest --count 10
grep -E '^  all +10 +10$' /tmp/out >/dev/null
shows '"passed":true.*"class":"jtag","injectable":false,"triggered":0' selftest --count 4 --json

refused 2 'last port is 17' inject --switch-port 18
refused 2 'cannot be injected' inject --class lane
refused 2 'not a switch' inject --switch 00:e:0003
start=$(srioctl events --last 1 | awk '{ print $1 + 1 }')
srioctl events --follow --since "$start" --class i2c --limit 2 >/tmp/followed &
shows '4 events triggered' inject --class i2c,port --count 4 --switch-port 17 --interval 200000
wait $!
same "$(grep -c '00:s:0002 i2c: checksum$' /tmp/followed)" 2
same "$(srioctl events --since "$start" --switch 00:s:0002 --switch-port 17 | grep -c 'port 17: packet_crc$')" 2
same "$(srioctl events --last 0)$(srioctl events --since 0xffffffffffff)" ''
same "$(srioctl events --json 2>&1 | head -n 1 | cut -c 1-9)" '{"seq":0,'
rio check 1 0
