//go:build linux

package image

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock-action/airlock/internal/run/fspath"
)

// addRustup shows rustup's proxies and the toolchains that they start.
func (v *hostView) addRustup(bin string) bool {
	if !fspath.Exists(filepath.Join(bin, "rustup")) {
		return false
	}
	root := canonical(cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
	if fspath.Exists(filepath.Join(root, "toolchains")) {
		v.show(root, "settings.toml toolchains update-hashes")
		v.setEnv("RUSTUP_HOME", placeOf(root))
		chosen := cmp.Or(os.Getenv("RUSTUP_TOOLCHAIN"), valueIn(filepath.Join(root, "settings.toml"), "default_toolchain = "))
		if found := matches(root, "toolchains/"+chosen, "toolchains/"+chosen+"-*"); chosen != "" && len(found) > 0 {
			v.noteVersion("rust", func() string { return cmp.Or(rustVersion(filepath.Join(root, found[0]), ""), chosen) })
		}
	}
	cargoHome := filepath.Dir(bin)
	// A distribution's rustup stands among other programs, which are still to be looked at.
	if fspath.Within(bin, filepath.SplitList(systemPath)...) {
		return false
	}
	if v.standsAlone(cargoHome) {
		v.show(bin, "")
		v.hide(cargoHome, "credentials", "credentials.toml", "config", "config.toml")
	} else {
		v.show(bin, "rust* cargo* clippy-driver")
	}
	return true
}

// addShims shows pyenv, or a manager that is laid out like it: the shims are
// scripts that call the manager, which picks one of its versions.
func (v *hostView) addShims(shims string) bool {
	if filepath.Base(shims) != "shims" {
		return false
	}
	root := filepath.Dir(shims)
	if !fspath.Exists(filepath.Join(root, "versions")) || !v.standsAlone(root) {
		return false
	}
	v.show(root, "bin libexec plugins *env.d shims versions version")
	v.hide(root, ".git", "versions/*/pip.conf", "versions/*/etc", "versions/*/envs/*/pip.conf")
	for script := range strings.FieldsSeq(activationScripts) {
		v.hide(root, "versions/*/envs/*/"+script)
	}
	// The shims name the root as the caller wrote it.
	for _, written := range fromEnv("PYENV_ROOT", "PATH") {
		if resolved, links := trace(written); fspath.Within(resolved, root) {
			v.addLinks(links)
		}
	}
	if fspath.Exists(filepath.Join(shims, "python3")) {
		chosen, _, _ := strings.Cut(cmp.Or(os.Getenv("PYENV_VERSION"), valueIn(filepath.Join(root, "version"), ""), "system"), ":")
		if chosen != "system" {
			v.noteVersion("python", func() string { return chosen })
		}
	}
	return true
}
