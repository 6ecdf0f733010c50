//go:build linux

package image

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/run/fspath"
)

const (
	systemPath    = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	systemFolders = "/usr /usr/local /bin /sbin /lib /lib32 /lib64 /libx32"

	// etcParts is what programs need of /etc. Nothing here is a place for credentials.
	etcParts = `alternatives ld.so.cache ld-musl-*.path os-release debian_version lsb-release localtime timezone locale.alias
		protocols services mime.types magic inputrc terminfo fonts ssl/certs ssl/cert.pem ssl/openssl.cnf pki/tls/certs pki/tls/cert.pem
		pki/tls/openssl.cnf pki/ca-trust pki/java ca-certificates/extracted crypto-policies java java-* python3*/sitecustomize.py
		maven/m2.conf maven/logging`

	// systemSecrets are the places for settings, state and other projects that lie among the system's files.
	systemSecrets = `/usr/etc /usr/local/etc /usr/local/var /usr/src /usr/local/src /usr/pip.conf /usr/local/pip.conf /usr/local/ssl/private
		/etc/ssl/certs/*.key /etc/pki/tls/certs/*.key /etc/java-*/management/jmxremote.password`

	// movedTo holds the toolchains whose own place the sandbox uses for something else.
	movedTo = "/opt/host"
)

// hostView gathers what `image: host` shows.
type hostView struct {
	Image
	homes []string
	// closed are folders of which nothing may show.
	closed []string
	// runner are the Actions runner's folders.
	runner []string
}

func resolveHost(checkout string) (Image, error) {
	state, err := home.Dir()
	if err != nil {
		return Image{}, err
	}
	v := &hostView{
		Image:  Image{Ref: config.HostImage, Links: map[string]string{}},
		homes:  homes(),
		closed: []string{canonical(state), "/proc", "/sys", "/dev", "/run"},
	}
	if checkout != "" {
		for _, dir := range append([]string{checkout}, gitFolders(checkout)...) {
			v.closed = append(v.closed, canonical(dir))
		}
	}
	for _, dir := range runnerFolders() {
		v.runner = append(v.runner, canonical(dir))
	}
	v.addSystem()
	v.hidePrivate()
	path := v.addToolchains()
	v.hidePrivate()
	// A link that was met on the way may lie in a folder that came to show later.
	maps.DeleteFunc(v.Links, func(link, _ string) bool { return v.shows(strings.TrimPrefix(link, movedTo)) })
	v.Env = append(v.Env, "PATH="+strings.Join(path, ":"), "LANG=C.UTF-8")
	v.passVariables()
	return v.Image, nil
}

func (v *hostView) addSystem() {
	for dir := range strings.FieldsSeq(systemFolders) {
		if resolved, links := trace(dir); resolved != "" {
			if !v.shows(resolved) {
				v.Folders = append(v.Folders, Folder{Source: resolved, Path: resolved})
			}
			v.addLinks(links)
		}
	}
	parts := slices.DeleteFunc(matches("/etc", strings.Fields(etcParts)...), func(name string) bool { return !public("/etc/" + name) })
	if len(parts) > 0 {
		v.Folders = append(v.Folders, Folder{Source: "/etc", Path: "/etc", Only: parts})
	}
	v.hide("/", strings.Fields(systemSecrets)...)
}

// hidePrivate covers the private folders that lie inside a folder that shows.
func (v *hostView) hidePrivate() {
	for _, dir := range slices.Concat(v.closed, v.homes, v.runner) {
		// Some accounts have / or /usr/sbin for a home.
		if !fspath.Holds(dir, filepath.SplitList(systemPath)...) {
			v.hidePath(dir)
		}
	}
}

func (v *hostView) hide(dir string, patterns ...string) {
	for _, pattern := range patterns {
		for _, name := range matches(dir, strings.TrimPrefix(pattern, "/")) {
			v.hidePath(filepath.Join(dir, name))
		}
	}
}

func (v *hostView) hidePath(source string) {
	path := placeOf(source)
	if v.covers(path) && !slices.Contains(v.Hidden, path) && !slices.Contains(v.Hidden, filepath.Dir(path)) {
		v.Hidden = append(v.Hidden, path)
	}
}

func (v *hostView) addLinks(links map[string]string) {
	for link, target := range links {
		if fspath.Within(link, v.closed...) || v.shows(link) {
			continue
		}
		if filepath.IsAbs(target) {
			target = placeOf(target)
		}
		v.Links[placeOf(link)] = target
	}
}

// shows reports whether a step can reach a host path, given without links.
func (v *hostView) shows(source string) bool {
	folder, top := v.holder(placeOf(source))
	if top == "" || !sameMount(filepath.Join(folder.Source, top[len(folder.Path):]), source) {
		return false
	}
	for dir := source; placeOf(dir) != top; dir = filepath.Dir(dir) {
		if slices.Contains(v.Hidden, placeOf(dir)) || !folder.Private && !public(dir) {
			return false
		}
	}
	return true
}

// holder returns the innermost folder that shows at or above a sandbox path, and the part of it that does.
func (img Image) holder(path string) (holder Folder, top string) {
	for _, folder := range img.Folders {
		if !fspath.Within(path, folder.Path) {
			continue
		}
		for _, part := range folder.parts() {
			if dir := filepath.Join(folder.Path, part); fspath.Within(path, dir) && len(dir) > len(top) {
				holder, top = folder, dir
			}
		}
	}
	return holder, top
}

// covers reports whether a sandbox path lies strictly inside something that shows.
func (img Image) covers(path string) bool {
	_, top := img.holder(filepath.Dir(path))
	return top != ""
}

// placeOf returns where a host path appears in the sandbox.
func placeOf(source string) string {
	if fspath.Within(source, "/tmp", "/workspace", "/inputs") {
		return filepath.Join(movedTo, source)
	}
	return source
}

// passVariables hands on the variables that choose a toolchain, and no path that is out of sight.
func (v *hostView) passVariables() {
	for _, name := range []string{"GOROOT", "JAVA_HOME", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH"} {
		var kept []string
		for _, dir := range fromEnv(name) {
			dir = canonical(dir)
			if v.shows(dir) || v.shows(filepath.Join(dir, "bin")) {
				kept = append(kept, placeOf(dir))
			}
		}
		v.setEnv(name, strings.Join(kept, ":"))
	}
	for _, name := range []string{"GOTOOLCHAIN", "PYENV_VERSION", "RUSTUP_TOOLCHAIN"} {
		v.setEnv(name, os.Getenv(name))
	}
}

// setEnv sets a variable, unless it is set or the value is empty.
func (img *Image) setEnv(name, value string) {
	if value != "" && !slices.ContainsFunc(img.Env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }) {
		img.Env = append(img.Env, name+"="+value)
	}
}
