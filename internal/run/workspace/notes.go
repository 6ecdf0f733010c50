//go:build linux

package workspace

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// Notes returns facts about this run that a reviewer would want to know.
func (w *Workspace) Notes() []string { return slices.Clone(w.notes) }

// Limitations returns what the checkout leaves open.
func (w *Workspace) Limitations() []string {
	if w.live == "" {
		return nil
	}
	return []string{"The checkout is too large to copy, so steps would see a change made to it on the host during the run. Airlock then exports nothing."}
}

func (w *Workspace) notef(format string, args ...any) {
	w.notes = append(w.notes, fmt.Sprintf(format, args...))
}

// noteDifferences says where the sandbox's checkout is not what the user sees on the host.
func (w *Workspace) noteDifferences(host survey, filtered map[string]bool) {
	var edited, submodules []string
	for _, name := range host.stale {
		switch e, _ := w.base.entries.find(name); {
		case e.mode != modeSubmodule && w.editedOnHost(name):
			edited = append(edited, name)
		case e.mode == modeSubmodule && !w.includes.covers(name):
			submodules = append(submodules, name)
		}
	}
	if len(edited) > 0 {
		w.notef("The checkout lacks your uncommitted edits to %s.", some(edited))
	}
	if len(submodules) > 0 {
		w.notef("Submodules are empty unless `include` names them: %s.", some(submodules))
	}
	if len(filtered) > 0 {
		w.notef("Files under a git filter appear as git stores them: Git LFS files are pointers.")
	}
	if w.Source.Partial {
		w.notef("This is a partial clone, so git in the sandbox cannot show every old file.")
	}
	for _, name := range w.includes {
		if !subtrees(host.included).below(name) && !subtrees(host.included).covers(name) {
			w.notef("`include` names %q, and the checkout has nothing untracked there.", name)
		}
	}
}

// noteWorkUnderIncludes names files that stand among tracked ones, and yet are left behind because `include` covers their folder.
func (w *Workspace) noteWorkUnderIncludes(left []found) {
	mixed := slices.DeleteFunc(slices.Clone(w.includes), func(top string) bool { return len(w.base.entries.under(top)) == 0 })
	var behind []string
	for _, f := range left {
		if f.storable() && mixed.covers(f.path) && !w.base.entries.has(f.path) {
			behind = append(behind, f.path)
		}
	}
	if len(behind) > 0 {
		w.notef("The patch lacks %s, because `include` covers that. To export new files there, let `include` name only the untracked paths.", some(behind))
	}
}

// editedOnHost tells an edited file from one that was only touched.
func (w *Workspace) editedOnHost(name string) bool {
	onHost, inBase := filepath.Join(w.Source.Repo.Top, name), filepath.Join(w.files, name)
	hostInfo, err := os.Lstat(onHost)
	if err != nil {
		return !w.sparse
	}
	if baseInfo, err := os.Lstat(inBase); err != nil || baseInfo.Size() != hostInfo.Size() {
		return true
	}
	if target, err := os.Readlink(inBase); err == nil {
		hostTarget, _ := os.Readlink(onHost)
		return target != hostTarget
	}
	hostContent, _ := readSmall(onHost)
	baseContent, _ := readSmall(inBase)
	return !bytes.Equal(hostContent, baseContent)
}

// readSmall returns up to maxRulesBytes of a plain file.
func readSmall(path string) ([]byte, error) {
	file, _, err := regular(os.OpenFile(path, readFlags, 0))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxRulesBytes))
}
