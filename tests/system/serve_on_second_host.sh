#!/bin/sh
# Usage, inside scripts/two-hosts: serve_on_second_host.sh YONDER NODE PROGRAM...
#
# Runs PROGRAM on the first host with the devices of the second, which NODE names.
set -eu
yonder=$1 node=$2
shift 2

mkfifo "$TMPDIR/announcement"
"$(dirname "$0")/../../scripts/on-second-host" "$yonder" serve --listen "$node" >"$TMPDIR/announcement" &
exec 3<"$TMPDIR/announcement"
read -r _ <&3
YONDER_LOG=info "$yonder" run --on "$node" -- "$@"
