//go:build linux

package overlay

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrNoIDMap means that the kernel or the folder's filesystem cannot change owners in a mount.
var ErrNoIDMap = errors.New("no id-mapped mounts here")

// Owner is a user and a group.
type Owner struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

// IDMap makes two owners trade places in a mount, and leaves all others as they are.
type IDMap struct{ namespace *os.File }

// NewIDMap makes what host owns appear as sandbox's. One map serves many
// mounts, and they outlive it.
func NewIDMap(host, sandbox Owner) (*IDMap, error) {
	// Only a process can make a user namespace. This one is traced, so it
	// stops before its first instruction, for as long as this thread lives.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	holder, err := os.StartProcess("/proc/self/exe", []string{"airlock", "--help"}, &os.ProcAttr{Env: []string{}, Sys: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: swap(host.UID, sandbox.UID),
		GidMappings: swap(host.GID, sandbox.GID),
		Ptrace:      true,
	}})
	if err != nil {
		return nil, fmt.Errorf("%w: make a user namespace: %w", ErrNoIDMap, err)
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Pid))
	reap(holder)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoIDMap, err)
	}
	return &IDMap{namespace}, nil
}

func reap(holder *os.Process) {
	defer holder.Release()
	_ = holder.Kill()
	for {
		// A traced process reports its stop too.
		var status unix.WaitStatus
		_, err := unix.Wait4(holder.Pid, &status, 0, nil)
		if !errors.Is(err, unix.EINTR) && (err != nil || !status.Stopped()) {
			return
		}
	}
}

// Close frees the map.
func (m *IDMap) Close() error { return m.namespace.Close() }

// Clone mounts src read-only at dst with its owners mapped. The result is a
// bind mount: use it as an overlay's layer, and never hand it to a sandbox.
func (m *IDMap) Clone(src, dst string) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, src, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return &os.PathError{Op: "clone the mount of", Path: src, Err: err}
	}
	defer unix.Close(tree)
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP | sealed, Propagation: unix.MS_PRIVATE, Userns_fd: uint64(m.namespace.Fd())}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &attr); err != nil {
		return fmt.Errorf("%w: %w", ErrNoIDMap, err)
	}
	return attach(tree, dst)
}

func swap(a, b int) []syscall.SysProcIDMap {
	const ids = math.MaxUint32
	if a == b {
		return []syscall.SysProcIDMap{{Size: ids}}
	}
	low, high := min(a, b), max(a, b)
	ranges := []syscall.SysProcIDMap{{ContainerID: a, HostID: b, Size: 1}, {ContainerID: b, HostID: a, Size: 1}}
	for _, same := range [][2]int{{0, low}, {low + 1, high}, {high + 1, ids}} {
		if size := same[1] - same[0]; size > 0 {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: same[0], HostID: same[0], Size: size})
		}
	}
	return ranges
}
