// Package quarantine is a temporary git repository in which a parcel's tree is
// built and read. It borrows the user's objects, and has none of their config,
// attributes, hooks or index, so nothing in a patch can steer git here.
package quarantine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
)

// config streams large files, and maps only a little of any pack at a time.
const config = `[core]
	repositoryformatversion = 1
	bare = true
	bigFileThreshold = %d
	packedGitWindowSize = 8m
	packedGitLimit = 32m
	deltaBaseCacheLimit = 32m
	compression = 1
	fsync = none
[fastimport]
	unpackLimit = 0
[extensions]
	objectformat = %s
`

// Store is the temporary repository.
type Store struct {
	// Git calls git in it.
	Git git.Runner
	dir string
	// repo is the repository that it borrows from.
	repo git.Repo
}

// Open makes a store that can read the repository's objects and those in the other object folders.
func Open(repo git.Repo, others ...string) (*Store, error) {
	dir, err := os.MkdirTemp("", "airlock-quarantine-")
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	s := &Store{dir: dir, repo: repo, Git: git.Runner{Dir: dir, Isolated: true, Env: []string{"GIT_DIR=" + dir}}}
	alternates := append([]string{filepath.Join(repo.CommonDir, "objects")}, others...)
	err = errors.Join(
		os.Mkdir(s.path("refs"), 0o700),
		os.MkdirAll(s.path("objects/info"), 0o700),
		os.Mkdir(s.path("objects/pack"), 0o700),
		os.WriteFile(s.path("HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(s.path("config"), fmt.Appendf(nil, config, parcel.LargeBlob, repo.ObjectFormat), 0o600),
		os.WriteFile(s.path("objects/info/alternates"), []byte(strings.Join(alternates, "\n")+"\n"), 0o600),
	)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close removes the store and all that was built in it.
func (s *Store) Close() error { return os.RemoveAll(s.dir) }

func (s *Store) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }
