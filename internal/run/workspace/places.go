//go:build linux

package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/airlock-action/airlock/internal/run/overlay"
)

// Places are the folders that a sandbox may write.
type Places struct {
	Checkout, Home, Tmp, Shm, Reports string
}

// Places returns the folders for the next sandbox.
func (w *Workspace) Places() Places { return w.current.Places }

// generation is the places of one phase: setup, the steps or validation.
type generation struct {
	Places
	// dir holds all of the phase's writes, and upper those to the checkout.
	dir, upper string
	// mount is what Checkout lies in: an overlay, or upper itself if there are marks.
	mount string
	marks marks
}

// advance makes fresh places over the base, and over setup's snapshot if there is one.
func (w *Workspace) advance(ctx context.Context) error {
	dir := w.freshPath(w.volume, "places")
	in := func(name string) string { return filepath.Join(dir, name) }
	mount := w.freshPath(w.scratch, "checkout")
	next := generation{dir: dir, upper: in("checkout"), mount: mount, Places: Places{
		Checkout: filepath.Join(mount, topFolder), Home: in("home"), Tmp: in("tmp"), Shm: in("shm"), Reports: in("reports"),
	}}
	err := cmp.Or(
		makeDirs(overlay.Owner{}, dir, mount, next.Tmp, next.Shm, in("checkout-work"), in("home-work")),
		makeDirs(w.user(), next.upper, filepath.Join(next.upper, topFolder), next.Home, next.Reports),
		os.Chmod(next.Tmp, 0o777|fs.ModeSticky),
		os.Chmod(next.Shm, 0o777|fs.ModeSticky),
	)
	if err != nil {
		return err
	}
	if err := w.mountCheckout(ctx, &next); err != nil {
		return err
	}
	if w.current = next; w.setup == nil {
		return nil
	}
	w.current.Home = w.freshPath(w.scratch, "home")
	if err := cmp.Or(os.Mkdir(w.current.Home, 0o755), overlay.Mount([]string{w.setup.Home}, in("home"), in("home-work"), w.current.Home)); err != nil {
		return err
	}
	return copyAll(ctx, w.setup.Reports, next.Reports, w.user())
}

func (w *Workspace) mountCheckout(ctx context.Context, next *generation) (err error) {
	if w.plain && w.setup == nil {
		if err := overlay.Bind(next.upper, next.mount); err != nil {
			return err
		}
		next.marks, err = w.writePlainly(ctx, next.Checkout)
		return err
	}
	lowers := w.lowers
	switch {
	case w.plain:
		// Setup's plain checkout is whole, and has nothing that would hide a deleted file below it.
		lowers = []string{w.setup.upper}
	case w.setup != nil:
		lowers = append([]string{w.setup.upper}, lowers...)
	}
	return overlay.Mount(lowers, next.upper, filepath.Join(next.dir, "checkout-work"), next.mount)
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
