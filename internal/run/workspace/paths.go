//go:build linux

package workspace

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/fspath"
)

// subtrees are clean relative paths, each standing for itself and all under it.
type subtrees []string

// parseSubtrees checks the paths of a setting in the task file.
func parseSubtrees(setting string, paths []string) (subtrees, error) {
	var all subtrees
	for _, given := range paths {
		name := path.Clean(given)
		if name == "." || !filepath.IsLocal(name) || strings.ContainsAny(name, "\n\x00") || inGitDir(name) {
			return nil, fault.Misusef("%s cannot hold %q", setting, given).WithFix("name a file or folder inside the checkout, and not in .git")
		}
		all = append(all, name)
	}
	return all, nil
}

func (all subtrees) covers(name string) bool {
	return fspath.Within(name, all...)
}

// below reports whether one of them is the folder or lies in it.
func (all subtrees) below(folder string) bool {
	return fspath.Holds(folder, all...)
}

// patterns returns them as the lines of an ignore file.
func (all subtrees) patterns() string {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	var lines strings.Builder
	for _, name := range all {
		lines.WriteString("/" + literal.Replace(name) + "\n")
	}
	return lines.String()
}

func inGitDir(name string) bool { return strings.Contains("/"+name+"/", "/.git/") }

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// folders returns each folder that holds an entry.
func (all entries) folders() (dirs []string) {
	seen := map[string]bool{".": true}
	for i := range all {
		for dir := path.Dir(all[i].path); !seen[dir]; dir = path.Dir(dir) {
			seen[dir], dirs = true, append(dirs, dir)
		}
	}
	return dirs
}

// topmost sorts the names, and drops those that lie under another.
func topmost(names []string) []string {
	listed := setOf(names)
	var tops []string
	for name := range listed {
		parent := path.Dir(name)
		for parent != "." && !listed[parent] {
			parent = path.Dir(parent)
		}
		if parent == "." {
			tops = append(tops, name)
		}
	}
	slices.Sort(tops)
	return tops
}

// some quotes the first few names.
func some(names []string) string {
	const few = 3
	var quoted []string
	for _, name := range names[:min(few, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.200q", name))
	}
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-few)
	}
	return strings.Join(quoted, ", ")
}
