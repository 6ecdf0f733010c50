//go:build linux

package workspace

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
)

// A history within these bounds is quick to pack, and is held in memory.
const (
	cheapLooseObjects = 600
	cheapHistoryBytes = 2 << 20
)

func (w *Workspace) hostObjects() string { return filepath.Join(w.Source.Repo.CommonDir, "objects") }
func (w *Workspace) hostPacks() string   { return filepath.Join(w.hostObjects(), "pack") }

// openHistory makes the sandbox's .git. The object folder w.history gets what the
// base reaches, and so nothing of other branches, stashes or staged files.
func (w *Workspace) openHistory(ctx context.Context, reader plumbing) error {
	top, err := w.ownLayer(true)
	if err != nil {
		return err
	}
	w.gitDir = filepath.Join(top, ".git")
	w.history = filepath.Join(w.gitDir, "objects")
	if err := w.writeGitDir(w.gitDir, w.user()); err != nil {
		return err
	}
	if w.cheapToPack() {
		return w.explainMissing(w.packHistory(ctx, reader, "", "--compression=0"))
	}
	layer := w.freshPath(w.state, "layer")
	bound, err := w.ownedFolder(layer)
	if err != nil {
		return err
	}
	objects := filepath.Join(topFolder, ".git", "objects")
	w.lowers, w.history, w.packs = append(w.lowers, bound), filepath.Join(bound, objects), filepath.Join(layer, objects, "pack")
	if err := makeDirs(w.user(), filepath.Join(bound, topFolder), filepath.Dir(w.history), w.history, w.packs); err != nil {
		return err
	}
	return w.explainMissing(w.longHistory(ctx, reader))
}

// longHistory packs only what no earlier run has packed, and what the host has in no fit pack.
func (w *Workspace) longHistory(ctx context.Context, reader plumbing) error {
	store := w.historyStore()
	isAncestor := func(tip string) bool {
		return reader.Stream(ctx, nil, nil, "merge-base", "--is-ancestor", tip, w.Source.Base) == nil
	}
	tip, err := store.restore(w.packs, w.Source.Base, isAncestor)
	if err == nil && tip == "" && w.Histories != "" {
		// Of the entries that start together, one packs and the others wait for it.
		turn := flock.New(w.hostObjects(), flock.SetFlag(os.O_RDONLY))
		defer turn.Close()
		_, _ = turn.TryLockContext(ctx, 10*time.Millisecond)
		tip, err = store.restore(w.packs, w.Source.Base, isAncestor)
	}
	if err != nil || tip == w.Source.Base {
		return err
	}
	var options []string
	if tip == "" {
		own, others := w.sortPacks()
		for _, name := range own {
			if err := linkFiles(w.hostPacks(), w.packs, name+".pack", name+".idx"); err != nil {
				return err
			}
			options = append(options, "--keep-pack="+name+".pack")
		}
		if !others && !w.borrows() && len(w.looseObjects(0)) == 0 {
			return nil
		}
	}
	had := folderBytes(w.packs)
	if err := w.packHistory(ctx, reader, tip, options...); err != nil {
		return err
	}
	if tip == "" || folderBytes(w.packs)-had > cheapHistoryBytes {
		store.save(w.packs, w.Source.Base)
	}
	return nil
}

// packHistory packs what the base reaches and the commit tip, if any, does not.
func (w *Workspace) packHistory(ctx context.Context, reader plumbing, tip string, options ...string) (err error) {
	wanted := []byte(w.Source.Base + "\n")
	if tip != "" {
		wanted = append(wanted, "^"+tip+"\n"...)
	}
	if !w.Source.Partial {
		options = append(options, "--revs")
	} else if wanted, err = reader.Output(ctx, bytes.NewReader(wanted), "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"); err != nil {
		return err
	}
	args := slices.Concat([]string{"pack-objects", "--quiet", "--non-empty", "--window=0", "--threads=1", "--delta-base-offset"}, options, []string{filepath.Join(w.history, "pack", "pack")})
	return reader.With("GIT_OBJECT_DIRECTORY="+w.history).Stream(ctx, bytes.NewReader(wanted), nil, args...)
}

func (w *Workspace) borrows() bool {
	_, err := os.Lstat(filepath.Join(w.hostObjects(), "info", "alternates"))
	return !absent(err)
}

// looseObjects returns the paths of the host's objects that are in no pack. It stops once it has more than enough.
func (w *Workspace) looseObjects(enough int) (paths []string) {
	folders, _ := readNames(w.hostObjects())
	for _, folder := range folders {
		if len(folder) != 2 || len(paths) > enough {
			continue
		}
		names, _ := readNames(filepath.Join(w.hostObjects(), folder))
		for _, name := range names {
			paths = append(paths, filepath.Join(w.hostObjects(), folder, name))
		}
	}
	return paths
}

func (w *Workspace) cheapToPack() bool {
	total := folderBytes(w.hostPacks())
	if total > cheapHistoryBytes || w.borrows() {
		return false
	}
	loose := w.looseObjects(cheapLooseObjects)
	return len(loose) <= cheapLooseObjects && total+fileBytes("", loose) <= cheapHistoryBytes
}

func (w *Workspace) explainMissing(err error) error {
	if _, refused := errors.AsType[*git.Error](err); !refused || !w.Source.Partial {
		return err
	}
	return fault.Misusef("this partial clone lacks files of the base commit: %.300s", err).
		WithFix("check the whole commit out once (`git sparse-checkout disable`), or clone without a filter")
}
