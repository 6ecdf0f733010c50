//go:build linux

package workspace

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
)

// stage is what `git add -A` would do to the base's index.
type stage struct {
	add     []found
	remove  []string
	ignored parcel.Ignored
}

// planStage looks at what the steps left, and decides what of it git would take.
func (w *Workspace) planStage(ctx context.Context, g plumbing) (stage, error) {
	roots, err := w.changedRoots()
	if err != nil {
		return stage{}, err
	}
	tracked := w.base.entries
	if i := slices.Index(roots, ".git"); i >= 0 {
		if tracked, err = w.trackedBySteps(); err != nil {
			return stage{}, err
		}
		roots = topmost(append(slices.Delete(roots, i, i+1), w.untrackedBySteps(tracked)...))
	}
	left, err := walk(ctx, w.current.Checkout, roots)
	if err == nil {
		err = cmp.Or(w.checkSubmodules(roots, left), checkRules(left), makeSafeForGit(w.current.Checkout, left))
	}
	if err != nil {
		return stage{}, err
	}
	ignored, err := w.findIgnored(ctx, g, left, tracked)
	if err != nil {
		return stage{}, err
	}
	w.noteWorkUnderIncludes(left)
	s, err := w.sortOut(left, ignored)
	if err != nil {
		return stage{}, err
	}
	s.remove = w.missing(roots, s.add)
	return s, checkSparse(s.remove, tracked)
}

// trackedBySteps returns the index that the steps left. Only its names count:
// `git add -f` takes an ignored file and `git rm --cached` lets one go.
func (w *Workspace) trackedBySteps() (entries, error) {
	gitDir := filepath.Join(w.current.Checkout, ".git")
	if !isFolder(gitDir) {
		return w.base.entries, nil
	}
	theirs, _, err := readIndex(filepath.Join(gitDir, "index"), w.base.hash)
	if absent(err) {
		return w.base.entries, nil
	}
	if err != nil {
		return nil, fault.Refusef("cannot tell which files are tracked from the .git/index that the steps left: %w", err).
			WithFix("delete .git/index in the last step")
	}
	return theirs.entries, w.checkSubmoduleEntries(theirs.entries)
}

// untrackedBySteps returns the base's paths that have left the index.
func (w *Workspace) untrackedBySteps(tracked entries) []string {
	var gone []string
	for i := range w.base.entries {
		if name := w.base.entries[i].path; !tracked.has(name) {
			gone = append(gone, name)
		}
	}
	return gone
}

// findIgnored returns the paths that stay behind, folders among them.
func (w *Workspace) findIgnored(ctx context.Context, g plumbing, left []found, tracked entries) (map[string]bool, error) {
	ignored := map[string]bool{}
	var ask []string
	for _, f := range left {
		switch {
		case w.includes.covers(f.path):
			ignored[f.path] = !w.base.entries.track(f)
		case !tracked.track(f):
			// The dot keeps git from reading a leading colon as magic.
			ask = append(ask, "./"+f.path)
		}
	}
	matched, err := g.feed(ctx, ask, "check-ignore", "--no-index")
	if refused, ok := errors.AsType[*git.Error](err); ok && refused.ExitCode == 1 {
		err = nil
	}
	for _, name := range matched {
		ignored[strings.TrimPrefix(name, "./")] = true
	}
	return ignored, err
}

// track reports whether the entries hold the file, or any file in the folder.
func (all entries) track(f found) bool {
	if f.mode.IsDir() {
		return len(all.under(f.path)) > 0
	}
	return all.has(f.path)
}

// maxIgnoredPaths is how many of the paths left behind the record names.
const maxIgnoredPaths = 20

func (w *Workspace) sortOut(left []found, ignored map[string]bool) (s stage, err error) {
	for _, f := range left {
		special := !f.storable() && !f.mode.IsDir()
		switch {
		case ignored[f.path] || special && !w.base.entries.has(f.path):
			if !f.mode.IsDir() {
				s.ignored.Files++
				s.ignored.Bytes += min(f.size, math.MaxInt64-s.ignored.Bytes)
			}
			if !ignored[path.Dir(f.path)] && len(s.ignored.Paths) < maxIgnoredPaths {
				s.ignored.Paths = append(s.ignored.Paths, f.path)
			}
		case special:
			return s, fault.Refusef("the tracked file %q became a pipe or a socket, which git cannot hold", f.path)
		case path.Base(f.path) == ".git":
			return s, fault.Refusef("%q is a git repository of its own, and a patch cannot carry its files", path.Dir(f.path)).
				WithFix("delete %q in the last step to keep the files, or add the folder to .gitignore", f.path)
		case f.storable():
			s.add = append(s.add, f)
		}
	}
	return s, nil
}

// baseUnder returns the base's entries at and under the roots.
func (w *Workspace) baseUnder(roots []string) entries {
	var all entries
	for _, root := range roots {
		if e, ok := w.base.entries.find(root); ok {
			all = append(all, e)
		}
		all = append(all, w.base.entries.under(root)...)
	}
	return all
}

// missing returns the base's files under the roots that are not among those kept.
func (w *Workspace) missing(roots []string, kept []found) []string {
	stays := setOf(pathsOf(kept))
	gone := slices.DeleteFunc(w.baseUnder(roots), func(e entry) bool { return stays[e.path] || e.mode == modeSubmodule })
	return gone.appendPaths(nil)
}
