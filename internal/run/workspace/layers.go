//go:build linux

package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/overlay"
)

// freshPath returns a name in dir that this workspace has not used.
func (w *Workspace) freshPath(dir, kind string) string {
	return filepath.Join(dir, fmt.Sprint(kind, "-", w.names.Add(1)))
}

// bind makes a folder reachable for the unprivileged git, whoever owns its parents.
func (w *Workspace) bind(dir string) (string, error) {
	at := w.freshPath(w.scratch, "bound")
	if err := os.Mkdir(at, 0o755); err != nil {
		return "", err
	}
	return at, overlay.Bind(dir, at)
}

// ownLayer adds an empty layer, and returns the checkout's place in it. A small
// one stays in memory, where it is quicker to write and to discard.
func (w *Workspace) ownLayer(small bool) (top string, err error) {
	layer := w.freshPath(w.scratch, "layer")
	if small {
		err = makeDirs(w.user(), layer)
	} else {
		layer, err = w.ownedFolder(w.freshPath(w.state, "layer"))
	}
	if err != nil {
		return "", err
	}
	top, w.lowers = filepath.Join(layer, topFolder), append(w.lowers, layer)
	return top, makeDirs(w.user(), top)
}

// mappedLayer returns a host folder as a layer that the sandbox's user owns,
// if the kernel and the filesystem can do that.
func (w *Workspace) mappedLayer(dir string) (string, bool) {
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil || int(stat.Uid) != w.Source.Owner.UID {
		return "", false
	}
	ids, err := w.idMap()
	layer := w.freshPath(w.scratch, "host")
	if err != nil || os.Mkdir(layer, 0o755) != nil {
		return "", false
	}
	// Some kernels and filesystems can map owners, yet not under an overlay.
	if overlay.Show(dir, layer, overlay.Options{Map: ids}) != nil || overlay.Unmount(layer) != nil {
		return "", false
	}
	return layer, ids.Clone(dir, layer) == nil
}

// maskLayer returns a layer that hides paths in the layers below it, and gives folders to the sandbox's user.
func (w *Workspace) maskLayer(hidden, folders []string) (string, error) {
	dir := w.freshPath(w.scratch, "mask")
	mask, err := openFolder(dir, w.user())
	if err != nil {
		return "", err
	}
	defer mask.Close()
	for _, name := range folders {
		if err := mask.mkdirAll(name); err != nil {
			return "", err
		}
	}
	for _, name := range hidden {
		if err := errors.Join(mask.mkdirAll(path.Dir(name)), unix.Mknod(filepath.Join(dir, name), unix.S_IFCHR, 0)); err != nil {
			return "", fmt.Errorf("hide %q from the sandbox: %w", name, err)
		}
	}
	return dir, nil
}

// topFolder is the checkout's place in an overlay. It is not the overlay's
// root, because a root always shows every name that its layers have.
const topFolder = "top"

// gateLayer returns a layer whose topFolder holds these folders from the roots
// of the layers below, and nothing else. So what is made beside them on the
// host later, such as a log or another run's canary, never shows.
func (w *Workspace) gateLayer(folders []string) (string, error) {
	dir := w.freshPath(w.scratch, "gate")
	top := filepath.Join(dir, topFolder)
	err := cmp.Or(makeDirs(w.user(), dir, top), unix.Lsetxattr(top, opaqueMark, []byte("y"), 0))
	for _, name := range folders {
		way := filepath.Join(top, name)
		err = cmp.Or(err, makeDirs(w.user(), way), unix.Lsetxattr(way, redirectMark, []byte("/"+name), 0))
	}
	return dir, os.NewSyscallError("mask the checkout", err)
}

// These attributes make a layer's folder hide the folders below it, or continue at another path.
const (
	opaqueMark   = "trusted.overlay.opaque"
	redirectMark = "trusted.overlay.redirect"
)

func readNames(dir string) ([]string, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}
