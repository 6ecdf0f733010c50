package github

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
)

// Clone is a local repository that fetches what it lacks from its origin.
type Clone struct {
	git.Repo
	fetcher git.Runner
}

// Clone wraps a checkout. The token goes only to addresses under server, and is written nowhere.
func (c *Client) Clone(repo git.Repo, server string) Clone {
	fetcher := repo.Git()
	if c.token != "" {
		header := "http." + strings.TrimSuffix(server, "/") + "/.extraheader"
		// The empty value drops the header that actions/checkout may have left, as two are refused.
		fetcher = fetcher.With("GIT_CONFIG_COUNT=3", "GIT_CONFIG_KEY_0="+header, "GIT_CONFIG_VALUE_0=", "GIT_CONFIG_KEY_1="+header,
			"GIT_CONFIG_VALUE_1=Authorization: basic "+base64.StdEncoding.EncodeToString([]byte("x-access-token:"+c.token)),
			"GIT_CONFIG_KEY_2=http.followRedirects", "GIT_CONFIG_VALUE_2=false")
	}
	return Clone{Repo: repo, fetcher: fetcher.With("GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=300")}
}

// EmptyClone starts a clone in a new folder under dir, for a job that has no checkout.
func (r Repo) EmptyClone(ctx context.Context, server, dir string) (Clone, error) {
	dir, err := os.MkdirTemp(dir, "clone-")
	if err != nil {
		return Clone{}, err
	}
	run := git.Runner{Dir: dir, Isolated: true}
	if err := errors.Join(run.Stream(ctx, nil, nil, "init", "-q"), run.Stream(ctx, nil, nil, "config", "remote.origin.url", server+"/"+r.String())); err != nil {
		return Clone{}, err
	}
	repo, err := git.Open(ctx, dir)
	return r.Clone(repo, server), err
}

// Has reports whether the commit is here.
func (c Clone) Has(ctx context.Context, commit string) bool {
	return c.fetcher.Stream(ctx, nil, nil, "cat-file", "-e", commit+"^{commit}") == nil
}

// Need fetches a commit, with no history, unless it is here.
func (c Clone) Need(ctx context.Context, commit string) error {
	if !parcel.IsObjectID(commit) && commit != "HEAD" {
		return fault.Misusef("%q is not a commit", commit)
	}
	if c.Has(ctx, commit) {
		return nil
	}
	return c.fetch(ctx, 1, commit)
}

// Tip fetches a branch and returns its commit.
func (c Clone) Tip(ctx context.Context, branch string) (string, error) {
	listed, err := c.fetcher.Text(ctx, "ls-remote", "--exit-code", "origin", "refs/heads/"+branch)
	for line := range strings.Lines(listed) {
		if commit, found := strings.CutSuffix(strings.TrimSpace(line), "\trefs/heads/"+branch); found {
			return commit, c.Need(ctx, commit)
		}
	}
	return "", fault.Failf("cannot find the branch %s at origin: %v", branch, err).WithFix(fetchFix)
}

const fetchFix = "give the job the permission `contents: read` and, outside the Action, the variable GITHUB_TOKEN"

func (c Clone) fetch(ctx context.Context, depth int, commits ...string) error {
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"}
	// A depth would cut the history of a whole clone.
	if shallow, _ := c.fetcher.Text(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" || !c.Has(ctx, "HEAD") {
		args = append(args, fmt.Sprintf("--depth=%d", depth))
	}
	if err := c.fetcher.Stream(ctx, nil, nil, append(append(args, "origin"), commits...)...); err != nil {
		return fault.Failf("cannot fetch %s: %w", strings.Join(commits, " and "), err).WithFix(fetchFix)
	}
	return nil
}

// MergeBase deepens a shallow clone until it shows where two commits parted.
func (c Clone) MergeBase(ctx context.Context, a, b string) (string, error) {
	if err := errors.Join(c.Need(ctx, a), c.Need(ctx, b)); err != nil {
		return "", err
	}
	const allHistory = 1<<31 - 1
	for _, depth := range []int{64, 1024, allHistory} {
		if base, err := c.fetcher.Text(ctx, "merge-base", a, b); err == nil {
			return base, nil
		}
		if err := c.fetch(ctx, depth, a, b); err != nil {
			return "", err
		}
	}
	return c.fetcher.Text(ctx, "merge-base", a, b)
}

// Reader returns a function that reads plain files at a commit that is here. It follows no link.
func (c Clone) Reader(ctx context.Context, commit string) func(path string) ([]byte, error) {
	return func(path string) ([]byte, error) {
		if !fs.ValidPath(path) {
			return nil, fault.Misusef("under Actions a task's files come from the repository, and %q is not a path from its root", path)
		}
		entry, err := c.fetcher.With("GIT_LITERAL_PATHSPECS=1").Text(ctx, "ls-tree", "-l", "--full-tree", commit, "--", path)
		if err != nil {
			return nil, err
		}
		var mode, kind, object string
		var size int
		switch _, err := fmt.Sscan(entry, &mode, &kind, &object, &size); {
		case entry == "":
			return nil, &fs.PathError{Op: "read", Path: fmt.Sprintf("%s at %.12s", path, commit), Err: fs.ErrNotExist}
		case err != nil || !strings.HasPrefix(mode, "100") || size > maxFile:
			return nil, fmt.Errorf("%s is not a plain file of at most 16 MiB", path)
		}
		content := bytes.NewBuffer([]byte{})
		err = c.fetcher.Stream(ctx, nil, content, "cat-file", "blob", object)
		return content.Bytes(), err
	}
}

const maxFile = 16 << 20
