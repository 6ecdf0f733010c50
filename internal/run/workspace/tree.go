//go:build linux

package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
)

// writeTree stores the checkout's changes in the folder objects. It also returns the tree's index.
func (w *Workspace) writeTree(ctx context.Context, objects string, maxBytes int64) (Export, *index, error) {
	g, err := w.unprivileged(w.current.Checkout, objects)
	if err != nil {
		return Export{}, nil, err
	}
	s, err := w.planStage(ctx, g)
	e, changed := Export{Tree: w.Source.Tree, Ignored: s.ignored}, slices.Concat(pathsOf(s.add), s.remove)
	if err != nil || len(changed) == 0 {
		return e, w.laidOut, err
	}
	replaced, replacedBytes := w.contentAt(changed)
	// A file too large for the limit is not worth reading.
	if _, err := totalWithin(s.add, replacedBytes, maxBytes); err != nil {
		return e, nil, err
	}
	staged, err := w.hashFiles(ctx, g, s)
	if err != nil {
		return e, nil, err
	}
	fresh, err := freshContent(s.add, staged.entries, replaced)
	if err != nil {
		return e, nil, err
	}
	if e.Bytes, err = totalWithin(fresh, 0, maxBytes); err != nil {
		return e, nil, err
	}
	if err := w.checkFilters(ctx, g, pathsOf(fresh), staged.entries); err != nil {
		return e, nil, err
	}
	e.Tree, err = w.storeTree(objects, staged, changed)
	return e, staged, err
}

// contentAt returns the ids and the total size of the base's files at the paths.
func (w *Workspace) contentAt(paths []string) (ids map[string]bool, size int64) {
	ids = map[string]bool{}
	for _, name := range paths {
		if e, ok := w.laidOut.entries.find(name); ok {
			ids[e.id], size = true, size+int64(e.size)
		}
	}
	return ids, size
}

// hashFiles lets git store the added files, and returns the index with the stage applied.
func (w *Workspace) hashFiles(ctx context.Context, g plumbing, s stage) (*index, error) {
	added, removed := setOf(pathsOf(s.add)), setOf(s.remove)
	part := w.laidOut.part(added).with(nil, removed)
	for i := range part.entries {
		// A step can forge a file's size and times.
		if e := &part.entries[i]; added[e.path] {
			e.forget()
		}
	}
	if err := w.streamLargeFiles(ctx, g, s.add); err != nil {
		return nil, err
	}
	hashed, err := g.update(ctx, part, pathsOf(s.add), "update-index", "--add")
	if refused, ok := errors.AsType[*git.Error](err); ok && !strings.Contains(refused.Stderr, "No space left") {
		return nil, fault.Refusef("git cannot take what the steps left: %.500q", refused.Stderr)
	}
	return w.laidOut.with(hashed, removed), err
}

// freshContent returns the added files that were more than touched or moved.
func freshContent(added []found, staged entries, replaced map[string]bool) ([]found, error) {
	var fresh []found
	for _, f := range added {
		e, ok := staged.find(f.path)
		if !ok {
			// Git skips a name that could be read as .git, and still succeeds.
			return nil, fault.Refusef("git does not allow the name %q", f.path).WithFix("rename or delete it in the last step")
		}
		if !replaced[e.id] {
			fresh = append(fresh, f)
		}
	}
	return fresh, nil
}

func pathsOf(all []found) []string {
	paths := make([]string, len(all))
	for i, f := range all {
		paths[i] = f.path
	}
	return paths
}
