//go:build linux

package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// survey is how the host's checkout differs from the base.
type survey struct {
	// stale are the tracked paths whose file on the host cannot stand for the base's.
	stale []string
	// hidden exist on the host and must not enter: what is stale, untracked or .git.
	hidden []string
	// included are the topmost untracked paths that may enter.
	included []string
	// foreign are folders that the sandbox's user could not write as they are.
	foreign []string
	// folders are those in the top folder from which anything may enter.
	folders []string
	// stamp changes whenever, in those, a list of names does or a file that is not stale.
	stamp int64
}

func (s survey) isStale(path string) bool {
	_, found := slices.BinarySearch(s.stale, path)
	return found
}

// scanner compares a checkout with an index, folders side by side, without reading a file.
type scanner struct {
	includes subtrees
	// owner is the uid that the checkout's own files have.
	owner     uint32
	emptyBlob string
	// stampOnly leaves folders unlisted: a folder's own time tells of any change to its names.
	stampOnly bool
	workers   errgroup.Group
	mu        sync.Mutex
	total     survey
}

func (w *Workspace) scan(ctx context.Context, top string, owner int, stampOnly bool) (survey, error) {
	s := &scanner{includes: w.includes, owner: uint32(owner), emptyBlob: w.base.blobID(nil), stampOnly: stampOnly}
	s.workers.SetLimit(2 * runtime.GOMAXPROCS(0))
	dir, err := unix.Open(top, folderFlags, 0)
	if err != nil {
		return survey{}, &os.PathError{Op: "open", Path: top, Err: err}
	}
	s.workers.Go(func() error { return s.folder(ctx, dir, "", w.base.entries) })
	err = s.workers.Wait()
	slices.Sort(s.total.stale)
	return s.total, err
}

const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC

// folder surveys fd and closes it. The paths of tracked all start with prefix.
func (s *scanner) folder(ctx context.Context, fd int, prefix string, tracked entries) error {
	defer unix.Close(fd)
	var found survey
	defer s.add(&found)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if found.stamp = stat.Ctim.Nano(); prefix != "" && !s.owns(&stat, 0o700) {
		found.foreign = append(found.foreign, strings.TrimSuffix(prefix, "/"))
	}
	names, err := s.sortedNames(fd)
	if err != nil {
		return &os.PathError{Op: "list", Path: "./" + prefix, Err: err}
	}
	known := make([]bool, len(names))
	for len(tracked) > 0 && err == nil {
		name, own, nested := tracked.first(prefix)
		tracked = tracked[len(own):]
		at, onHost := slices.BinarySearch(names, name)
		switch e := &own[0]; {
		case !onHost && !s.stampOnly:
			found.stale = own.appendPaths(found.stale)
			continue
		case nested:
			err = s.descend(ctx, fd, prefix, name, own, &found)
		case e.mode == modeSubmodule:
			// Whatever the host has there is untracked.
			found.stale = append(found.stale, e.path)
			continue
		case unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && s.matches(e, &stat):
			found.stamp += stat.Ctim.Nano()
		default:
			found.stale, found.hidden = append(found.stale, e.path), append(found.hidden, e.path)
		}
		if onHost {
			known[at] = true
		}
	}
	for at, name := range names {
		if !known[at] {
			err = cmp.Or(err, s.untracked(ctx, fd, prefix, name, &found))
		}
	}
	if prefix == "" {
		found.stamp = 0
	}
	return err
}

func (s *scanner) sortedNames(fd int) (names []string, err error) {
	if s.stampOnly {
		return nil, nil
	}
	var buffer [8 << 10]byte
	for {
		size, err := unix.Getdents(fd, buffer[:])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if size <= 0 {
			slices.Sort(names)
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:size], -1, names)
	}
}

func (s *scanner) untracked(ctx context.Context, parent int, prefix, name string, found *survey) error {
	var stat unix.Stat_t
	switch path := prefix + name; {
	case name == ".git" || !s.includes.covers(path) && !s.includes.below(path):
		found.hidden = append(found.hidden, path)
	case !s.includes.covers(path):
		return s.descend(ctx, parent, prefix, name, nil, found)
	default:
		found.included = append(found.included, path)
		if prefix == "" && unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			found.folders = append(found.folders, name)
		}
	}
	return nil
}

func (s *scanner) descend(ctx context.Context, parent int, prefix, name string, tracked entries, found *survey) error {
	path := prefix + name
	fd, err := unix.Openat(parent, name, folderFlags|unix.O_NOFOLLOW, 0)
	if absent(err) || errors.Is(err, unix.ELOOP) {
		found.stale, found.hidden = tracked.appendPaths(found.stale), append(found.hidden, path)
		return nil
	}
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	if prefix == "" {
		found.folders = append(found.folders, name)
	}
	work := func() error { return s.folder(ctx, fd, path+"/", tracked) }
	if s.workers.TryGo(work) {
		return nil
	}
	return work()
}

// matches reports whether the file is the very one that git last saw holding the entry's content.
func (s *scanner) matches(e *entry, stat *unix.Stat_t) bool {
	kind := stat.Mode & (unix.S_IFMT | 0o100)
	if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		kind = modeLink
	}
	return kind == e.mode&(unix.S_IFMT|0o100) && s.owns(stat, 0o600) &&
		stat.Ctim.Nano() == e.changed.unixNano() && stat.Mtim.Nano() == e.modified.unixNano() &&
		uint32(stat.Ino) == e.inode && uint32(stat.Size) == e.size &&
		// Git marks an entry that it doubts with a size of zero.
		(e.size != 0 || e.id == s.emptyBlob)
}

func (s *scanner) owns(stat *unix.Stat_t, rights uint32) bool {
	return stat.Uid == s.owner && stat.Mode&rights == rights
}

func (s *scanner) add(found *survey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total.stale = append(s.total.stale, found.stale...)
	s.total.hidden = append(s.total.hidden, found.hidden...)
	s.total.included = append(s.total.included, found.included...)
	s.total.foreign = append(s.total.foreign, found.foreign...)
	s.total.folders = append(s.total.folders, found.folders...)
	s.total.stamp += found.stamp
}

func (all entries) appendPaths(paths []string) []string {
	for i := range all {
		paths = append(paths, all[i].path)
	}
	return paths
}
