// Package store keeps parcels on this machine, and finds them by path or by digest.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
)

const (
	// Extension ends the name of every parcel that Airlock writes.
	Extension = ".parcel.tar"
	// ShortDigest is how much of a digest names a file or a branch, and the least that finds a parcel.
	ShortDigest = 12
	// ParcelsDir, under the user's state, holds parcels by default.
	ParcelsDir = "parcels"
	// indexDir holds, for each digest, the path of its parcel.
	indexDir = "index"
)

// Save writes a parcel into dir, or under the user's state if dir is empty.
func Save(dir string, content parcel.Content) (path, digest string, err error) {
	if dir, err = makeDir(dir); err != nil {
		return "", "", err
	}
	temp, err := os.CreateTemp(dir, ".airlock-*")
	if err != nil {
		return "", "", fmt.Errorf("cannot write the parcel: %w", err)
	}
	defer os.Remove(temp.Name())
	digest, err = parcel.Write(temp, content)
	if err := errors.Join(err, temp.Chmod(0o644), temp.Close()); err != nil {
		return "", "", fmt.Errorf("cannot write the parcel: %w", err)
	}
	path = filepath.Join(dir, filepath.Base(content.Manifest.Entry+"-"+digest[:ShortDigest]+Extension))
	if err := os.Rename(temp.Name(), path); err != nil {
		return "", "", err
	}
	remember(path, digest)
	return path, digest, nil
}

func makeDir(dir string) (string, error) {
	if dir == "" {
		return home.Make(ParcelsDir)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fault.Misusef("cannot make the folder for parcels: %w", err).WithFix("give --out a folder that you can write")
	}
	return filepath.Abs(dir)
}

// remember notes where a parcel is. A user with no state folder can still name it by path, so it cannot fail.
func remember(path, digest string) {
	if dir, err := home.Make(indexDir); err == nil {
		_ = home.Replace(filepath.Join(dir, digest), []byte(path), 0o600)
	}
}

// Stored is an open parcel and its file.
type Stored struct {
	*parcel.Parcel
	Path string
}

// ErrUnknown means that this machine has no parcel by that name.
var ErrUnknown = errors.New("no such parcel")

// Open opens the parcel that name stands for: a digest, the start of one, or a path.
func Open(name string) (Stored, error) {
	path, digest := name, Digest(name)
	if digest != "" {
		var err error
		if path, digest, err = find(digest); errors.Is(err, ErrUnknown) && isFile(name) {
			path, digest = name, Digest(name)
		} else if err != nil {
			return Stored{}, err
		} else if !isFile(path) {
			return Stored{}, fault.Misusef("%w: the one with that digest was at %q, and has been moved or deleted", ErrUnknown, path).
				WithFix("give its new path once; its digest finds it from then on")
		}
	}
	stored, err := OpenPath(path)
	if err != nil {
		return Stored{}, err
	}
	if !strings.HasPrefix(stored.Digest, digest) {
		stored.Close()
		return Stored{}, fault.Refusef("%s was changed or replaced: its digest is %s, not %s", path, stored.Digest, digest)
	}
	// A copy, which may lack the seal, does not take the place of a parcel that is still there.
	if noted, _, err := find(stored.Digest); err != nil || !isFile(noted) {
		remember(stored.Path, stored.Digest)
	}
	return stored, nil
}

// OpenPath opens the parcel in a file. A malformed one is refused.
func OpenPath(path string) (Stored, error) {
	p, err := parcel.Open(path)
	if _, malformed := errors.AsType[*parcel.FormatError](err); malformed {
		return Stored{}, fault.Refusef("%q is %w", path, err)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Stored{}, fault.Misusef("%w: there is no file %q", ErrUnknown, path).WithFix("give the path or the digest that `airlock run` printed")
	}
	if err != nil {
		return Stored{}, err
	}
	path, err = filepath.Abs(path)
	return Stored{Parcel: p, Path: path}, err
}

// Digest returns the digest, whole or in part, that name spells. It is empty if name spells none.
func Digest(name string) string {
	digest := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "sha256:")
	if len(digest) < ShortDigest || len(digest) > 64 || strings.Trim(digest, "0123456789abcdef") != "" {
		return ""
	}
	return digest
}

func find(prefix string) (path, digest string, err error) {
	dir, err := home.Dir()
	if err != nil {
		return "", "", err
	}
	pattern := indexDir + "/" + prefix
	// A whole digest needs no listing, which grows with every run.
	if !parcel.IsDigest(prefix) {
		pattern += "*"
	}
	known, err := fs.Glob(os.DirFS(dir), pattern)
	switch {
	case err != nil:
		return "", "", err
	case len(known) == 0:
		return "", "", fault.Misusef("%w: none on this machine has the digest %s", ErrUnknown, prefix).WithFix("give the parcel's path")
	case len(known) > 1:
		return "", "", fault.Misusef("%d parcels have a digest that starts with %s", len(known), prefix).WithFix("give the whole digest")
	}
	noted, err := os.ReadFile(filepath.Join(dir, known[0]))
	return string(noted), filepath.Base(known[0]), err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
