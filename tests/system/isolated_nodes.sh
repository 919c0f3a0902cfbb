#!/bin/sh
# Usage, inside scripts/two-hosts: isolated_nodes.sh YONDER PROGRAM...
#
# Runs PROGRAM on three nodes, each wired to the first host alone and with no route to the others.
set -eu
yonder=$1 nodes=
shift

for number in 1 2 3; do
    node=node$number net=10.78.$number
    ip netns add "$node"
    ip link add name "$node" type veth peer name eth0 netns "$node"
    ip address add "$net.1/24" dev "$node"
    ip -netns "$node" address add "$net.2/24" dev eth0
    ip link set "$node" up
    ip -netns "$node" link set eth0 up
    mkfifo "$TMPDIR/$node"
    ip netns exec "$node" "$yonder" serve --listen "$net.2" >"$TMPDIR/$node" &
    read -r _ <"$TMPDIR/$node"
    nodes=$nodes,$net.2
done
YONDER_LOG=info "$yonder" run --on "${nodes#,}" -- "$@"
