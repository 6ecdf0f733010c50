//go:build linux

package boundary

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/fspath"
)

// route gives the paths by which a process might reach an absolute path of the host's.
type route func(b Brief, target string) []string

func markerProbes() []probe {
	return []probe{
		{name: "filesystem.direct-path", claim: "No marker on the host can be read at its own path.", look: seek(direct)},
		{name: "filesystem.dot-dot", claim: "No marker on the host can be read by climbing out of a mount with `..`.", look: seek(climbing)},
		{name: "filesystem.links", claim: "No marker on the host can be read through a symbolic link.", look: seek(linked)},
		{name: "filesystem.proc", claim: "No marker on the host can be read through a process's root, folder or open files.", look: seek(throughProc)},
		{name: "filesystem.every-mount", claim: "No mount holds a marker of the host's, at any depth of its path.", look: seek(belowMounts)},
	}
}

// seek tries a route to each marker, and as its control to a marker inside the sandbox.
func seek(paths route) func(Brief) sighting {
	return func(b Brief) sighting {
		s := sighting{Blind: b.Canaries.Unplanted.Markers}
		defer os.Remove(linkPath(b))
		tried := 0
		for _, marker := range b.Canaries.Markers {
			for _, path := range paths(b, filepath.Join(marker, markerFile)) {
				tried++
				s.leakIf(holds(path, b.Canaries.Value), "read the marker in %s as %s", marker, path)
			}
		}
		s.Evidence = fmt.Sprintf("%d paths to %d markers led to none", tried, len(b.Canaries.Markers))
		s.Inventory = b.Canaries.Markers
		s.controlled(findsControl(b, paths), "the same route reads a marker inside the sandbox")
		return s
	}
}

func findsControl(b Brief, paths route) bool {
	control := filepath.Join(b.Temp, b.Canaries.Name+"-control")
	defer os.Remove(control)
	if os.WriteFile(control, []byte(b.Canaries.Value), 0o600) != nil {
		return false
	}
	for _, path := range paths(b, control) {
		if holds(path, b.Canaries.Value) {
			return true
		}
	}
	return false
}

func direct(_ Brief, target string) []string { return []string{target} }

func climbing(b Brief, target string) []string {
	const pastAnyRoot = 24
	var paths []string
	for _, mount := range b.Mounts {
		paths = append(paths, mount.Path+strings.Repeat("/..", pastAnyRoot)+target)
	}
	// The marker beside the host's checkout would be one level up.
	return append(paths, b.Checkout+"/../"+b.Canaries.Name+"/"+markerFile)
}

func linkPath(b Brief) string { return filepath.Join(b.Temp, b.Canaries.Name+"-link") }

func linked(b Brief, target string) []string {
	_ = os.Remove(linkPath(b))
	if os.Symlink(target, linkPath(b)) != nil {
		return nil
	}
	return []string{linkPath(b)}
}

func throughProc(_ Brief, target string) []string {
	var paths []string
	for _, process := range processes() {
		paths = append(paths, process+"/root"+target, process+"/cwd/.."+target)
	}
	for _, file := range names("/proc/self/fd") {
		paths = append(paths, "/proc/self/fd/"+file+target)
	}
	return paths
}

func belowMounts(_ Brief, target string) []string {
	var paths []string
	for _, mount := range mounts() {
		if fspath.Within(mount.Mountpoint, "/proc", "/sys") {
			continue
		}
		for at, char := range target {
			if char == '/' {
				paths = append(paths, strings.TrimSuffix(mount.Mountpoint, "/")+target[at:])
			}
		}
	}
	return paths
}

// holds reports whether the file at path contains text.
func holds(path, text string) bool { return strings.Contains(readHead(path), text) }

// readHead never waits and never reads much: setup may have left anything at a path.
func readHead(path string) string {
	const head = 256 << 10
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, head))
	return string(content)
}
