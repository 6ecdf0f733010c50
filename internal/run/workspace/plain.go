//go:build linux

package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// An overlay nearly doubles what a new file costs. So a checkout that is quick
// to write becomes a plain folder, in which changes are found by their marks.

// marks holds how the kernel described each path of a plain checkout before any command ran.
type marks map[string]unix.Stat_t

// fitsPlainly reports whether the base and its history are worth writing out, and take little of the volume.
func (w *Workspace) fitsPlainly() bool {
	const volumeShare = 10
	most, files := w.Work.copies(), w.base.entries
	var volume unix.Statfs_t
	if w.Work == NoWork || len(w.includes) > 0 || !files.within(most) || !w.sizesKnown(files) || unix.Statfs(w.Volume, &volume) != nil {
		return false
	}
	history, names := folderBytes(filepath.Join(w.history, "pack")), uint64(len(files)+len(files.folders()))
	blocks := names + uint64((history+files.bytes())/volume.Bsize)
	return history <= most.bytes && names <= volume.Files/volumeShare && blocks <= volume.Blocks/volumeShare
}

// writePlainly fills the empty folder top with the base and its .git, and marks them.
func (w *Workspace) writePlainly(ctx context.Context, top string) (marks, error) {
	w.files, w.gitDir = top, filepath.Join(top, ".git")
	for _, layer := range w.lowers {
		if err := copyAll(ctx, filepath.Join(layer, topFolder), top, w.user()); err != nil {
			return nil, err
		}
	}
	if err := w.fill(ctx, w.base.entries.appendPaths(nil)); err != nil {
		return nil, err
	}
	m := marks{}
	err := filepath.WalkDir(top, func(full string, _ fs.DirEntry, err error) error {
		if err != nil || full == top {
			return err
		}
		var stat unix.Stat_t
		err = unix.Lstat(full, &stat)
		m[full[len(top)+1:]] = stat
		return os.NewSyscallError("lstat", err)
	})
	return m, cmp.Or(err, awaitTick(top))
}

// awaitTick returns once a change gets a later time than all before it. Linux
// before 6.13 gives one time to all changes within a few milliseconds.
func awaitTick(dir string) error {
	touch := func() (unix.Timespec, error) {
		var stat unix.Stat_t
		err := cmp.Or(os.Chmod(dir, 0o755), unix.Stat(dir, &stat))
		return stat.Ctim, err
	}
	first, err := touch()
	for ; err == nil; time.Sleep(time.Millisecond / 2) {
		var now unix.Timespec
		if now, err = touch(); now != first {
			break
		}
	}
	return err
}

// changed returns the paths under top that are new, gone or touched. A step
// can set a file's size and its other times, but not its inode's change time.
func (m marks) changed(top string) ([]string, error) {
	unseen := maps.Clone(m)
	names, err := differing(top, func(name string, _ fs.DirEntry) bool {
		was, known := m[name]
		delete(unseen, name)
		return known && unchanged(&was, filepath.Join(top, name))
	})
	return slices.AppendSeq(names, maps.Keys(unseen)), err
}

// unchanged asks of a folder only that it is still one and open to its owner, since its files speak for themselves.
func unchanged(was *unix.Stat_t, full string) bool {
	var is unix.Stat_t
	if unix.Lstat(full, &is) != nil || is.Mode&unix.S_IFMT != was.Mode&unix.S_IFMT {
		return false
	}
	if is.Mode&unix.S_IFMT == unix.S_IFDIR {
		return is.Mode&0o500 == 0o500
	}
	return is.Ino == was.Ino && is.Ctim == was.Ctim
}
