//go:build linux

package image

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/overlay"
)

// maxCopied is the size up to which a copy of a file costs less than a mount.
const maxCopied = 256 << 10

// skeleton is the tree of mount points, links, files and whiteouts that Airlock lays over an image.
type skeleton struct {
	img Image
	dir string
	// dirs holds the folders made so far, which are known not to be links.
	dirs map[string]bool
	// complete holds the paths that need no mount.
	complete map[string]bool
}

func (s *skeleton) build(o MountOptions) error {
	s.dirs, s.complete = map[string]bool{"/": true}, map[string]bool{}
	errs := []error{makeDir(s.dir)}
	for _, folder := range s.img.Folders {
		for _, part := range folder.parts() {
			errs = append(errs, s.addPart(filepath.Join(folder.Source, part), filepath.Join(folder.Path, part)))
		}
	}
	for link, target := range s.img.Links {
		errs = append(errs, s.addLink(link, target))
	}
	for _, dir := range append([]string{cmp.Or(o.Home, "/")}, o.Dirs...) {
		errs = append(errs, s.addDir(s.resolve(dir)))
	}
	files := s.accountFiles(o)
	maps.Copy(files, o.Files)
	for path, content := range files {
		errs = append(errs, s.addFile(s.resolve(path), content, 0o644))
	}
	// Inner paths go first, since nothing can be made under a whiteout.
	for _, path := range slices.Backward(slices.Sorted(slices.Values(s.img.Hidden))) {
		if strings.HasSuffix(path, "/bin/activate") {
			errs = append(errs, s.addFile(path, []byte("# This environment is already on PATH.\ndeactivate() { :; }\n"), 0o644))
		}
		errs = append(errs, s.hide(path))
	}
	return errors.Join(errs...)
}

// resolve follows the image's links in a path's parent, as the sandbox will, and never out of the root.
func (s *skeleton) resolve(path string) string {
	path = filepath.Join("/", path)
	root := cmp.Or(s.img.Root, s.dir)
	parent, err := securejoin.SecureJoin(root, filepath.Dir(path))
	if err != nil {
		// A loop of links is covered by a plain folder.
		return path
	}
	return filepath.Join("/", parent[len(root):], filepath.Base(path))
}

func (s *skeleton) addPart(source, path string) error {
	info, err := os.Lstat(source)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return s.addDir(path)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(source)
		if filepath.IsAbs(target) {
			target = placeOf(target)
		}
		return errors.Join(err, s.addLink(path, target))
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file", source)
	case info.Size() > maxCopied:
		err := s.addFile(path, nil, 0o644)
		s.complete[path] = false
		return err
	}
	content, err := readSmall(source, maxCopied)
	return errors.Join(err, s.addFile(path, content, openMode(info.Mode())))
}

// addDir makes a folder and its parents. It follows no link.
func (s *skeleton) addDir(path string) error {
	if s.dirs[path] {
		return nil
	}
	if err := s.addDir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := makeDir(filepath.Join(s.dir, path)); err != nil {
		return fmt.Errorf("make the folder %s: %w", path, err)
	}
	s.dirs[path] = true
	// This folder's mode replaces that of the one beneath, which must not open a closed one.
	if holder, top := s.img.holder(path); top != "" && top != path && !holder.Private {
		if beneath := filepath.Join(holder.Source, path[len(holder.Path):]); closed(beneath) {
			return s.hide(path)
		}
	}
	return nil
}

func (s *skeleton) addLink(path, target string) error {
	made, err := s.makeRoom(path)
	if err != nil {
		return err
	}
	return os.Symlink(target, made)
}

func (s *skeleton) addFile(path string, content []byte, mode fs.FileMode) error {
	made, err := s.makeRoom(path)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(made, content, mode), os.Chmod(made, mode))
}

func (s *skeleton) makeRoom(path string) (made string, err error) {
	if err := s.addDir(filepath.Dir(path)); err != nil {
		return "", err
	}
	if s.dirs[path] {
		return "", fmt.Errorf("%s is wanted as both a file and a folder", path)
	}
	s.complete[path] = true
	made = filepath.Join(s.dir, path)
	if err := os.Remove(made); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return made, nil
}

// hide keeps the layer beneath from showing at a path.
func (s *skeleton) hide(path string) error {
	if err := s.addDir(filepath.Dir(path)); err != nil {
		return err
	}
	made := filepath.Join(s.dir, path)
	info, err := os.Lstat(made)
	switch {
	case err != nil:
		err = unix.Mknod(made, unix.S_IFCHR, 0)
	case info.IsDir():
		err = unix.Lsetxattr(made, "trusted.overlay.opaque", []byte("y"), 0)
	}
	if err != nil {
		return fmt.Errorf("hide %s: %w", path, err)
	}
	return nil
}

func (s *skeleton) giveTo(account overlay.Owner) error {
	return filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, account.UID, account.GID))
	})
}

// makeDir makes a folder that all may read, whatever the umask.
func makeDir(path string) error {
	if err := unix.Mkdir(path, 0o755); err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}

// openMode lets all read a file, and run it if anyone may. It drops setuid and its kin.
func openMode(mode fs.FileMode) fs.FileMode {
	if mode.IsDir() || mode&0o111 != 0 {
		return 0o755
	}
	return 0o644
}
