# shellcheck shell=bash
# Boots Debian's kernel in QEMU, for checks that need what this machine's kernel may lack.
# The guest has no network, and sees this machine's files read-only. Needs Debian on x86-64, and no root.
# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
PATH=$PATH:/usr/sbin:/sbin

# Unpacked, not installed: this machine is not to boot it.
fetch_kernel() {
    local package
    package=$(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: \(linux-image-.*\)/\1/p')
    [ -n "$package" ] || fail "apt knows no linux-image-amd64; this needs Debian, after apt-get update"
    echo "Fetching $package"
    (cd "$work" && apt-get download -qq "$package")
    dpkg-deb --extract "$work"/*.deb "$work/package"
    [ -d "$work/package/lib" ] || ln -s usr/lib "$work/package/lib"
    keep_kernel "$work/package" "${package#linux-image-}"
}

# keep_kernel ROOT VERSION: keeps the image, and the modules under names that sort in the order of loading.
keep_kernel() {
    local module number=100
    depmod --basedir "$1" "$2"
    mkdir -p "$work/kernel/modules" "$tools"
    cp "$1/boot/vmlinuz-$2" "$work/kernel/image"
    modprobe --config /dev/null --dirname "$1" --set-version "$2" --show-depends --all "${modules[@]}" |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
        while read -r module; do cp "$module" "$work/kernel/modules/$((number++))-${module##*/}"; done
    mv "$work/kernel" "$kernel"
}

# The guest's first process. It tells the command's status through the second serial port.
write_init() {
    cat <<END
#!/busybox sh
/busybox --install -s /bin
for module in /modules/*; do insmod \$module; done
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t devtmpfs devtmpfs /host/dev
mount -t tmpfs tmpfs /host/run
IN_GUEST=1 PATH=/usr/bin:/usr/sbin:/bin:/sbin chroot /host /bin/bash -c "\$(cat /command)"
echo \$? >/host/dev/ttyS1
poweroff -f
END
}

make_initramfs() {
    mkdir -p "$work/root/"{bin,host}
    cp -r "$kernel/modules" "$(command -v busybox)" "$work/root"
    { ldd "$work/root/busybox" 2>/dev/null || true; } | # fails for a static one
        awk '{ for (i = 1; i <= NF; i++) if ($i ~ "^/") print $i }' | xargs -r cp --parents -t "$work/root"
    printf '%q ' "$@" >"$work/root/command"
    write_init >"$work/root/init"
    chmod +x "$work/root/init"
    (cd "$work/root" && find . | busybox cpio -o -H newc 2>/dev/null) >"$work/initramfs"
}

# boot CPUS
boot() {
    timeout --foreground 1200 qemu-system-x86_64 -accel tcg -cpu max -smp "$1" -m 1536 -nic none -display none \
        -no-reboot -monitor none -serial stdio -serial "file:$work/status" \
        -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
        -kernel "$kernel/image" -initrd "$work/initramfs" \
        -append 'console=ttyS0 loglevel=3 panic=-1 mitigations=off' </dev/null | sed -u 's/\r$//'
}

# run_in_guest NAME CPUS 'MODULE...' [CHECK...]: runs scripts/NAME-checks there, on the build tree in $BUILD_DIR.
run_in_guest() {
    local tool kernel=$tools/$1-kernel modules
    read -ra modules <<<"virtio_pci 9pnet_virtio 9p $3"
    for tool in qemu-system-x86_64 busybox depmod; do
        have $tool || fail "needs the packages qemu-system-x86, busybox and kmod"
    done
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    [ -d "$kernel" ] || fetch_kernel
    make_initramfs "$PWD/scripts/$1-checks" "$(realpath "${BUILD_DIR:-build}")" "${@:4}"
    boot "$2"
    [ "$(tr -d '\r' <"$work/status")" = 0 ] || fail "failed"
}

# ---- Inside the guest ----

# set_up_guest NAME
set_up_guest() {
    [ -n "${IN_GUEST:-}" ] || fail "run scripts/$1 instead"
    mkdir -m 1777 /run/tmp /dev/shm
    ln -s /proc/self/fd /dev/fd
    export HOME=/run/tmp TMPDIR=/run/tmp
    ip link set lo up
}

# run_checks NAME 'ALL-CHECKS' [CHECK...]: calls check_CHECK for each of those given, or else for all.
run_checks() {
    local check checks=("${@:3}") failed=()
    [ ${#checks[@]} -gt 0 ] || read -ra checks <<<"$2"
    for check in "${checks[@]}"; do
        have "check_$check" || fail "no check '$check'; choose from $2"
        echo "$1: $check"
        "check_$check" || failed+=("$check")
    done
    [ ${#failed[@]} -eq 0 ] || fail "failed: ${failed[*]}"
    echo "$1: passed"
}
