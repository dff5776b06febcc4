# shellcheck shell=busybox
# SPDX-License-Identifier: GPL-2.0

# tells PATTERN COMMAND...
tells() {
	awaited=$1
	shift
	: >/tmp/watch
	"$@"
	eventually has_told "$awaited"
}

serves() {
	srioctl doorbell "$(id_of "$1")" 1 --echo >/dev/null
}

# A card, and then a switch with its cards, come late.
simctl link node3 down
simctl link leaf:9 down
srioctl up >/dev/null
same "$(listed)" 6
start_watch --heal
simctl mute node3 on
tells 'not added: .* port 1: the link is up, but the device is silent' simctl link node3 up
tells ': added at id' simctl mute node3 off
serves node3
tells ': added at id' simctl link leaf:9 up
same "$(listed)" 10
talks
healthy
ids=$(simctl ids)

# Cards go, and others of their kind take their places.
for node in node2 node4 node6; do
	tells ": removed from id $(id_of $node)$" simctl link $node down
	same "$(listed)" 9
	# What is sent to it blocks nobody.
	simctl write node1 "$(id_of $node)" 0 256 kind=nwrite count=500 >/dev/null
	talks except=$node
	simctl reset $node
	tells ': added at id' simctl link $node up
	serves $node
done
tells 'removed' simctl link leaf:9 down
same "$(listed)" 7
tells 'added' simctl link leaf:9 up
eventually is_healthy
same "$(listed) $(simctl ids)" "10 $ids"
talks

# Two cards that keep their ids change slots, and a spare comes with the id of a third.
tells 'port 2: down' sh -c 'simctl link node5 down; simctl link node6 down'
for offset in 0x60 0x6c; do
	value=$(peek node5 $offset)
	simctl poke node5 $offset "$(peek node6 $offset)"
	simctl poke node6 $offset "$value"
done
tells 'added' sh -c 'simctl link node5 up; simctl link node6 up'
eventually is_healthy
talks
tells 'port 1: down' simctl link node3 down
simctl poke node3 0x60 "$(peek node1 0x60)"
simctl poke node3 0x6c 0x777
tells 'added' simctl link node3 up
eventually is_healthy
talks
same "$(listed)" 10

# A switch of any family gets its routes and groups back, with the edits made meanwhile.
srioctl route group 0x80 "$(id_of node2)" "$(id_of node3)" "$(id_of node5)" "$(id_of node6)" "$(id_of node4)"
srioctl route set switch@0.1 "$(id_of node5)" 5
srioctl route >/tmp/routes
sleep 1
for switch in plain rxs leaf top; do
	tells 'healed at .*routes' simctl reset $switch
	eventually is_healthy
	srioctl route | diff /tmp/routes -
	talks
done

# A loop is cut, and its spare link takes over.
simctl link rxs:6 down
reaches_node6() { [ "$(srioctl route trace "$(id_of node6)" 2>&1 | wc -l)" = 4 ]; }
eventually reaches_node6
eventually is_healthy
talks
serves node6
simctl link rxs:6 up
sleep 2
same "$(listed)" 10
healthy

# A card hangs under traffic, two switches away.
simctl retry node5 on
simctl write node1 "$(id_of node5)" 0 256 kind=nwrite count=30000 gap=100000 >/dev/null &
flood=$!
eventually has_told 'port 1: stalled'
head -c 65536 /dev/urandom >/tmp/image
for _ in 1 2 3 4 5; do
	usleep 400000
	srioctl dma write "$(id_of node6)" 0 /tmp/image --verify >/dev/null
done
tells 'port 2: down' simctl link node6 down
simctl link node6 up
wait $flood
tells 'port 1: up' simctl retry node5 off
eventually is_healthy
talks

# A card's output stops, and nothing shows at its switch.
stop_output() {
	simctl ackids node3 "$(simctl port plain:1 | sed -n 's/^outbound=//p')" \
		$((($(simctl port plain:1 | sed -n 's/^inbound=//p') + 9) % 32))
}
tells 'healed at .*ackIDs' stop_output
serves node3

# With no watch, looking at it again and again does not cut its switch off.
stop_watch
simctl retry node5 on
simctl write node1 "$(id_of node5)" 0 256 kind=nwrite count=50 >/dev/null
for _ in 1 2 3; do complains 'port 1 to .*takes no packets'; done
same "$(wc -l </tmp/out)" 1
simctl retry node5 off
stop_output
srioctl up
talks
start_watch --heal

# Another kind of card is a new one.
simctl set node1 identity 0x0002fffe
tells 'added at id' simctl reset node1
grep -x 0x0002 /sys/bus/rapidio/devices/*/did
serves node1

# Idle, it leaves the selection of a route alone. It leaves no port locked out.
sleep 1
for _ in $(seq 400); do
	simctl poke plain 0x70 77
	usleep 30000
	same "$(peek plain 0x70)" 0x0000004d
done
simctl link node3 down
usleep 500000
same $(($(peek plain 0x17c) & 2)) 2
stop_watch
same $(($(peek plain 0x17c) & 2)) 0
