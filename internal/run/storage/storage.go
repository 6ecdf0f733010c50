//go:build linux

// Package storage makes the one size-limited filesystem that holds all that a sandbox can write.
package storage

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/fault"
)

// The sizes that a volume may have.
const (
	MinSize = 4 << 20
	MaxSize = 4 << 40
)

// Volume is a mounted filesystem that takes host disk only as it fills. It has
// no name on the host, so it goes with its mount namespace, even after a crash.
type Volume struct {
	Dir  string
	Size int64

	device, stateDir string
	root             *os.File

	mu sync.Mutex
	// lost keeps a write error, which the kernel reports only once.
	lost error
}

// Create mounts a new volume at the folder mountDir, on the disk that holds stateDir.
func Create(stateDir, mountDir string, size int64) (*Volume, error) {
	if size < MinSize || size > MaxSize {
		return nil, fault.Misusef("a storage limit of %s is out of range", units.BytesSize(float64(size))).
			WithFix("set limits.storage between %s and %s", units.BytesSize(MinSize), units.BytesSize(MaxSize))
	}
	device, err := formattedDevice(stateDir, size)
	if err != nil {
		return nil, err
	}
	defer device.Close()
	// Nothing here need survive a power cut, so nothing waits for the host's disk.
	const options = "nobarrier,noinit_itable,noauto_da_alloc,no_prefetch_block_bitmaps"
	if err := unix.Mount(device.Name(), mountDir, "ext4", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOATIME, options); err != nil {
		return nil, fmt.Errorf("mount the sandbox's storage at %s: %w", mountDir, err)
	}
	root, err := os.Open(mountDir)
	if err != nil {
		return nil, errors.Join(err, unix.Unmount(mountDir, unix.MNT_DETACH))
	}
	return &Volume{Dir: mountDir, Size: size, device: device.Name(), stateDir: stateDir, root: root}, nil
}

func formattedDevice(stateDir string, size int64) (*os.File, error) {
	file, err := unnamedFile(stateDir)
	if err != nil {
		return nil, hostDiskError(stateDir, err)
	}
	defer file.Close()
	if err = file.Truncate(size); err == nil {
		err = format(file, size)
	}
	if err != nil {
		return nil, hostDiskError(stateDir, err)
	}
	return attachLoop(file)
}

func hostDiskError(dir string, err error) error {
	return fault.Failf("the host's disk at %s is full or failing, and cannot hold the sandbox's files: %w", dir, err).
		WithFix("free some space there, such as with `airlock clean`")
}

// Device returns the path of the block device.
func (v *Volume) Device() string { return v.device }

// Full reports whether the volume has run out of blocks or inodes. It is cheap enough to poll.
func (v *Volume) Full() bool {
	var stat unix.Statfs_t
	if err := unix.Statfs(v.Dir, &stat); err != nil {
		return false
	}
	// The kernel refuses a large write whole, which leaves a little free.
	const largestWrite = 2 << 20
	return stat.Ffree == 0 || int64(stat.Bavail)*blockSize < largestWrite
}

// Sync fails if the host's disk could not take all that was written. The
// volume's files must then not be trusted.
func (v *Volume) Sync() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.lost == nil {
		if err := unix.Syncfs(int(v.root.Fd())); err != nil {
			v.lost = hostDiskError(v.stateDir, err)
		}
	}
	return v.lost
}

// Close discards the volume, so close all that uses it first.
func (v *Volume) Close() error {
	v.dropUnwritten()
	return errors.Join(v.root.Close(), os.NewSyscallError("unmount storage", unix.Unmount(v.Dir, unix.MNT_DETACH)))
}

// dropUnwritten keeps unmounting from first writing out gigabytes. The kernel
// logs each such shutdown, so a volume that holds little is left to flush.
func (v *Volume) dropUnwritten() {
	const shutdown, withoutFlush, much = 0x8004587d, 2, 256 << 20
	var stat unix.Statfs_t
	if unix.Statfs(v.Dir, &stat) == nil && (stat.Blocks-stat.Bfree)*blockSize > much {
		_ = unix.IoctlSetPointerInt(int(v.root.Fd()), shutdown, withoutFlush)
	}
}
