//go:build linux

package image

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The links that trace returns are all that the sandbox gets, so it must resolve as the system does.
func TestTraceAgreesWithTheSystem(t *testing.T) {
	parent := canonical(t.TempDir())
	somePath := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "."}), 1, 3), func(names []string) string { return strings.Join(names, "/") })
	rapid.Check(t, func(t *rapid.T) {
		root, err := os.MkdirTemp(parent, "") //nolint:usetesting // rapid.T has no TempDir.
		if err != nil {
			t.Fatal(err)
		}
		for range rapid.IntRange(1, 8).Draw(t, "entries") {
			// A draw that the filesystem refuses only makes the tree smaller.
			path := filepath.Join(root, somePath.Draw(t, "path"))
			if start := rapid.SampledFrom([]string{"folder", "", root + "/", "../" + filepath.Base(root) + "/"}).Draw(t, "start"); start == "folder" {
				os.MkdirAll(path, 0o755)
			} else {
				os.Symlink(start+somePath.Draw(t, "target"), path)
			}
		}
		path := root + "/" + somePath.Draw(t, "traced")
		want, _ := filepath.EvalSymlinks(path)
		got, links := trace(path)
		if got != want {
			t.Fatalf("traced to %q, want %q", got, want)
		}
		for link, target := range links {
			if actual, _ := os.Readlink(link); actual != target {
				t.Fatalf("%s leads to %q, not %q", link, actual, target)
			}
		}
	})
}
