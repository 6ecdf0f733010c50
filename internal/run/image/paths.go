//go:build linux

package image

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/fspath"
)

// maxLinks is the kernel's own limit on the links in one path.
const maxLinks = 40

// trace resolves an absolute path and returns the links on its way. The result
// is empty if the path leads nowhere.
func trace(path string) (resolved string, links map[string]string) {
	resolved, links = "/", map[string]string{}
	for rest, hops := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		info, err := os.Lstat(next)
		if err != nil || hops > maxLinks {
			return "", nil
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", nil
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		links[next], rest, hops = target, target+"/"+rest, hops+1
	}
	return resolved, links
}

// canonical resolves the links in as much of a path as exists.
func canonical(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(canonical(filepath.Dir(path)), filepath.Base(path))
}

// matches returns the names under dir that fit a pattern and have no link for a parent.
func matches(dir string, patterns ...string) []string {
	var found []string
	for _, pattern := range patterns {
		names := []string{pattern}
		if strings.Contains(pattern, "*") {
			names, _ = fs.Glob(os.DirFS(dir), pattern)
		}
		for _, name := range names {
			path := filepath.Join(dir, name)
			if fspath.Exists(path) && (!strings.Contains(name, "/") || canonical(filepath.Dir(path)) == filepath.Dir(path)) {
				found = append(found, name)
			}
		}
	}
	return found
}

// public reports whether every user may read what the path leads to.
func public(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o004 != 0 && (!info.IsDir() || info.Mode()&0o001 != 0)
}

// closed reports whether the path leads to something that not every user may read.
func closed(path string) bool {
	_, err := os.Stat(path)
	return err == nil && !public(path)
}

// sameMount reports whether an overlay of one path would hold the other: it does not cross mounts.
func sameMount(a, b string) bool {
	var first, second unix.Statx_t
	err := errors.Join(unix.Statx(unix.AT_FDCWD, a, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &first),
		unix.Statx(unix.AT_FDCWD, b, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &second))
	return err == nil && first.Mnt_id == second.Mnt_id
}
