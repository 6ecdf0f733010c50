//go:build linux

package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/airlock-action/airlock/internal/run/overlay"
)

// folder lets root make files for an owner. No name or link leads out of it.
type folder struct {
	*os.Root
	owner overlay.Owner
	made  map[string]bool
}

// openFolder makes dir if need be.
func openFolder(dir string, owner overlay.Owner) (*folder, error) {
	if err := makeDirs(owner, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &folder{Root: root, owner: owner, made: map[string]bool{".": true}}, err
}

func makeDirs(owner overlay.Owner, dirs ...string) error {
	for _, dir := range dirs {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if err := os.Lchown(dir, owner.UID, owner.GID); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) mkdirAll(name string) error {
	if f.made[name] {
		return nil
	}
	if !filepath.IsLocal(name) {
		return &os.PathError{Op: "mkdir", Path: name, Err: fs.ErrInvalid}
	}
	if err := f.mkdirAll(path.Dir(name)); err != nil {
		return err
	}
	f.made[name] = true
	if err := f.Mkdir(name, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Lchown(name, f.owner.UID, f.owner.GID)
}

// write makes a file that does not exist yet.
func (f *folder) write(name string, mode fs.FileMode, content io.Reader) error {
	if err := f.mkdirAll(path.Dir(name)); err != nil {
		return err
	}
	file, err := f.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chown(f.owner.UID, f.owner.GID), file.Close())
}

func (f *folder) link(name, target string) error {
	if err := f.mkdirAll(path.Dir(name)); err != nil {
		return err
	}
	if err := f.Symlink(target, name); err != nil {
		return err
	}
	return f.Lchown(name, f.owner.UID, f.owner.GID)
}
