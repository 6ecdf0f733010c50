package quarantine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
)

// The modes of git's tree entries.
const (
	File       = "100644"
	Executable = "100755"
	Link       = "120000"
	Submodule  = "160000"
	Folder     = "40000"
)

// Change is the difference at one path. A move is a deletion and an addition.
type Change struct {
	Path     string
	Old, New Side
}

// Side is what is at a path before or after. Its zero value means that nothing is.
type Side struct {
	Mode, Object string
	Size         int64
}

// Exists reports whether anything is at the path.
func (s Side) Exists() bool { return s.Mode != "" }

// IsBlob reports whether the side has content: a file's bytes or a link's target.
func (s Side) IsBlob() bool { return s.Exists() && s.Mode != Submodule }

// IsLarge reports whether the change travels outside the patch.
func (c Change) IsLarge() bool { return max(c.Old.Size, c.New.Size) > parcel.LargeBlob }

// diffTree starts every comparison, so that no setting hides a change.
func diffTree(args ...string) []string {
	return append([]string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", "--full-index"}, args...)
}

// Changes lists what differs between base and tree. It reads only the folders that differ.
func (s *Store) Changes(ctx context.Context, base, tree string) ([]Change, error) {
	fields, err := s.Git.Fields(ctx, nil, diffTree("-z", "--raw", base, tree)...)
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	changes := make([]Change, 0, len(fields)/2)
	for pair := range slices.Chunk(fields, 2) {
		parts := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		if len(pair) != 2 || len(parts) != 5 {
			return nil, fmt.Errorf("git diff-tree printed %q", pair)
		}
		changes = append(changes, Change{Path: pair[1], Old: side(parts[0], parts[2]), New: side(parts[1], parts[3])})
	}
	return changes, s.size(ctx, changes)
}

func side(mode, object string) Side {
	if mode == "000000" {
		return Side{}
	}
	return Side{Mode: mode, Object: object}
}

func (s *Store) size(ctx context.Context, changes []Change) error {
	var blobs []*Side
	var query strings.Builder
	for i := range changes {
		for _, side := range []*Side{&changes[i].Old, &changes[i].New} {
			if side.IsBlob() {
				blobs = append(blobs, side)
				query.WriteString(side.Object + "\n")
			}
		}
	}
	out, err := s.Git.Output(ctx, strings.NewReader(query.String()), "cat-file", "--buffer", "--batch-check=%(objectsize)")
	if err != nil {
		return err
	}
	for i, line := range strings.Split(string(out), "\n")[:len(blobs)] {
		if blobs[i].Size, err = strconv.ParseInt(line, 10, 64); err != nil {
			return fmt.Errorf("the repository lacks an object that the patch changes: %s", line)
		}
	}
	return nil
}
