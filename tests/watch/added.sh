# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

# route SWITCH ID PORT...
route() {
	switch=$1
	shift
	while [ $# != 0 ]; do
		simctl poke "$switch" 0x70 "$1"
		simctl poke "$switch" 0x74 "$2"
		shift 2
	done
}

is_healthy() {
	srioctl fabric >/tmp/out && ! grep '\[' /tmp/out >/dev/null
}

# The rack has its own ids and routes, and only node1 has a tag.
for n in 1 2 3 4; do simctl poke node$n 0x60 0x2${n}002$n; done
simctl poke node1 0x6c 0x51
route switch 0 0 0x21 1 0x22 2 0x23 3 0x24 4
route leaf 0 7 0x24 2
add-device 0x21 0xff 9 FMD_MAST
add-device 0x22 0xff 0 null
add-device 0x23 0xff 7 ''
add-device 0x24 0xff 0 'rack:2:1 dsp'

same "$(srioctl fabric | sed 's/ fffe:0001//')" 'rapidio0, id 0
`-- switch@0 switch CPS-1848, hop 0 [tag-shared]
    |-- port 0, 4x: towards the host
    |-- port 1, 4x: FMD_MAST endpoint, id 33
    |-- port 2, 4x: null endpoint, id 34
    |-- port 3, 4x: 00:e:0007 endpoint, id 35
    `-- port 4, 4x: switch@0.4 switch CPS-1848, hop 1 [tag-shared]
        |-- port 2, 4x: rack:2:1 dsp endpoint, id 36
        `-- port 7, 4x: towards the host'
same "$(peek switch 0x70) $(peek leaf 0x70)" '0x00000024 0x00000024'
shows '^== registers of switch@0.4$' dump

same "$(srioctl read fmd_mast 0x6c)" 0x00000051
same "$(srioctl read switch@0.4 0x14)" 0x00001207
shows 'from id 36$' doorbell 'rack:2:1 dsp' 5 --echo
printf abcd >/tmp/data
shows verified dma write null 0 /tmp/data --verify
same "$(srioctl atomic null 0 increment)" 0x61626364
same "$(simctl memory node2 0 4 | sed 's/.*=//')" 61626365
refused 2 'is a switch' doorbell switch@0 1
refused 2 'no device has that name' read FMD_SLAVE 0

shows '^switch@0.4 reports to id 0 through its port 7$' arm
shows '^switch@0.4: passed' selftest --count 5
shows 'port-write tag 0x0 i2c: checksum$' events --class i2c

# The kernel is told another tag than the switch holds, and two names.
simctl poke switch 0x6c 0x60
add-device 0x55 0 0x61 Spine
add-device 0x21 0 0x62 top
add-device 0x21 0xff 0 fmd_mast
is_healthy
shows '^`-- top switch CPS-1848, hop 0, alias Spine$' fabric
shows 'port 1, 4x: FMD_MAST .*, alias fmd_mast$' fabric
shows triggered inject --class lt --switch spine
shows 'port-write top lt: .*unsupported' events --switch spine

# A device that lacks a tag has not been reset, until its id or its routes are gone too.
start_watch --heal
sleep 1
same "$(grep -vc started /tmp/watch)" 0
for n in 1 2 4; do
	simctl reset node$n
	eventually has_told "healed at id $((0x20 + n))"
	rio check 0x2$n 0
done
same "$(peek node1 0x6c) $(peek node2 0x6c)" '0x00000051 0x00000000'
for switch in leaf switch; do
	: >/tmp/watch
	simctl reset $switch
	eventually has_told 'healed at .*routes'
	eventually is_healthy
	rio check 0x24 0
done
stop_watch

simctl poke node2 0x60 0xffffff
shows 'port 2, 4x: null .* \[reset\]$' fabric
simctl link leaf:7 down
shows 'port 4 \[down\]: rack:2:1 dsp .* \[unreachable\]$' fabric
route switch 0x23 0xdf
shows 'port 3, 4x: 00:e:0007 .* \[no-route\]$' fabric

simctl link leaf:7 up
route switch 0x23 4
route leaf 0x23 7
shows 'port 3, 4x: 00:e:0007 .* \[no-route\]$' fabric
refused 1 'goes round in a circle' route trace 0x23
