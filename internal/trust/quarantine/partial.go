package quarantine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
)

// complete has a partial clone fetch what the store will read of the base: its
// folders, its links and the files at those paths. The store itself has no remote.
func (s *Store) complete(ctx context.Context, base string, paths []string) error {
	if promised, err := fs.Glob(os.DirFS(s.repo.CommonDir), "objects/pack/*.promisor"); len(promised) == 0 {
		return err
	}
	entries, err := s.repo.Git().Fields(ctx, nil, "ls-tree", "-r", "-z", base)
	if _, refused := errors.AsType[*git.Error](err); refused {
		// The caller finds the base missing, and says so.
		return nil
	} else if err != nil {
		return err
	}
	changed := map[string]bool{}
	for _, path := range paths {
		changed[path] = true
	}
	var wanted strings.Builder
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		if mode, object, isBlob := strings.Cut(about, " blob "); isBlob && (changed[path] || mode == Link) {
			wanted.WriteString(object + "\n")
		}
	}
	// This command fetches all that it lacks in one request, and nothing if it lacks nothing.
	err = s.repo.Git().Stream(ctx, strings.NewReader(wanted.String()), nil, "pack-objects", "--quiet", "--window=0", "--compression=0", "--stdout")
	if err != nil {
		return fault.Failf("this partial clone cannot fetch the files that the patch changes: %w", err).WithFix("check that `git fetch` works here, and try again")
	}
	return nil
}
