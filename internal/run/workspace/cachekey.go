//go:build linux

package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"runtime"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/run/fspath"
)

// CheckCacheKey refuses a key that names no file of the base, since such a cache would never go stale.
func CheckCacheKey(ctx context.Context, repo git.Repo, base string, setup *config.Setup) error {
	if setup == nil || len(setup.CacheKey) == 0 {
		return nil
	}
	files, err := repo.Git().Fields(ctx, nil, "ls-tree", "-r", "-z", "--name-only", base)
	if err != nil {
		return err
	}
	for _, pattern := range setup.CacheKey {
		if !slices.ContainsFunc(files, keyedBy(pattern)) {
			return fault.Misusef("setup.cache.key names %q, and the base commit has no such file", pattern).WithFix("commit the file, or correct its name")
		}
	}
	return nil
}

func keyedBy(pattern string) func(name string) bool {
	pattern = path.Clean(pattern)
	return func(name string) bool {
		return fspath.Within(name, pattern) || doublestar.MatchUnvalidated(pattern, name)
	}
}

func (w *Workspace) cacheKey(c CacheConfig) (string, error) {
	// rules goes up when what an entry must hold changes, so that none saved under other rules is found.
	const rules = 2
	sum := sha256.New()
	// With the mounts in the key, no entry inherits what only another could read.
	err := json.NewEncoder(sum).Encode(struct {
		Version, Rules               int
		Repository, Ref, Image, Arch string
		Env                          map[string]string
		Setup                        config.Setup
		Mounts                       config.Mounts
	}{cacheVersion, rules, c.Repository, c.Ref, c.Image, runtime.GOARCH, c.Env, c.Setup, w.Mounts})
	for _, pattern := range c.Setup.CacheKey {
		keyed := keyedBy(pattern)
		for i := range w.base.entries {
			if e := &w.base.entries[i]; keyed(e.path) {
				_, _ = fmt.Fprintf(sum, "%q %x\n", e.path, e.id)
			}
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), err
}
