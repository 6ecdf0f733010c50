//go:build linux

package image

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/run/fspath"
)

// storeFormat names the layout of the store, so that another can stand beside it.
const storeFormat = "v1"

// lockPause is how often a run looks whether another has finished unpacking the same image.
const lockPause = 50 * time.Millisecond

// store keeps each image once, under its manifest's digest:
//
//	HEX/root/       the layers, applied in order
//	HEX/image.json  the config
//	refs/HEX        the digest that a reference last led to, dated by its mtime
type store struct {
	dir      string
	progress func(string)
}

func openStore(o Options) (s store, err error) {
	s = store{dir: o.Store, progress: o.Progress}
	if s.progress == nil {
		s.progress = func(string) {}
	}
	if s.dir == "" {
		if s.dir, err = home.Make(home.Images); err != nil {
			return s, err
		}
	}
	s.dir = canonical(filepath.Join(s.dir, storeFormat))
	// Every unpacked file is readable by all, so this mode is what keeps a private image private.
	return s, os.MkdirAll(filepath.Join(s.dir, "refs"), 0o700)
}

func (s store) load(digest v1.Hash) (img Image, found bool) {
	dir := filepath.Join(s.dir, digest.Hex)
	content, err := os.ReadFile(filepath.Join(dir, "image.json"))
	if err != nil || json.Unmarshal(content, &img) != nil {
		return Image{}, false
	}
	img.Digest, img.Root = digest.String(), filepath.Join(dir, "root")
	return img, fspath.Exists(img.Root)
}

// add unpacks an image, unless it is there. It appears whole or not at all.
func (s store) add(ctx context.Context, source v1.Image) (Image, error) {
	digest, err := source.Digest()
	if err != nil {
		return Image{}, err
	}
	if img, found := s.load(digest); found {
		return img, nil
	}
	final := filepath.Join(s.dir, digest.Hex)
	lock := flock.New(final + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPause); err != nil {
		return Image{}, err
	}
	defer lock.Close()
	if img, found := s.load(digest); found {
		return img, nil
	}
	partial := final + ".partial"
	defer os.RemoveAll(partial)
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(final), os.Mkdir(partial, 0o700)); err != nil {
		return Image{}, err
	}
	if err := s.fill(ctx, partial, source); err != nil {
		return Image{}, err
	}
	if err := os.Rename(partial, final); err != nil {
		return Image{}, err
	}
	img, found := s.load(digest)
	if !found {
		return Image{}, errors.New("it was removed from the store while it was unpacked")
	}
	return img, nil
}

func (s store) fill(ctx context.Context, dir string, source v1.Image) error {
	img, err := describeConfig(source)
	if err != nil {
		return err
	}
	if err := unpack(ctx, source, dir, s.progress); err != nil {
		return err
	}
	content, err := json.Marshal(img)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "image.json"), content, 0o600); err != nil {
		return err
	}
	// After a power cut, the name must not stand for files that never reached the disk.
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Syncfs(int(folder.Fd()))
}

func (s store) refFile(ref string) string {
	sum := sha256.Sum256([]byte(ref))
	return filepath.Join(s.dir, "refs", hex.EncodeToString(sum[:]))
}

func (s store) remember(ref, digest string) error {
	return renameio.WriteFile(s.refFile(ref), []byte(digest), 0o600, renameio.WithTempDir(s.dir))
}

func (s store) recall(ref string) (img Image, checked time.Time, found bool) {
	content, _ := os.ReadFile(s.refFile(ref))
	digest, err := v1.NewHash(string(content))
	info, statErr := os.Stat(s.refFile(ref))
	if err != nil || statErr != nil {
		return Image{}, time.Time{}, false
	}
	img, found = s.load(digest)
	return img, info.ModTime(), found
}
