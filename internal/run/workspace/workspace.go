//go:build linux

// Package workspace gives an entry its writable places, a disposable checkout
// among them, and exports exactly what the steps left there.
//
// It never writes to the user's repository, and never runs git under config
// that the user or a step could write.
package workspace

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

// Config says what to check out, and where.
type Config struct {
	Source Source
	Mounts config.Mounts
	// Volume is the size-limited filesystem that takes all of a sandbox's writes.
	Volume string
	// Scratch holds mount points. UID must be able to pass through it and its parents.
	Scratch string
	// State is a root-only folder on the host's disk.
	State string
	// UID and GID are whom the steps run as.
	UID, GID int
	Work     Work
	// Private copies the checkout whatever its size, because someone may edit the host's meanwhile.
	Private bool
	// Histories, if set, is a folder of Caller's that keeps long histories packed for later runs.
	Histories string
	Caller    overlay.Owner
}

// Workspace is one entry's files. Its methods are for one goroutine at a time,
// and all but Places, Notes and Limitations need the sandbox's processes stopped.
type Workspace struct {
	Config
	includes subtrees
	// scratch, state and volume are this workspace's own folders in those of Config.
	scratch, state, volume string
	names                  atomic.Int32
	ids                    *overlay.IDMap
	idMap                  func() (*overlay.IDMap, error)

	// base lists the base commit's files as the host has them, and laidOut as the sandbox does.
	base, laidOut *index
	sparse        bool
	// files and gitDir are where Airlock writes the base, and lowers are all the base's layers.
	files, gitDir string
	lowers        []string
	// plain says that the base's files are in no layer: they are written anew for each phase that has no setup under it.
	plain bool
	// live is the host's checkout where it is a layer, and stamp is how it stood.
	live  string
	stamp int64
	// history is an object folder with the base's history.
	history string
	// packs is a long history's pack folder by its path on the host's mount, where hard links work.
	packs string

	setup   *snapshot
	current generation
	notes   []string
}

// Open lays out the base commit. The caller is root, in a mount namespace of its own, with umask 022.
func Open(ctx context.Context, c Config) (*Workspace, error) {
	return assemble(c, func(w *Workspace) error { return w.buildBase(ctx, w.advance) })
}

func assemble(c Config, layOut func(*Workspace) error) (*Workspace, error) {
	includes, err := parseSubtrees("include", c.Mounts.Include)
	if err != nil {
		return nil, err
	}
	w := &Workspace{Config: c, includes: includes}
	w.idMap = sync.OnceValues(func() (_ *overlay.IDMap, err error) {
		w.ids, err = overlay.NewIDMap(c.Source.Owner, w.user())
		return w.ids, err
	})
	if err = w.makeFolders(); err == nil {
		err = layOut(w)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Workspace) user() overlay.Owner { return overlay.Owner{UID: w.UID, GID: w.GID} }

func (w *Workspace) makeFolders() (err error) {
	scratch, err := os.MkdirTemp(w.Scratch, "workspace")
	if err != nil {
		return err
	}
	// With a mount of its own, one unmount takes away all that lies in it.
	if err := overlay.Tmpfs(scratch, 0o755); err != nil {
		return err
	}
	w.scratch = scratch
	if w.volume, err = os.MkdirTemp(w.Volume, "workspace"); err != nil {
		return err
	}
	w.state, err = os.MkdirTemp(w.State, "workspace")
	return err
}

// ownedFolder makes dir for the sandbox's user, and returns a path by which that user reaches it.
func (w *Workspace) ownedFolder(dir string) (string, error) {
	if err := makeDirs(w.user(), dir); err != nil {
		return "", err
	}
	return w.bind(dir)
}

// Close unmounts everything. What lies on the volume goes with the volume.
func (w *Workspace) Close() error {
	var errs []error
	if w.ids != nil {
		errs = append(errs, w.ids.Close())
	}
	if w.scratch != "" {
		errs = append(errs, overlay.Unmount(w.scratch), os.Remove(w.scratch))
	}
	errs = append(errs, os.RemoveAll(w.state))
	w.ids, w.scratch = nil, ""
	return errors.Join(errs...)
}
