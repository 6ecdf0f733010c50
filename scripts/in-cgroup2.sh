#!/usr/bin/env bash
# Runs a program as root in an amd64 virtual machine that has only cgroup v2.
# The guest boots the distribution's kernel, sees this machine's files read-only, and has no network.
# Usage: scripts/in-cgroup2.sh PROGRAM [ARGUMENT...]   (`make test-cgroup2` gives it to go test -exec)
# QEMU_ACCEL=kvm is much faster, where the machine has it.
set -euo pipefail

source=$(realpath "$(dirname "$0")/..")
tools=$(realpath -m "${AIRLOCK_TOOLS:-$source/.tools}")
kernel=$tools/kernel
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fetch_kernel() {
	local packages
	# Debian has the first name and Ubuntu the second. The kernel is unpacked, never installed.
	packages=$(apt-cache depends --recurse --important linux-image-amd64 linux-image-generic |
		grep -E '^linux-(image|modules|modules-extra)-[0-9].*[0-9]-(amd64|generic)$')
	(cd "$work" && xargs apt-get -qq download <<<"$packages")
	for package in "$work"/*.deb; do dpkg -x "$package" "$work/kernel"; done
	[[ -d $work/kernel/lib ]] || ln -s usr/lib "$work/kernel/lib"
	depmod -b "$work/kernel" "$(ls "$work/kernel/lib/modules")"
	mv "$work/kernel" "$kernel"
}

make_initramfs() {
	local release module
	release=$(ls "$kernel/lib/modules")
	mkdir -p "$work"/initramfs/{modules,dev,host,disk}
	cp /bin/busybox "$work/initramfs"
	for module in virtio_pci virtio_blk 9pnet_virtio 9p crc32c_generic ext4 overlay loop; do
		modprobe -d "$kernel" -S "$release" --show-depends "$module" 2>/dev/null || true
	done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
		cp "$module" "$work/initramfs/modules"
		basename "$module"
	done >"$work/initramfs/order"
	cat >"$work/initramfs/init" <<-'EOF'
		#!/busybox sh
		set -e
		/busybox --install -s /
		export PATH=/
		mount -t devtmpfs dev /dev
		for module in $(cat /order); do insmod "/modules/$module" 2>/dev/null || true; done
		mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
		mount -t ext4 /dev/vda /disk
		for dir in var etc; do
			mkdir /disk/$dir /disk/$dir.work
			mount -t overlay -o lowerdir=/host/$dir,upperdir=/disk/$dir,workdir=/disk/$dir.work overlay /host/$dir
		done
		mount --bind /disk/tmp /host/tmp
		mkdir -m 1777 /disk/var.tmp
		mount --bind /disk/var.tmp /host/var/tmp
		# What the program needs may lie in a folder that is now covered.
		mkdir /whole
		mount --bind /host /whole
		while read -r dir; do
			mkdir -p "/host$dir"
			mount --bind "/whole$dir" "/host$dir"
		done </needed
		mount --move /dev /host/dev
		mkdir /host/dev/pts /host/dev/shm
		ln -s /proc/self/fd /host/dev/fd
		mount -t devpts -o ptmxmode=666 devpts /host/dev/pts
		mount -t tmpfs tmpfs /host/dev/shm
		mount -t tmpfs -o mode=755 tmpfs /host/run
		mount -t proc proc /host/proc
		mount -t sysfs sysfs /host/sys
		mount -t cgroup2 -o nsdelegate cgroup2 /host/sys/fs/cgroup
		# As under systemd, the program starts in a leaf that holds processes.
		echo +cpu +memory +pids >/host/sys/fs/cgroup/cgroup.subtree_control
		mkdir /host/sys/fs/cgroup/job
		echo $$ >/host/sys/fs/cgroup/job/cgroup.procs
		ip link set lo up
		exec switch_root /host /bin/bash /tmp/job
	EOF
	printf '%s\n' "$source" "$tools" >"$work/initramfs/needed"
	chmod +x "$work/initramfs/init"
	(cd "$work/initramfs" && find . | cpio --quiet -o -H newc) >"$work/initramfs.cpio"
}

make_disk() {
	mkdir -p "$work/disk/tmp/home"
	chmod 1777 "$work/disk/tmp"
	cp "$1" "$work/disk/tmp/program"
	printf '#!/bin/bash\nexec %q -d %q "$@"\n' "$(command -v modprobe)" "$kernel" >"$work/disk/tmp/modprobe"
	chmod +x "$work/disk/tmp/modprobe"
	{
		# The kernel loads its other modules when they are first used, as on a real machine.
		echo 'echo /tmp/modprobe >/proc/sys/kernel/modprobe'
		echo 'ulimit -Hn 524288' # as systemd sets it
		printf 'export %q\n' "PATH=$PATH" HOME=/tmp/home "GOMODCACHE=$(go env GOMODCACHE)" CGO_ENABLED=0 \
			"AIRLOCK_TOOLS=$tools" "AIRLOCK_TEST_BINARY=${AIRLOCK_TEST_BINARY:-}"
		printf 'cd %q\n' "$PWD"
		printf '%q ' /tmp/program "${@:2}"
		printf '</dev/null\necho $? >/dev/ttyS1\n/bin/busybox poweroff -fn\n'
	} >"$work/disk/tmp/job"
	mkfs.ext4 -q -d "$work/disk" "$work/disk.img" 40G >/dev/null
}

[[ -d $kernel ]] || fetch_kernel
make_initramfs
make_disk "$@"
qemu-system-x86_64 -accel "${QEMU_ACCEL:-tcg}" -cpu max -smp 2 -m 4G -nodefaults -display none -no-reboot \
	-kernel "$kernel"/boot/vmlinuz-* -initrd "$work/initramfs.cpio" -append 'console=ttyS0 quiet loglevel=0 panic=-1 mitigations=off' \
	-drive "file=$work/disk.img,format=raw,if=virtio,cache=unsafe" \
	-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
	-serial stdio -serial "file:$work/status" </dev/null 2>"$work/qemu.log" | tr -d '\r' || cat "$work/qemu.log" >&2
status=$(tr -dc 0-9 <"$work/status")
exit "${status:-3}"
