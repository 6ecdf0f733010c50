//go:build linux

package overlay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Options changes how Show presents a folder.
type Options struct {
	// Map, if set, changes who appears to own the files.
	Map *IDMap
}

// Show presents the folder src read-only at the folder dst. Unlike under a
// bind mount, its sockets and pipes lead nowhere. Filesystems that are mounted
// below src do not show. One Unmount of dst undoes it.
//
// It fails with ErrNoIDMap where only Options.Map stands in the way.
func Show(src, dst string, o Options) error {
	var held handles
	defer held.close()
	layer := held.name(src)
	if held.err != nil {
		return held.err
	}
	// The layers need be mounted only while the overlay is made, so dst lends them its place.
	if err := Tmpfs(dst, 0o700); err != nil {
		return err
	}
	view, err := detachedView(layer, dst, o)
	if err == nil {
		defer unix.Close(view)
	}
	if err = errors.Join(err, Unmount(dst)); err == nil {
		err = attach(view, dst)
	}
	if err != nil {
		return fmt.Errorf("show %s: %w", src, err)
	}
	return nil
}

func detachedView(layer, stage string, o Options) (int, error) {
	empty, mapped := filepath.Join(stage, "empty"), filepath.Join(stage, "mapped")
	if err := errors.Join(os.Mkdir(empty, 0o755), os.Mkdir(mapped, 0o755)); err != nil {
		return -1, err
	}
	var held handles
	defer held.close()
	if o.Map != nil {
		if err := o.Map.Clone(layer, mapped); err != nil {
			return -1, err
		}
		layer = held.name(mapped)
	}
	lowers := layer + ":" + held.name(empty)
	if held.err != nil {
		return -1, held.err
	}
	view, err := readOnlyOverlay(lowers)
	if o.Map != nil && errors.Is(err, unix.EINVAL) {
		// Overlays take id-mapped layers since Linux 5.19.
		return -1, fmt.Errorf("%w: %w", ErrNoIDMap, err)
	}
	return view, err
}

func readOnlyOverlay(lowers string) (int, error) {
	fs, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, os.NewSyscallError("fsopen overlay", err)
	}
	defer unix.Close(fs)
	if err = unix.FsconfigSetString(fs, "lowerdir", lowers); err == nil {
		err = unix.FsconfigCreate(fs)
	}
	if err != nil {
		return -1, os.NewSyscallError("make an overlay", err)
	}
	view, err := unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, sealed)
	return view, os.NewSyscallError("fsmount", err)
}

const sealed = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV

func attach(mount int, dst string) error {
	return os.NewSyscallError("move_mount", unix.MoveMount(mount, "", unix.AT_FDCWD, dst, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS))
}
