package home

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/airlock-action/airlock/internal/fault"
)

// The stores hold only what Airlock can fetch or build again. Pass one to Make.
const (
	Images    = storesDir + "/images"
	Caches    = storesDir + "/caches"
	Histories = storesDir + "/histories"
	Agents    = storesDir + "/agents"
)

const (
	storesDir = "stores"
	lockFile  = "lock"
	lockPause = 50 * time.Millisecond
)

// Hold keeps Free from deleting what a run has mounted, until release is called.
// Where the user has no state folder there is nothing to hold.
func Hold(ctx context.Context) (release func()) {
	dir, err := Make(storesDir)
	if err != nil {
		return func() {}
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	_, _ = lock.TryRLockContext(ctx, lockPause)
	return func() { _ = lock.Unlock() }
}

// Size returns the bytes that the files in a folder under Dir hold.
func Size(name string) (int64, error) { return walk(name, func(string) error { return nil }) }

// Free deletes a folder under Dir, and returns the bytes that its files held.
func Free(name string) (int64, error) {
	stores, err := Make(storesDir)
	if err != nil {
		return 0, err
	}
	lock := flock.New(filepath.Join(stores, lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return 0, err
	} else if !locked {
		return 0, fault.Refusef("a run is using %s", filepath.Dir(stores)).WithFix("try again when it has ended")
	}
	defer lock.Close()
	// A folder without write permission, as in Go's module cache, cannot be emptied.
	size, err := walk(name, func(dir string) error { return os.Chmod(dir, 0o700) })
	if err != nil {
		return 0, err
	}
	// The folder leaves its place first, so that an interrupted delete leaves no half of an image.
	trash := filepath.Join(stores, "trash")
	if err := os.RemoveAll(trash); err != nil {
		return 0, err
	}
	dir := filepath.Join(filepath.Dir(stores), name)
	if os.Rename(dir, trash) == nil {
		dir = trash
	}
	return size, os.RemoveAll(dir)
}

func walk(name string, onFolder func(path string) error) (size int64, err error) {
	dir, err := Dir()
	if err != nil {
		return 0, err
	}
	err = filepath.WalkDir(filepath.Join(dir, name), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return onFolder(path)
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return size, nil
	}
	return size, err
}
