#!/bin/sh
# Usage, inside scripts/two-hosts: change_the_rate.sh YONDER GUEST
#
# Uploads on a link without a limit, and then on one of 400 Mbit/s. Each step's log goes to a file of its name.
set -eu
yonder=$1 guest=$2

step() {
    YONDER_LOG=debug "$yonder" run --on second -- "$guest" "$2" 2>"$1"
}

mkfifo "$TMPDIR/announcement"
"$(dirname "$0")/../../scripts/on-second-host" "$yonder" serve --listen second >"$TMPDIR/announcement" &
exec 3<"$TMPDIR/announcement"
read -r _ <&3
step first long_noise_upload
tc qdisc add dev eth0 root tbf rate 400mbit burst 64k latency 50ms
step slowed sparse_uploads
step last sparse_uploads
