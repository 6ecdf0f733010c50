//go:build linux

package workspace

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

// A history within these bounds is packed about as fast as it is shared.
const (
	cheapLooseObjects = 600
	cheapHistoryBytes = 2 << 20
)

// sharedHistory is where, in the sandbox's .git, a shared history is mounted.
const sharedHistory = "base-objects"

func (w *Workspace) hostObjects() string { return filepath.Join(w.Source.Repo.CommonDir, "objects") }

// openHistory makes the sandbox's .git, with the base's history readable at w.history.
func (w *Workspace) openHistory(ctx context.Context, reader plumbing) error {
	loose, err := looseObjects(w.hostObjects())
	if err != nil {
		return err
	}
	_, err = os.Lstat(filepath.Join(w.hostObjects(), "info", "alternates"))
	borrows := err == nil
	cheap, layer := !borrows && cheapToPack(w.hostObjects(), loose), ""
	// A stash may lie in a pack, where it cannot be hidden.
	if !cheap && !borrows && !w.Private && !w.Source.Stash {
		layer, w.shared = w.mappedLayer(w.hostObjects())
	}
	top, err := w.ownLayer(cheap || w.shared)
	if err != nil {
		return err
	}
	w.gitDir = filepath.Join(top, ".git")
	if err := w.writeGitDir(w.gitDir, w.user()); err != nil {
		return err
	}
	if w.shared {
		return w.shareHistory(ctx, reader, layer, loose)
	}
	return w.explainMissing(w.packHistory(ctx, reader, cheap))
}

// packHistory copies what the base reaches, and so nothing of other branches, stashes or staged files.
func (w *Workspace) packHistory(ctx context.Context, reader plumbing, cheap bool) error {
	w.history = filepath.Join(w.gitDir, "objects")
	wanted, args := []byte(w.Source.Base+"\n"), []string{"--revs"}
	if w.Source.Partial {
		var err error
		if wanted, err = w.reachable(ctx, reader); err != nil {
			return err
		}
		args = nil
	}
	if cheap {
		args = append(args, "--compression=0")
	}
	args = slices.Concat([]string{"pack-objects", "--quiet", "--window=0", "--threads=1", "--delta-base-offset"}, args, []string{filepath.Join(w.history, "pack", "pack")})
	return reader.With("GIT_OBJECT_DIRECTORY="+w.history).Stream(ctx, bytes.NewReader(wanted), nil, args...)
}

func (w *Workspace) reachable(ctx context.Context, reader plumbing, options ...string) ([]byte, error) {
	return reader.Output(ctx, nil, append([]string{"rev-list", "--objects", "--no-object-names", "--missing=allow-any", w.Source.Base}, options...)...)
}

// shareHistory shows the host's objects, less the loose ones that the base does not reach.
func (w *Workspace) shareHistory(ctx context.Context, reader plumbing, layer string, loose map[string]bool) error {
	delete(loose, w.Source.Base)
	for _, id := range w.base.cachedTrees() {
		delete(loose, hex.EncodeToString([]byte(id)))
	}
	for i := range w.base.entries {
		delete(loose, hex.EncodeToString([]byte(w.base.entries[i].id)))
	}
	if len(loose) > 0 {
		reached, err := w.reachable(ctx, reader, "--unpacked")
		if err != nil {
			return err
		}
		for id := range bytes.FieldsSeq(reached) {
			delete(loose, string(id))
		}
	}
	hidden := []string{"info"}
	for id := range loose {
		hidden = append(hidden, id[:2]+"/"+id[2:])
	}
	mask, err := w.maskLayer(hidden, nil)
	if err != nil {
		return err
	}
	w.history = w.freshPath(w.scratch, "history")
	if err := w.linkHistory(); err != nil {
		return err
	}
	return overlay.Mount([]string{mask, layer}, "", "", w.history)
}

func (w *Workspace) linkHistory() error {
	if err := makeDirs(w.user(), w.history, filepath.Join(w.gitDir, sharedHistory)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.gitDir, "objects", "info", "alternates"), []byte("../"+sharedHistory+"\n"), 0o644)
}

// looseObjects returns the ids, in hex, of the objects that are in no pack.
func looseObjects(objects string) (map[string]bool, error) {
	folders, err := readNames(objects)
	loose := map[string]bool{}
	for _, folder := range folders {
		if len(folder) != 2 {
			continue
		}
		names, err := readNames(filepath.Join(objects, folder))
		if err != nil && !absent(err) {
			return nil, err
		}
		for _, name := range names {
			loose[folder+name] = true
		}
	}
	return loose, err
}

func cheapToPack(objects string, loose map[string]bool) bool {
	if len(loose) > cheapLooseObjects {
		return false
	}
	var total int64
	count := func(folder, name string) {
		if info, err := os.Lstat(filepath.Join(objects, folder, name)); err == nil {
			total += info.Size()
		}
	}
	packs, _ := readNames(filepath.Join(objects, "pack"))
	for _, name := range packs {
		count("pack", name)
	}
	for id := range loose {
		count(id[:2], id[2:])
	}
	return total <= cheapHistoryBytes
}

func (w *Workspace) explainMissing(err error) error {
	if _, refused := errors.AsType[*git.Error](err); !refused || !w.Source.Partial {
		return err
	}
	return fault.Misusef("this partial clone lacks files of the base commit: %.300s", err).
		WithFix("check the whole commit out once (`git sparse-checkout disable`), or clone without a filter")
}
