//go:build linux

package overlay

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Tmpfs mounts an empty folder in memory at dir, with nosuid and nodev.
func Tmpfs(dir string, mode os.FileMode) error {
	if err := unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf("mode=%#o", uint32(mode))); err != nil {
		return &os.PathError{Op: "mount at", Path: dir, Err: err}
	}
	return nil
}

// Bind makes src appear at dst too. Its sockets stay alive, so a host folder enters a sandbox by Show.
func Bind(src, dst string) error {
	if err := unix.Mount(src, dst, "", unix.MS_BIND, ""); err != nil {
		return &os.LinkError{Op: "bind", Old: src, New: dst, Err: err}
	}
	return nil
}
