//go:build linux

package agent

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/run/fspath"
)

// MountRoot is where a sandbox sees the agents' programs.
const MountRoot = "/opt/airlock/agents"

// CLI is an agent's program: where it is on the machine, and how a sandbox starts it.
type CLI struct {
	Preset string `json:"preset"`
	// Command starts the program inside. It is empty until the program is installed.
	Command []string `json:"command,omitempty"`
	Folders []Folder `json:"folders,omitempty"`
	// Package is what to install with npm, into the folder Cache, where the machine has no such program.
	Package string `json:"package,omitempty"`
	Cache   string `json:"cache,omitempty"`
	// Musl says that the image has musl in glibc's place.
	Musl bool `json:"musl,omitempty"`
	// Node is the machine's Node.js, for an image that has none.
	Node string `json:"node,omitempty"`
}

// Folder is a host folder to show read-only.
type Folder struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Only, if set, is the one file of the folder that shows.
	Only string `json:"only,omitempty"`
}

// Missing reports whether the program has yet to be installed.
func (c CLI) Missing() bool { return len(c.Command) == 0 }

// Prepare finds a preset's program on the caller's PATH, or else among those installed under the store.
// Root is the folder of an OCI image, or "" for the host's view.
func Prepare(name, store, root string) (CLI, error) {
	p, err := lookUp(name)
	if err != nil {
		return CLI{}, err
	}
	cli := CLI{Preset: name}
	if root != "" {
		loaders, _ := filepath.Glob(filepath.Join(root, "lib", "ld-musl-*"))
		cli.Musl = len(loaders) > 0
		if !slices.ContainsFunc([]string{"usr/local/bin/node", "usr/bin/node"}, func(path string) bool { return fspath.Exists(filepath.Join(root, path)) }) {
			cli.Node = realProgram("node")
		}
	}
	if cli.adopt(p, realProgram(p.program)); !cli.Missing() {
		return cli, nil
	}
	cli.Package = p.npmPackage + "@" + p.version
	cli.Cache = filepath.Join(store, name+"-"+p.version+"-"+strings.TrimPrefix(p.nativePackage(cli.Musl), p.npmPackage+"-"))
	return cli.Installed(), nil
}

// Installed looks for the program in the cache again.
func (c CLI) Installed() CLI {
	if p, err := lookUp(c.Preset); err == nil {
		c.adoptPackage(p, filepath.Join(c.Cache, "node_modules", p.npmPackage))
	}
	return c
}

func realProgram(name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		return ""
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

// adopt takes a program from an npm package, or one that is a single file.
func (c *CLI) adopt(p preset, path string) {
	marker := "/node_modules/" + p.npmPackage + "/"
	if before, _, found := strings.Cut(path, marker); found {
		c.adoptPackage(p, before+marker)
	} else if path != "" && standsAlone(p, path) && (!c.Musl || !p.needsLibc) {
		c.Command = []string{c.show(filepath.Dir(path), filepath.Base(path), c.Preset, filepath.Base(path))}
	}
}

// standsAlone rules out a version manager's shim, which needs files that a sandbox does not get.
func standsAlone(p preset, path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 4096))
	wrapper := bytes.HasPrefix(start, []byte("#!")) && (bytes.Contains(start, []byte("node_modules")) || bytes.Contains(start, []byte(p.npmPackage)))
	return !wrapper && !strings.Contains(path, "shim") && !slices.Contains([]string{"mise", "snap"}, filepath.Base(path))
}

func (c *CLI) adoptPackage(p preset, root string) {
	if p.script != "" {
		if !fspath.Exists(filepath.Join(root, p.script)) {
			return
		}
		c.Command = []string{"node", c.show(root, "", c.Preset, p.script)}
		if c.Node != "" {
			c.Command[0] = c.show(filepath.Dir(c.Node), filepath.Base(c.Node), c.Preset+"-node", filepath.Base(c.Node))
		}
		return
	}
	// npm puts the package for this platform inside a global package, and beside a local one.
	for _, modules := range []string{filepath.Join(root, "node_modules"), filepath.Join(root, "..", "..")} {
		native, _ := filepath.EvalSymlinks(filepath.Join(modules, p.nativePackage(c.Musl)))
		if found, _ := filepath.Glob(filepath.Join(native, p.binary)); native != "" && len(found) > 0 {
			c.Command = []string{c.show(native, "", c.Preset, strings.TrimPrefix(found[0], native))}
			return
		}
	}
}

// show adds a folder under a name, and returns the path that a file of it has inside.
func (c *CLI) show(from, only, name, file string) string {
	folder := Folder{From: filepath.Clean(from), To: filepath.Join(MountRoot, name), Only: only}
	c.Folders = append(c.Folders, folder)
	return filepath.Join(folder.To, file)
}

func (p preset) nativePackage(musl bool) string {
	name := p.npmPackage + "-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	if musl && p.needsLibc {
		return name + "-musl"
	}
	return name
}
