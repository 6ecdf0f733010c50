//go:build linux

package workspace

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/airlock-action/airlock/internal/run/overlay"
)

const (
	historyVersion  = 1
	maxHistories    = 16
	maxHistoryBytes = 5 << 30
)

// historyStore keeps packed histories for later runs. An entry is a folder
// named REPOSITORY-COMMIT-BYTES, whose packs hold exactly what that commit
// reaches. The store only saves work, so one that fails is no error.
type historyStore struct {
	dir, repository string
	owner           overlay.Owner
}

func (w *Workspace) historyStore() historyStore {
	var fetched []string
	if w.Source.Partial {
		// Each fetch of missing files adds a pack.
		fetched, _ = readNames(w.hostPacks())
		slices.Sort(fetched)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q", historyVersion, w.Source.Repo.CommonDir, w.Source.Shallow, fetched))
	return historyStore{dir: w.Histories, repository: fmt.Sprintf("%x", sum[:16]), owner: w.Caller}
}

// list returns the entries, the last used first.
func (s historyStore) list() []fs.FileInfo {
	names, _ := readNames(s.dir)
	var all []fs.FileInfo
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(s.dir, name)); err == nil && info.IsDir() {
			all = append(all, info)
		}
	}
	slices.SortFunc(all, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return all
}

// restore fills the empty folder packs with the history of base or else of an
// ancestor, and returns which commit that is, if any.
func (s historyStore) restore(packs, base string, isAncestor func(string) bool) (string, error) {
	all := s.list()
	for _, fits := range []func(string) bool{func(tip string) bool { return tip == base }, isAncestor} {
		for _, info := range all {
			parts := strings.Split(info.Name(), "-")
			if len(parts) != 3 || parts[0] != s.repository || !fits(parts[1]) {
				continue
			}
			entry := filepath.Join(s.dir, info.Name())
			names, _ := readNames(entry)
			if linkFiles(entry, packs, names...) == nil && strconv.FormatInt(folderBytes(packs), 10) == parts[2] {
				_ = os.Chtimes(entry, time.Time{}, time.Now())
				return parts[1], nil
			}
			// It is damaged, or another run is deleting it.
			_ = os.RemoveAll(entry)
			for _, name := range names {
				if err := os.RemoveAll(filepath.Join(packs, name)); err != nil {
					return "", err
				}
			}
		}
	}
	return "", nil
}

// save stores an entry whole or not at all.
func (s historyStore) save(packs, tip string) {
	names, err := readNames(packs)
	size := fileBytes(packs, names)
	if s.dir == "" || err != nil || size > maxHistoryBytes {
		return
	}
	part := filepath.Join(s.dir, rand.Text()+partSuffix)
	defer os.RemoveAll(part)
	if makeDirs(s.owner, part) == nil && linkFiles(packs, part, names...) == nil {
		_ = os.Rename(part, filepath.Join(s.dir, fmt.Sprint(s.repository, "-", tip, "-", size)))
	}
	var total int64
	for i, info := range s.list() {
		entry := filepath.Join(s.dir, info.Name())
		if total += folderBytes(entry); i >= maxHistories || total > maxHistoryBytes {
			_ = os.RemoveAll(entry)
		}
	}
}
