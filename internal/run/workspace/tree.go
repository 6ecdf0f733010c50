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

// writeTree stores the checkout's changes in the folder objects. It also returns the file that holds the tree's index.
func (w *Workspace) writeTree(ctx context.Context, objects string, maxBytes int64) (e Export, indexFile string, err error) {
	g, err := w.unprivileged(w.current.Checkout, objects)
	if err != nil {
		return e, "", err
	}
	s, err := w.planStage(ctx, g)
	if e = (Export{Tree: w.Source.Tree, Ignored: s.ignored}); err != nil || len(s.add)+len(s.remove) == 0 {
		return e, w.baseIndex, err
	}
	replaced, err := w.prepareIndex(g, s, maxBytes)
	if err != nil {
		return e, "", err
	}
	staged, err := w.updateIndex(ctx, g, s)
	if err != nil {
		return e, "", err
	}
	fresh, err := freshContent(s.add, staged, replaced)
	if err != nil {
		return e, "", err
	}
	if e.Bytes, err = totalWithin(fresh, 0, maxBytes); err != nil {
		return e, "", err
	}
	if err := w.checkFilters(ctx, g, pathsOf(fresh), staged); err != nil {
		return e, "", err
	}
	e.Tree, err = g.Text(ctx, "write-tree", "--missing-ok")
	return e, g.indexPath(), err
}

// prepareIndex gives git the base's index, and returns the ids of the content
// that the stage replaces. It refuses a stage too large to be worth reading.
func (w *Workspace) prepareIndex(g plumbing, s stage, maxBytes int64) (map[string]bool, error) {
	x, _, err := readIndex(w.baseIndex, w.base.hash)
	if err != nil {
		return nil, err
	}
	replaced, replacedBytes := map[string]bool{}, int64(0)
	for _, name := range slices.Concat(pathsOf(s.add), s.remove) {
		if i, ok := x.entries.search(name); ok {
			replaced[x.entries[i].id] = true
			replacedBytes += int64(x.entries[i].size)
			// A step can forge a file's size and times.
			x.entries[i].forget()
		}
	}
	if _, err := totalWithin(s.add, replacedBytes, maxBytes); err != nil {
		return nil, err
	}
	return replaced, g.writeIndex(x)
}

func (w *Workspace) updateIndex(ctx context.Context, g plumbing, s stage) (entries, error) {
	if _, err := g.feed(ctx, s.remove, "update-index", "--force-remove"); err != nil {
		return nil, err
	}
	_, err := g.feed(ctx, pathsOf(s.add), "update-index", "--add", "--replace")
	if refused, ok := errors.AsType[*git.Error](err); ok && !strings.Contains(refused.Stderr, "No space left") {
		return nil, fault.Refusef("git cannot take what the steps left: %.500q", refused.Stderr)
	}
	if err != nil {
		return nil, err
	}
	x, _, err := readIndex(g.indexPath(), w.base.hash)
	if err != nil {
		return nil, err
	}
	return x.entries, nil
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
