package git

import (
	"context"
	"errors"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
)

// Repo is where a user's repository keeps its parts. Every path is absolute.
type Repo struct {
	// Top is the root of the working tree.
	Top string
	// GitDir belongs to this working tree, CommonDir to all of the repository's.
	GitDir, CommonDir string
	// ObjectFormat is "sha1" or "sha256".
	ObjectFormat string
}

// Open finds the repository that dir is in.
func Open(ctx context.Context, dir string) (Repo, error) {
	repo, _, err := OpenAndParse(ctx, dir)
	return repo, err
}

// OpenAndParse is Open, and has the same `git rev-parse` answer for some revisions, a line each.
func OpenAndParse(ctx context.Context, dir string, revisions ...string) (Repo, []string, error) {
	where := []string{"rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format", "--revs-only"}
	out, err := Runner{Dir: dir}.Text(ctx, append(where, revisions...)...)
	if refused, ok := errors.AsType[*Error](err); ok {
		return Repo{}, nil, fault.Misusef("no git checkout here: %s", refused.Stderr).WithFix("run Airlock in a folder of a git repository")
	}
	if err != nil {
		return Repo{}, nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) < 4 || lines[3] != "sha1" && lines[3] != "sha256" {
		return Repo{}, nil, fault.Misusef("the repository's path has a line break in it").WithFix("move the repository")
	}
	return Repo{Top: lines[0], GitDir: lines[1], CommonDir: lines[2], ObjectFormat: lines[3]}, lines[4:], nil
}

// Git calls git in the repository, under the user's own config.
func (r Repo) Git() Runner { return Runner{Dir: r.Top} }
