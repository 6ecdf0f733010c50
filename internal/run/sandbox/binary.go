//go:build linux

package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Where a container sees Airlock's own files. Its root must have a file at InitPath and a folder at LibraryPath.
const (
	OwnPath     = "/.airlock"
	InitPath    = OwnPath + "/init"
	LibraryPath = OwnPath + "/lib"
)

// binary is Airlock itself, in a form that any image can run.
type binary struct {
	binds   []Bind
	command []string
}

func ownBinary(scratch string) (binary, error) {
	self, err := os.Executable()
	if err != nil {
		return binary{}, err
	}
	if info, err := os.Stat(self); err != nil || info.Mode().Perm()&0o005 != 0o005 {
		self = filepath.Join(scratch, "airlock")
		if err := copyProgram("/proc/self/exe", self); err != nil {
			return binary{}, err
		}
	}
	b := binary{binds: []Bind{{Source: self, Target: InitPath}}, command: []string{InitPath}}
	return b, b.addLibraries(filepath.Join(scratch, "lib"))
}

// addLibraries serves a plain `go build`, which links to the host's C library. An image has another, or none.
func (b *binary) addLibraries(dir string) error {
	mapped, err := os.ReadFile("/proc/self/maps")
	copied := map[string]bool{}
	for path := range strings.FieldsSeq(string(mapped)) {
		name := filepath.Base(path)
		if !filepath.IsAbs(path) || !strings.Contains(name, ".so.") || copied[name] {
			continue
		}
		copied[name], err = true, cmp.Or(err, copyProgram(path, filepath.Join(dir, name)))
		if strings.HasPrefix(name, "ld-") {
			b.binds = append(b.binds, Bind{Source: dir, Target: LibraryPath})
			b.command = []string{filepath.Join(LibraryPath, name), "--library-path", LibraryPath, InitPath}
		}
	}
	return err
}

func copyProgram(from, to string) error {
	content, err := os.ReadFile(from)
	return cmp.Or(err, os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o755))
}
