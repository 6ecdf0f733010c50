//go:build linux

package workspace

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

const (
	cacheVersion  = 1
	maxCacheBytes = 5 << 30
	entrySuffix   = ".setup"
	partSuffix    = ".part"
	digestLine    = 2*sha256.Size + 1
	cacheBuffer   = 1 << 20
)

// cacheStore is a folder with one file for each key. A file holds a line with
// the SHA-256 of all that follows, a line with the header as JSON, and two tar
// archives: of the checkout, and of the home folder.
type cacheStore struct {
	dir      string
	owner    overlay.Owner
	maxBytes int64
}

type cacheHeader struct {
	Version int       `json:"version"`
	Key     string    `json:"key"`
	Writer  string    `json:"writer"`
	Written time.Time `json:"written"`
	// Outside names some of what setup wrote and the entry does not hold.
	Outside []string `json:"outside,omitempty"`
	// HomeOnly says that setup changed tracked files, and so the archive of the checkout is empty.
	HomeOnly bool `json:"home-only,omitempty"`
}

type cacheEntry struct {
	cacheHeader
	digest  string
	file    *os.File
	content *bufio.Reader
}

func (e *cacheEntry) use(reused bool) *parcel.CacheUse {
	return &parcel.CacheUse{Key: e.Key, Digest: e.digest, Reused: reused, Writer: e.Writer, Written: e.Written}
}

// open returns an entry whose digest holds, and deletes any other.
func (s cacheStore) open(key string) (*cacheEntry, error) {
	path := filepath.Join(s.dir, key+entrySuffix)
	file, info, err := regular(os.OpenFile(path, readFlags, 0))
	entry := &cacheEntry{file: file}
	if err == nil {
		if err = entry.verify(key, min(info.Size(), s.maxBytes)); err == nil {
			// The time of last use decides what is dropped first.
			_ = os.Chtimes(path, time.Time{}, time.Now())
			return entry, nil
		}
		_ = file.Close()
	}
	s.drop(key)
	return nil, err
}

func (s cacheStore) drop(key string) { _ = os.RemoveAll(filepath.Join(s.dir, key+entrySuffix)) }

func (e *cacheEntry) verify(key string, size int64) error {
	body := func() *bufio.Reader {
		return bufio.NewReaderSize(io.NewSectionReader(e.file, digestLine, size-digestLine), cacheBuffer)
	}
	claimed, sum := make([]byte, digestLine), sha256.New()
	if _, err := io.ReadFull(e.file, claimed); err != nil {
		return errors.New("it is cut short")
	}
	if _, err := body().WriteTo(sum); err != nil {
		return err
	}
	if e.digest = hex.EncodeToString(sum.Sum(nil)); string(claimed) != e.digest+"\n" {
		return errors.New("its digest does not match")
	}
	e.content = body()
	line, err := e.content.ReadSlice('\n')
	if err != nil || json.Unmarshal(line, &e.cacheHeader) != nil || e.Version != cacheVersion || e.Key != key {
		return errors.New("it was not written for this key")
	}
	return nil
}

// put stores an entry whole or not at all.
func (s cacheStore) put(header cacheHeader, content func(io.Writer) error) (*parcel.CacheUse, error) {
	part := filepath.Join(s.dir, rand.Text()+partSuffix)
	file, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer os.Remove(part)
	header.Version, header.Written = cacheVersion, time.Now().UTC().Truncate(time.Second)
	entry := &cacheEntry{cacheHeader: header, file: file}
	if err := errors.Join(file.Chown(s.owner.UID, s.owner.GID), entry.write(content, s.maxBytes), file.Close()); err != nil {
		return nil, err
	}
	if err := os.Rename(part, filepath.Join(s.dir, header.Key+entrySuffix)); err != nil {
		return nil, err
	}
	s.trim()
	return entry.use(false), nil
}

func (e *cacheEntry) write(content func(io.Writer) error, maxBytes int64) error {
	sum := sha256.New()
	body := io.MultiWriter(&budget{left: maxBytes - digestLine, total: maxBytes}, sum, io.NewOffsetWriter(e.file, digestLine))
	out := bufio.NewWriterSize(body, cacheBuffer)
	if err := cmp.Or(json.NewEncoder(out).Encode(e.cacheHeader), content(out), out.Flush()); err != nil {
		return err
	}
	e.digest = hex.EncodeToString(sum.Sum(nil))
	_, err := e.file.WriteString(e.digest + "\n")
	return err
}

// budget is a writer that only counts.
type budget struct{ left, total int64 }

func (b *budget) Write(data []byte) (int, error) {
	if b.left -= int64(len(data)); b.left < 0 {
		return 0, fmt.Errorf("it is larger than the cache's %s", units.BytesSize(float64(b.total)))
	}
	return len(data), nil
}

// trim deletes what a crash left, and the longest unused entries past the store's size.
func (s cacheStore) trim() {
	names, _ := readNames(s.dir)
	var all []fs.FileInfo
	for _, name := range names {
		switch info, err := os.Lstat(filepath.Join(s.dir, name)); {
		case err != nil:
		case strings.HasSuffix(name, entrySuffix):
			all = append(all, info)
		case strings.HasSuffix(name, partSuffix) && time.Since(info.ModTime()) > time.Hour:
			_ = os.Remove(filepath.Join(s.dir, name))
		}
	}
	slices.SortFunc(all, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, info := range all {
		if total += info.Size(); total > s.maxBytes {
			_ = os.Remove(filepath.Join(s.dir, info.Name()))
		}
	}
}
