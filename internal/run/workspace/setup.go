//go:build linux

package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/airlock-action/airlock/internal/run/overlay"
)

// snapshot is what setup left. Later phases see it and cannot change it.
type snapshot struct {
	generation
	// staged lists its checkout as git would take it.
	staged *index
	frozen time.Time
}

// maxSetupBytes bounds the files that setup may leave without git ignoring them.
const maxSetupBytes = 4 << 30

// FreezeSetup puts what setup left in the checkout and the home folder under
// fresh places. It returns the paths at which the patch would now differ from the base.
func (w *Workspace) FreezeSetup(ctx context.Context) (changedTracked []string, err error) {
	if w.setup != nil {
		return nil, errors.New("setup is already frozen")
	}
	objects, err := w.ownedFolder(w.freshPath(w.state, "objects"))
	if err != nil {
		return nil, err
	}
	e, staged, err := w.writeTree(ctx, objects, maxSetupBytes)
	if err != nil {
		return nil, err
	}
	if e.Tree != w.Source.Tree {
		g, err := w.unprivileged(w.scratch, objects)
		if err != nil {
			return nil, err
		}
		if changedTracked, err = g.Fields(ctx, nil, "diff-tree", "-r", "-z", "--name-only", w.Source.Tree, e.Tree); err != nil {
			return nil, err
		}
	}
	w.setup = &snapshot{w.current, staged, time.Now()}
	if err := cmp.Or(overlay.Unmount(w.setup.mount), os.RemoveAll(w.setup.Tmp), os.RemoveAll(w.setup.Shm), w.advance(ctx)); err != nil {
		return nil, err
	}
	return changedTracked, nil
}

// Discard drops all that was written since setup, and makes fresh places.
func (w *Workspace) Discard(ctx context.Context) error {
	used := w.current
	if w.setup != nil {
		if err := overlay.Unmount(used.Home); err != nil {
			return err
		}
	}
	return cmp.Or(overlay.Unmount(used.mount), os.RemoveAll(used.dir), w.advance(ctx))
}

// Rebuild discards all that the steps wrote, and makes fresh places that hold
// the base, setup's snapshot and the tree that Export wrote to into.
func (w *Workspace) Rebuild(ctx context.Context, into string, e Export) (Places, error) {
	removed := w.removedFolders()
	if err := w.Discard(ctx); err != nil {
		return Places{}, err
	}
	files := w.laidOut
	if w.setup != nil {
		files = w.setup.staged
		// Python takes a file of the same size and the same second for the one that setup compiled.
		const coarseClock = 20 * time.Millisecond
		time.Sleep(min(time.Until(w.setup.frozen.Truncate(time.Second).Add(time.Second)), time.Second) + coarseClock)
	}
	objects, err := w.bind(filepath.Join(into, "objects"))
	if err != nil {
		return Places{}, err
	}
	for _, dir := range removed {
		err = cmp.Or(err, os.RemoveAll(filepath.Join(w.current.Checkout, dir)))
	}
	return w.Places(), errors.Join(err, w.checkOut(ctx, objects, files, e.Tree), overlay.Unmount(objects))
}

// removedFolders lists the folders of setup's tree that the steps took away. What setup
// left in one, such as compiled files, would keep it alive where a fresh checkout has none.
func (w *Workspace) removedFolders() []string {
	if w.setup == nil {
		return nil
	}
	return topmost(slices.DeleteFunc(w.setup.staged.entries.folders(), func(dir string) bool { return isFolder(filepath.Join(w.current.Checkout, dir)) }))
}

// checkOut turns the checkout, which holds files, into the tree.
func (w *Workspace) checkOut(ctx context.Context, objects string, files *index, tree string) error {
	g, err := w.unprivileged(w.current.Checkout, objects)
	if err != nil {
		return err
	}
	if err := g.writeIndex(files); err != nil {
		return err
	}
	return g.Stream(ctx, nil, nil, "read-tree", "--reset", "-u", tree)
}
