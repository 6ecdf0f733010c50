//go:build linux

package image

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/run/fspath"
)

const (
	// prefixParts is what a program that was installed into a folder of its own needs of it.
	prefixParts = "bin sbin lib lib64 libexec include share ssl pyvenv.cfg"

	// toolchainSecrets are the files that package managers read beside their own.
	toolchainSecrets = `etc .npmrc pip.conf .condarc ssl/private lib/node_modules/npm/npmrc lib/node_modules/npm/.npmrc
		conf/settings* conf/management/jmxremote.password init.d gradle.properties ` + activationScripts

	// activationScripts are where people export a project's variables. PATH already does what they are for.
	activationScripts = "bin/activate bin/activate.fish bin/activate.csh bin/preactivate bin/postactivate"
)

// kind is a family of toolchains, known by a program.
type kind struct {
	name, program string
	// parts is what shows of the folder above the program's bin.
	parts string
	// own is what shows beside the program where that folder is not the toolchain's alone, as ~/.local is not.
	own     string
	version func(prefix, program string) string
}

func kinds() []kind {
	const python = "bin/python* bin/pip* lib/python* lib/libpython*"
	return []kind{
		{name: "go", program: "go", parts: "bin pkg src lib api misc go.env VERSION", version: goVersion},
		{name: "node", program: "node", parts: "bin lib include", own: "bin/npm bin/npx bin/corepack lib/node_modules", version: nodeVersion},
		{name: "python", program: "python3", parts: prefixParts, own: python, version: pythonVersion},
		{name: "python", program: "python", parts: prefixParts, own: python, version: pythonVersion},
		{name: "java", program: "java", parts: "bin lib conf include jmods jre release", version: javaVersion},
		{name: "rust", program: "rustc", parts: prefixParts, version: rustVersion},
		{name: "ruby", program: "ruby", parts: prefixParts},
		{name: "maven", program: "mvn", parts: "bin boot lib conf/logging conf/toolchains.xml"},
		{name: "gradle", program: "gradle", parts: "bin lib"},
	}
}

// addToolchains shows the toolchains on the caller's PATH, and returns the sandbox's.
func (v *hostView) addToolchains() []string {
	var dirs []string
	for _, dir := range fromEnv("PATH") {
		if dir, _ = trace(dir); dir != "" && !fspath.Within(dir, v.closed...) && !slices.Contains(dirs, dir) {
			dirs = append(append(dirs, dir), v.addBin(dir)...)
		}
	}
	for _, dir := range fromEnv("JAVA_HOME", "GOROOT") {
		v.addBin(canonical(filepath.Join(dir, "bin")))
	}
	var path []string
	for _, dir := range dirs {
		if v.leadsInto(dir) {
			path = append(path, placeOf(dir))
		}
	}
	return distinct(append(path, filepath.SplitList(systemPath)...))
}

// addBin shows what a folder of programs belongs to. It returns the folders
// that its links lead to, where npm stands beside node.
func (v *hostView) addBin(dir string) (more []string) {
	if v.addRustup(dir) || v.addShims(dir) {
		return nil
	}
	if cached := inToolCache(dir); cached != "" {
		v.show(cached, "")
	}
	for _, k := range kinds() {
		if info, err := os.Stat(filepath.Join(dir, k.program)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		program, links := trace(filepath.Join(dir, k.program))
		if program == "" || fspath.Within(program, v.closed...) {
			continue
		}
		v.addKind(k, program)
		v.addLinks(links)
		more = append(more, filepath.Dir(program))
	}
	v.addOtherTools(dir)
	if v.shows(dir) {
		return nil
	}
	return more
}

func (v *hostView) addKind(k kind, program string) {
	bin := filepath.Dir(program)
	prefix := filepath.Dir(bin)
	switch {
	case v.shows(program):
		v.hide(prefix, strings.Fields(toolchainSecrets)...)
	case filepath.Base(bin) != "bin":
		v.show(bin, filepath.Base(program))
	case v.standsAlone(prefix):
		v.show(prefix, k.parts)
	default:
		v.show(prefix, "bin/"+filepath.Base(program)+" "+k.own)
	}
	if k.version != nil {
		v.noteVersion(k.name, func() string { return cmp.Or(k.version(prefix, program), versionIn(program)) })
	}
}

// inToolCache returns the TOOL/VERSION/ARCH folder of the runner's tool cache that holds dir.
func inToolCache(dir string) string {
	const depth = 3
	for _, cache := range fromEnv("RUNNER_TOOL_CACHE", "AGENT_TOOLSDIRECTORY") {
		cache = canonical(cache)
		if names := strings.Split(strings.TrimPrefix(dir, cache+"/"), "/"); fspath.Within(dir, cache) && len(names) >= depth {
			return filepath.Join(cache, filepath.Join(names[:depth]...))
		}
	}
	return ""
}

// addOtherTools shows a virtual environment, a program under /opt, or what `go install` made.
func (v *hostView) addOtherTools(dir string) {
	prefix := filepath.Dir(dir)
	if filepath.Base(dir) != "bin" || v.shows(dir) || !v.standsAlone(prefix) {
		return
	}
	goPaths := append(fromEnv("GOPATH"), filepath.Join(os.Getenv("HOME"), "go"))
	switch {
	case fspath.Exists(filepath.Join(prefix, "pyvenv.cfg")), fspath.Within(dir, "/opt"):
		v.show(prefix, prefixParts)
	case slices.ContainsFunc(goPaths, func(path string) bool { return canonical(path) == prefix }):
		v.show(dir, "")
	}
}

// standsAlone reports whether a folder can be one toolchain's and nothing else's.
func (v *hostView) standsAlone(dir string) bool {
	return filepath.Base(dir) != ".local" && !slices.Contains([]string{"/", "/var", "/etc"}, dir) &&
		!fspath.Holds(dir, v.homes...) && !fspath.Holds(dir, v.runner...)
}

// show adds the parts of a folder that the patterns name, or all of it if there are none.
func (v *hostView) show(dir, patterns string) {
	folder := Folder{Source: dir, Path: placeOf(dir)}
	parts := []string{"."}
	if patterns != "" {
		parts = distinct(matches(dir, strings.Fields(patterns)...))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool {
		source := filepath.Join(dir, part)
		return v.shows(source) || fspath.Within(source, v.closed...) || slices.Contains(v.homes, source)
	})
	if patterns != "" {
		folder.Only = parts
	}
	if len(parts) > 0 {
		folder.Private = slices.ContainsFunc(parts, func(part string) bool { return closed(filepath.Join(dir, part)) })
		v.Folders = append(v.Folders, folder)
	}
	v.hide(dir, strings.Fields(toolchainSecrets)...)
}

// leadsInto reports whether the sandbox holds anything of a host folder.
func (v *hostView) leadsInto(dir string) bool {
	isIn := func(path string) bool { return filepath.Dir(path) == placeOf(dir) }
	for link := range v.Links {
		if isIn(link) {
			return true
		}
	}
	for _, shown := range v.Shown() {
		if isIn(shown.Path) {
			return true
		}
	}
	return v.shows(dir)
}

// noteVersion records the first toolchain of a name, which is the one that PATH leads to.
func (v *hostView) noteVersion(name string, version func() string) {
	if !slices.ContainsFunc(v.Toolchains, func(known string) bool { return strings.HasPrefix(known, name+" ") }) {
		v.Toolchains = append(v.Toolchains, name+" "+cmp.Or(version(), "(version unknown)"))
	}
}

func distinct(items []string) []string {
	var kept []string
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
