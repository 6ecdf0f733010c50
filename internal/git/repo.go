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
	out, err := Runner{Dir: dir}.Text(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
	if refused, ok := errors.AsType[*Error](err); ok {
		return Repo{}, fault.Misusef("no git checkout here: %s", refused.Stderr).WithFix("run Airlock in a folder of a git repository")
	}
	if err != nil {
		return Repo{}, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 {
		return Repo{}, fault.Misusef("the repository's path has a line break in it").WithFix("move the repository")
	}
	return Repo{Top: lines[0], GitDir: lines[1], CommonDir: lines[2], ObjectFormat: lines[3]}, nil
}

// Git calls git in the repository, under the user's own config.
func (r Repo) Git() Runner { return Runner{Dir: r.Top} }
