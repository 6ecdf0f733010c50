// Package fspath answers the questions about clean paths that several parts of a run ask.
package fspath

import (
	"os"
	"slices"
	"strings"
)

// Within reports whether path is one of dirs, or lies below one. An empty dir holds nothing.
func Within(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		rest, ok := strings.CutPrefix(path, dir)
		return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
	})
}

// Holds reports whether any of the paths is within dir.
func Holds(dir string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return Within(path, dir) })
}

// Exists reports whether there is anything at path, be it a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
