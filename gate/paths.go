package gate

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// Paths holds the policy's patterns. A pattern that names a folder covers all that is in it.
type Paths struct {
	// Deny and Flag add to the built-in lists.
	Deny []string `json:"deny,omitempty"`
	Flag []string `json:"flag,omitempty"`
	// Permit names exceptions to the built-in deny list, never to Deny.
	Permit []string `json:"permit,omitempty"`
}

// Scope is what a task says about the paths that it may change.
type Scope struct {
	// Files are the task's own files.
	Files []string
	// MayChange, unless empty, holds the only patterns that may change.
	MayChange []string
}

// Judge returns what the path rules say about a change to one path.
func (p Paths) Judge(name string, scope Scope) []Finding {
	one := func(severity Severity, rule, message string) []Finding {
		return []Finding{{Severity: severity, Rule: rule, Path: name, Message: message}}
	}
	folded := Fold(name)
	builtIn := builtInDenial(folded, scope.Files)
	if pattern, ok := matchBroadly(p.Deny, folded); ok {
		return one(Block, "denied-path", "paths.deny in the gate policy has "+pattern)
	}
	if builtIn != "" && !matchExactly(p.Permit, name) {
		return one(Block, "denied-path", builtIn+", which no patch may change unless paths.permit in the gate policy names it")
	}
	if len(scope.MayChange) > 0 && !matchExactly(scope.MayChange, name) {
		return one(Block, "outside-may-change", "is outside the task's may-change: "+strings.Join(scope.MayChange, ", "))
	}
	if builtIn != "" {
		return one(Flag, "permitted-path", builtIn+"; paths.permit lets it change")
	}
	if pattern, ok := matchBroadly(p.Flag, folded); ok {
		return one(Flag, "flagged-path", "paths.flag in the gate policy has "+pattern)
	}
	return nil
}

func builtInDenial(folded string, taskFiles []string) string {
	isOrHolds := func(file string) bool { return strings.HasPrefix(Fold(file)+"/", folded+"/") }
	switch {
	case strings.HasPrefix(folded+"/", ".github/"):
		return "is under .github"
	case path.Base(folded) == "codeowners":
		return "is a CODEOWNERS file"
	case slices.ContainsFunc(taskFiles, isOrHolds):
		return "is one of the task's own files"
	}
	return ""
}

// Fold returns the one spelling of all the paths that macOS or Windows take for the same file.
func Fold(name string) string {
	parts := strings.Split(norm.NFC.String(strings.Map(foldRune, name)), "/")
	for i, part := range parts {
		if trimmed := strings.TrimRight(part, ". "); trimmed != "" {
			parts[i] = trimmed
		}
	}
	return strings.Join(parts, "/")
}

func foldRune(r rune) rune {
	switch {
	case r == '\\':
		return '/'
	case r > unicode.MaxASCII && unicode.Is(unicode.Cf, r):
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// matchBroadly is for rules that forbid: it ignores case, and finds a bare name at any depth.
func matchBroadly(patterns []string, folded string) (string, bool) {
	for _, pattern := range patterns {
		glob := Fold(pattern)
		if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
			glob = "**/" + glob
		}
		if covers(glob, folded) {
			return pattern, true
		}
	}
	return "", false
}

// matchExactly is for rules that allow: case counts, and patterns start at the repository's root.
func matchExactly(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		// "*.md" must not open a folder named "x.md", nor "*" every folder.
		if strings.ContainsAny(path.Base(pattern), "*?[") && !strings.HasSuffix(pattern, "/") {
			return match(cleanPattern(pattern), name)
		}
		return covers(pattern, name)
	})
}

func covers(pattern, name string) bool {
	pattern = cleanPattern(pattern)
	return pattern == "" || match(pattern, name) || match(pattern+"/**", name)
}

// match also takes brackets as they stand, as in app/[id].
func match(pattern, name string) bool {
	return doublestar.MatchUnvalidated(pattern, name) || strings.Contains(pattern, "[") && doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, "[", `\[`), name)
}

func cleanPattern(pattern string) string { return path.Clean("/" + pattern)[1:] }
