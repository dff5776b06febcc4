# shellcheck shell=busybox
# SPDX-License-Identifier: GPL-2.0

registers() {
	for offset in 0x68 0x6c 0x70 0x78 0xe00000 0xe10000 0xe103fc; do peek switch $offset; done
	for n in 1 2 3; do peek node$n 0x60 && peek node$n 0x6c; done
}

# Looking changes nothing, and needs no scan.
running_rack
simctl poke node3 0x60 0xffffff
simctl poke switch 0xe0008c 0xde
simctl write node1 0x22 0 256 count=20000 gap=50000 kind=nwrite_r >/tmp/theirs &
theirs=$!
before=$(registers)
shows 'port 2, 4x: card@0.2 endpoint .*, id 34$' fabric
shows '^switch@0: id 34 to port 2 \(card@0.2\)$' route
shows '^srio_device_up\{mport="0",device="card@0.3",kind="card"\} 1$' metrics
shows '^switch@0 +2 +card@0.2 +4x' counters
shows '^id = 0x22$' save
complains 'card@0.3 at switch@0 port 3: it has no id'
shows '^card@0.3: set the id to 1$' up --dry-run
grep -v 'changes to make' /tmp/out >/tmp/foreseen
same "$(registers) $(listed)" "$before 0"

# A host that is there keeps its lock, and one that is not loses it.
simctl poke switch 0x68 0x21
refused 1 'the host with id 33 holds its lock' up
same "$(peek switch 0x68) $(id_of node3)" '0x00000021 255'
simctl poke switch 0x68 0x21
wait $theirs
grep -x done=20000 /tmp/theirs || fail "their traffic suffered: $(cat /tmp/theirs)"
rmmod srio
modprobe srio
simctl write node1 0x22 0 256 count=5000 gap=50000 kind=nwrite_r >/tmp/theirs &
theirs=$!
srioctl up | grep -v 'changes made' | diff /tmp/foreseen -
kill -0 $theirs
wait $theirs
grep -x done=5000 /tmp/theirs || fail "their traffic suffered: $(cat /tmp/theirs)"
same "$(simctl ids | xargs) $(listed)" 'node1 33 node2 34 node3 1 4'
talks
unchanged
for holder in 9 0; do
	simctl poke switch 0x68 $holder
	simctl poke node2 0x68 $holder
	complains "locked by id $holder"
	shows "clear the lock that id $holder left" up
	same "$(peek switch 0x68) $(peek node2 0x68)" '0x0000ffff 0x0000ffff'
done
simctl poke switch 0x68 0x21
shows 'clear the lock that id 33 left' up --break-locks

# One that is only busy is waited for.
simctl poke switch 0x68 9
simctl after 500000000 poke switch 0x68 9
unchanged
same "$(peek switch 0x68)" 0x0000ffff

# The kernel's files and clients work.
find /sys/bus/rapidio/devices/*/ -maxdepth 1 -type f ! -name config -perm -400 -exec cat {} + >/dev/null
modprobe rio_cm
modprobe rionet
ip link set eth0 up
eventually [ "$(count node2 doorbells_received)" != 0 ]
rmmod rionet rio_cm
rio check 0x22 0

# A port that passes only maintenance is no healthy one.
for end in switch:0x17c node1:0x15c; do
	simctl poke "${end%:*}" "${end#*:}" $(($(peek "${end%:*}" "${end#*:}") & ~0x600000))
	complains 'port 1 to .*not enabled'
	shows 'enable port' up
done

# The host does not take a card's id.
printf 'version = 1\nhost_id = 0x22\n' >/tmp/rack.toml
refused 1 "port 2: the host's id 34 is routed there" up /tmp/rack.toml --dry-run
refused 1 "port 2: the host's id 34 is routed there" up /tmp/rack.toml
shows '^port +rapidio0, id 0$' status
healthy

# A silent card is named, and holds up no other.
simctl reset node1
simctl reset node3
simctl mute node1 on
refused 1 'not every card' up
grep -E 'port 1 to 00:e:.*: the link is up, but the device is silent' /tmp/out
same "$(id_of node3)" 1
simctl mute node1 off
srioctl up
same "$(id_of node1)" 33

# Of two cards with one id, the one that is served keeps it.
simctl poke node1 0x60 0x220022
complains 'port 1: it has the duplicate id 34, like .* port 2'
shows 'change the id from 34 to 33' up
talks

# The cards outlive a reset of their switch.
simctl reset switch
eventually srioctl status >/dev/null 2>&1
srioctl up
talks
healthy
# Also those whose own packets have stopped them meanwhile.
simctl write node1 0x22 0 256 kind=nwrite count=7 >/dev/null
simctl reset switch
eventually srioctl status >/dev/null 2>&1
simctl write node1 0x22 0 256 kind=nwrite >/dev/null
srioctl up
talks
healthy

# A card that has the host's id keeps its route.
rmmod srio
modprobe srio hdid=0x22
refused 1 "port 2: the host's id 34 is routed there" up
same "$(id_of node2)" 34
talks
