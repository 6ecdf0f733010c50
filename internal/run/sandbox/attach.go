//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Attach mounts folders in a container in which no command has run yet. So the
// container can start while its checkout is still being laid out.
func (b *Box) Attach(binds ...Bind) error {
	var trees []*os.File
	defer func() { closeAll(trees) }()
	for _, bind := range binds {
		tree, err := bind.detachedCopy()
		if err != nil {
			return &os.PathError{Op: "copy the mount of", Path: bind.Source, Err: err}
		}
		trees = append(trees, tree)
	}
	return b.inMountNamespace(func() error {
		for i, tree := range trees {
			if err := unix.MoveMount(int(tree.Fd()), "", unix.AT_FDCWD, binds[i].Target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS); err != nil {
				return &os.PathError{Op: "mount in the sandbox at", Path: binds[i].Target, Err: err}
			}
		}
		// runc clears these flags when it makes the root read-only.
		return os.NewSyscallError("restrict the root", unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: restricted}))
	})
}

const restricted = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV

func (b Bind) detachedCopy() (*os.File, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, b.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, err
	}
	tree, flags := os.NewFile(uintptr(fd), b.Source), &unix.MountAttr{Attr_set: restricted}
	if !b.Writable {
		flags.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, flags); err != nil {
		return nil, errors.Join(err, tree.Close())
	}
	return tree, nil
}

// inMountNamespace runs work on a thread that visits the container's mounts.
// The thread comes back, since it may be the one that /proc/self describes.
func (b *Box) inMountNamespace(work func() error) error {
	home, homeErr := openView("/proc/thread-self")
	inside, insideErr := openView(fmt.Sprint("/proc/", b.PID))
	defer closeAll([]*os.File{home.mounts, home.root, inside.mounts, inside.root})
	if err := cmp.Or(homeErr, insideErr); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = inside.enter()
		}
		if err == nil {
			err = work()
		}
		stranded := home.enter()
		if stranded == nil {
			runtime.UnlockOSThread()
		}
		done <- cmp.Or(err, stranded)
	}()
	return <-done
}

// view is how a process sees files. Under chroot its root is not its namespace's.
type view struct{ mounts, root *os.File }

func openView(process string) (view, error) {
	mounts, mountsErr := os.Open(process + "/ns/mnt")
	root, rootErr := os.Open(process + "/root")
	return view{mounts, root}, cmp.Or(mountsErr, rootErr)
}

func (v view) enter() error {
	if err := unix.Setns(int(v.mounts.Fd()), unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("setns", err)
	}
	if err := v.root.Chdir(); err != nil {
		return err
	}
	return os.NewSyscallError("chroot", unix.Chroot("."))
}
