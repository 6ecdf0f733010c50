//go:build linux

package workspace

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/airlock-action/airlock/internal/fault"
)

// This file holds the changes that git would take wrongly or drop without a word.

func submoduleChanged(name string) error {
	return fault.Refusef("the steps changed the submodule or nested repository %q, which a patch cannot carry", name).
		WithFix("leave it as it is, or run Airlock in that repository itself")
}

// checkSubmodules refuses a submodule's folder that is gone, or has files that `include` did not bring.
func (w *Workspace) checkSubmodules(roots []string, left []found) error {
	folders, parents := map[string]bool{}, map[string]bool{}
	for _, f := range left {
		folders[f.path], parents[path.Dir(f.path)] = f.mode.IsDir(), parents[path.Dir(f.path)] || !w.includes.covers(f.path)
	}
	for _, e := range w.baseUnder(roots) {
		if e.mode == modeSubmodule && (!folders[e.path] || parents[e.path]) {
			return submoduleChanged(e.path)
		}
	}
	return nil
}

// checkSubmoduleEntries refuses an index in which a submodule is new, gone or at another commit.
func (w *Workspace) checkSubmoduleEntries(theirs entries) error {
	for i := range theirs {
		if e := &theirs[i]; e.mode == modeSubmodule {
			if was, _ := w.base.entries.find(e.path); was.id != e.id {
				return submoduleChanged(e.path)
			}
		}
	}
	for i := range w.base.entries {
		if e := &w.base.entries[i]; e.mode == modeSubmodule && !theirs.has(e.path) {
			return submoduleChanged(e.path)
		}
	}
	return nil
}

// maxRulesBytes bounds the ignore and attributes files, which git holds in memory.
const maxRulesBytes = 16 << 20

func checkRules(left []found) error {
	var rules []found
	for _, f := range left {
		if base := path.Base(f.path); base == ".gitignore" || base == ".gitattributes" || base == ".gitmodules" {
			rules = append(rules, f)
		}
	}
	_, err := totalWithin(rules, 0, maxRulesBytes)
	if large, ok := errors.AsType[*TooLargeError](err); ok {
		return fault.Refusef("%q is larger than git should read: such files may hold %d MiB in all", large.Largest, maxRulesBytes>>20)
	}
	return err
}

// checkSparse keeps files that a sparse checkout hid from being exported as deleted.
func checkSparse(removed []string, tracked entries) error {
	for _, name := range removed {
		for at := name; at != "."; at = path.Dir(at) {
			file, _ := tracked.find(at)
			if folder, _ := tracked.find(at + "/"); file.sparse || folder.sparse {
				return fault.Refusef("the steps left a sparse checkout that hides %q", name).WithFix("run `git sparse-checkout disable` in the last step")
			}
		}
	}
	return nil
}

// checkFilters refuses new content that git on the host would have passed
// through a filter. Such a file would be committed in the wrong form: large,
// or unencrypted.
func (w *Workspace) checkFilters(ctx context.Context, g plumbing, fresh []string, staged entries) error {
	hasAttributes := slices.ContainsFunc(staged, entry.isAttributes)
	if !hasAttributes && len(w.Source.UserAttributes)+len(w.Source.InfoAttributes) == 0 {
		return nil
	}
	answers, err := g.feed(ctx, fresh, "check-attr", "filter")
	for answer := range slices.Chunk(answers, 3) {
		name, driver := answer[0], answer[len(answer)-1]
		if e, _ := staged.find(name); e.mode != modeLink && (driver == "lfs" || slices.Contains(w.Source.Filters, driver)) {
			return fault.Refusef("the steps wrote %q, which git stores through the filter %q; a patch cannot carry that", name, driver).
				WithFix("leave such files as they are, or hand the new content on as a report")
		}
	}
	return err
}
