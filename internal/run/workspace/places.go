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
	// mount is the overlay that Checkout lies in.
	mount string
}

// advance makes fresh places over the base, and over setup's snapshot if there is one.
func (w *Workspace) advance() error {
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
	lowers := w.lowers
	if w.setup != nil {
		lowers, next.Home = append([]string{w.setup.upper}, lowers...), w.freshPath(w.scratch, "home")
		if err := cmp.Or(os.Mkdir(next.Home, 0o755), overlay.Mount([]string{w.setup.Home}, in("home"), in("home-work"), next.Home)); err != nil {
			return err
		}
	}
	if err := overlay.Mount(lowers, next.upper, in("checkout-work"), mount); err != nil {
		return err
	}
	w.current = next
	if w.setup == nil {
		return nil
	}
	names, err := readNames(w.setup.Reports)
	if err != nil {
		return err
	}
	reports, err := walk(context.Background(), w.setup.Reports, names)
	if err != nil {
		return err
	}
	return copyFiles(context.Background(), w.setup.Reports, reports, next.Reports, w.user())
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
