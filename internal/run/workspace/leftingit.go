//go:build linux

package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// noteWorkLeftInGit names the branches and the stash whose work may not be in the checkout's files.
// It reads the refs itself, since no git may run under the steps' config.
func (w *Workspace) noteWorkLeftInGit(ctx context.Context) {
	gitDir := filepath.Join(w.current.Checkout, ".git")
	if !isFolder(gitDir) {
		return
	}
	refs := readRefs(ctx, gitDir)
	head := readWord(filepath.Join(gitDir, "HEAD"))
	if name, isRef := strings.CutPrefix(head, "ref: "); isRef {
		head = refs[name]
	}
	left := slices.DeleteFunc(slices.Sorted(maps.Keys(refs)), func(name string) bool {
		isWork := name == "refs/stash" || strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "worktrees/")
		return !isWork || refs[name] == head || refs[name] == w.Source.Base || strings.HasPrefix(refs[name], "ref: ")
	})
	if len(left) > 0 {
		w.notef("The steps left commits at %s. Only the checkout's files are exported, so work that is nowhere else is not in the patch.", some(left))
	}
}

// maxRefs is far more than steps make.
const maxRefs = 10_000

// readRefs returns what each ref holds, the HEADs of other worktrees among them. It follows no link.
func readRefs(ctx context.Context, gitDir string) map[string]string {
	refs := map[string]string{}
	packed, _ := readSmall(filepath.Join(gitDir, "packed-refs"))
	for line := range strings.Lines(string(packed)) {
		if id, name, ok := strings.Cut(strings.TrimSpace(line), " "); ok && len(refs) < maxRefs {
			refs[name] = id
		}
	}
	loose, _ := walk(ctx, gitDir, []string{"refs", "worktrees"})
	for _, f := range loose[:min(len(loose), maxRefs)] {
		isHead, _ := filepath.Match("worktrees/*/HEAD", f.path)
		if f.mode.IsRegular() && (isHead || strings.HasPrefix(f.path, "refs/")) {
			refs[f.path] = readWord(filepath.Join(gitDir, f.path))
		}
	}
	return refs
}

func readWord(path string) string {
	const longest = 1 << 10
	return strings.TrimSpace(readStart(path, longest))
}
