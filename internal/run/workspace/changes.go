//go:build linux

package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/fault"
)

// changedRoots returns the topmost paths of the checkout that may differ from
// the base. Every parent of a root is a real folder of the base's.
func (w *Workspace) changedRoots() ([]string, error) {
	roots, err := w.changedIn(w.current)
	if err == nil && w.setup != nil {
		var earlier []string
		earlier, err = w.changedIn(w.setup.generation)
		roots = append(roots, earlier...)
	}
	return topmost(roots), err
}

// changedIn reads only an overlay's upper layer, so its cost there follows the change and not the checkout.
func (w *Workspace) changedIn(g generation) ([]string, error) {
	top := filepath.Join(g.upper, topFolder)
	if g.marks == nil {
		return differing(top, func(name string, d fs.DirEntry) bool {
			return d.IsDir() && w.hadFolder(name) && mergesPlainly(filepath.Join(top, name))
		})
	}
	names, err := g.marks.changed(top)
	for i, name := range names {
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			if !w.hadFolder(parent) {
				names[i] = parent
			}
		}
	}
	return names, err
}

// differing returns the topmost paths under top of which same says no.
func differing(top string, same func(name string, d fs.DirEntry) bool) (names []string, err error) {
	err = filepath.WalkDir(top, func(full string, d fs.DirEntry, err error) error {
		if err != nil || full == top || same(full[len(top)+1:], d) {
			return err
		}
		if names = append(names, full[len(top)+1:]); d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return names, tooDeep(err, top)
}

// hadFolder reports whether the base's layers may have files in a folder of this name.
func (w *Workspace) hadFolder(name string) bool {
	return len(w.base.entries.under(name)) > 0 || !w.base.entries.has(name) && (w.includes.below(name) || w.includes.covers(name))
}

// mergesPlainly reports whether an upper folder is open to its owner and still
// shows what lies below it: it was neither made anew nor moved here.
func mergesPlainly(dir string) bool {
	for _, mark := range []string{opaqueMark, redirectMark} {
		if _, err := unix.Lgetxattr(dir, mark, nil); !errors.Is(err, unix.ENODATA) {
			return false
		}
	}
	info, err := os.Lstat(dir)
	return err == nil && info.Mode()&0o500 == 0o500
}

// found is one thing that the steps left.
type found struct {
	path string
	mode fs.FileMode
	size int64
}

func (f found) storable() bool { return f.mode.IsRegular() || f.mode.Type() == fs.ModeSymlink }

// maxNameBytes bounds the memory for the names of all that the steps left: some millions of files.
const maxNameBytes = 256 << 20

// walk lists all under the roots of top, parents first. It follows no link.
func walk(ctx context.Context, top string, roots []string) ([]found, error) {
	var all []found
	nameBytes := 0
	visit := func(full string, d fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if nameBytes += len(full); nameBytes > maxNameBytes {
			return fault.Refusef("the steps left too many files to list, such as %.200q", full[len(top)+1:]).WithFix("delete them in the last step")
		}
		all = append(all, found{full[len(top)+1:], info.Mode(), info.Size()})
		return nil
	}
	for _, root := range roots {
		full := filepath.Join(top, root)
		if _, err := os.Lstat(full); absent(err) {
			continue
		}
		if err := filepath.WalkDir(full, visit); err != nil {
			return nil, tooDeep(err, top)
		}
	}
	return all, nil
}

// walkAll lists all that is in top.
func walkAll(ctx context.Context, top string) ([]found, error) {
	names, err := readNames(top)
	if err != nil {
		return nil, err
	}
	return walk(ctx, top, names)
}

func tooDeep(err error, top string) error {
	if long, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, unix.ENAMETOOLONG) {
		return fault.Refusef("the path that starts %.200q is too long for git", long.Path[len(top)+1:]).WithFix("delete it in the last step")
	}
	return err
}

// makeSafeForGit opens up what its owner could not read, and removes pipes and
// sockets, on which git would wait for ever.
func makeSafeForGit(top string, all []found) error {
	if err := os.Chmod(top, 0o755); err != nil {
		return err
	}
	for _, f := range all {
		var err error
		switch full := filepath.Join(top, f.path); {
		case f.mode.IsDir() && f.mode&0o500 != 0o500:
			err = os.Chmod(full, f.mode|0o500)
		case !f.mode.IsDir() && !f.storable():
			err = os.Remove(full)
		case f.mode.IsRegular() && f.mode&0o400 == 0:
			err = os.Chmod(full, f.mode|0o400)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
