//go:build linux

// Package overlay mounts layered views of folders. Its callers are root, in a
// mount namespace of their own, with a /proc that matches their PID namespace.
package overlay

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Mount stacks lowers, topmost first, at dst, with nosuid and nodev. Writes go
// to upper, which shares a filesystem with the empty folder work. With no
// upper the view is read-only, and the kernel wants two lowers or more.
//
// The view is disposable: it never flushes upper, and work serves only once.
func Mount(lowers []string, upper, work, dst string) error {
	var held handles
	defer held.close()
	names := make([]string, len(lowers))
	for i, lower := range lowers {
		names[i] = held.name(lower)
	}
	// Distributions differ in these defaults. Without redirects, renaming a folder fails.
	options := "lowerdir=" + strings.Join(names, ":") + ",index=off,metacopy=off,redirect_dir=on"
	flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV)
	if upper == "" {
		flags |= unix.MS_RDONLY
	} else {
		options += ",volatile,upperdir=" + held.name(upper) + ",workdir=" + held.name(work)
	}
	if held.err != nil {
		return held.err
	}
	if len(options) >= os.Getpagesize() {
		return fmt.Errorf("mount an overlay at %s: %d layers are too many for the kernel", dst, len(lowers))
	}
	if err := unix.Mount("overlay", dst, "overlay", flags, options); err != nil {
		return &os.PathError{Op: "mount an overlay at", Path: dst, Err: err}
	}
	return nil
}

// Unmount detaches the mount at dst, and all that is under it.
func Unmount(dst string) error {
	if err := unix.Unmount(dst, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); err != nil {
		return &os.PathError{Op: "unmount", Path: dst, Err: err}
	}
	return nil
}

// handles names folders by descriptor. Such a name needs no escaping, is
// short, and tells the sandbox's mount table nothing of the host's paths.
type handles struct {
	fds []int
	err error
}

func (h *handles) name(dir string) string {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		h.err = errors.Join(h.err, &os.PathError{Op: "open the folder", Path: dir, Err: err})
		return ""
	}
	h.fds = append(h.fds, fd)
	return "/proc/self/fd/" + strconv.Itoa(fd)
}

func (h *handles) close() {
	for _, fd := range h.fds {
		_ = unix.Close(fd)
	}
}
