package job

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/github"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

const maxDiff = 16 << 20

// Freeze returns the files under /inputs for a task's `context`. The text is the
// event's, so an edit made after a maintainer started the run never reaches the agent.
func (j *Job) Freeze(ctx context.Context, clone github.Clone, kind string) (map[string][]byte, error) {
	issue, pull := j.Event.Issue, j.Event.PullRequest
	switch {
	case kind == "":
		return nil, nil
	case kind == "issue" && issue != nil:
		return j.withComment(map[string][]byte{"issue.md": document("Issue", issue.Number, issue.Title, issue.User, issue.Body)}), nil
	case kind == "pull-request" && pull != nil:
		return j.freezePull(ctx, clone, *pull)
	case kind == "pull-request" && issue != nil && issue.PullRequest != nil:
		// A comment's event has the text, but not the commits.
		live, err := j.Repo.Pull(ctx, issue.Number)
		if err != nil {
			return nil, err
		}
		live.Title, live.Body = issue.Title, issue.Body
		return j.freezePull(ctx, clone, live)
	}
	return nil, fault.Misusef("the task has `context: %s`, and the %s event is about no such thing", kind, j.EventName).
		WithFix("start the task from an event that is, or remove `context`")
}

func (j *Job) freezePull(ctx context.Context, clone github.Clone, pull actions.PullRequest) (map[string][]byte, error) {
	parted, err := clone.MergeBase(ctx, pull.Base.SHA, pull.Head.SHA)
	if err != nil {
		return nil, err
	}
	// The quarantine has no attributes, so a pull request cannot hide its own changes as binary.
	diff, err := diffInQuarantine(ctx, clone, parted, pull.Head.SHA)
	if err != nil {
		return nil, err
	}
	body := fmt.Sprintf("It asks to merge %s (%s) into %s.\n\n%s", pull.Head.Ref, pull.Head.SHA, pull.Base.Ref, pull.Body)
	return j.withComment(map[string][]byte{
		"pull-request.md":   document("Pull request", pull.Number, pull.Title, pull.User, body),
		"pull-request.diff": diff,
	}), nil
}

func diffInQuarantine(ctx context.Context, clone github.Clone, from, to string) ([]byte, error) {
	store, err := quarantine.Open(clone.Repo)
	if err != nil {
		return nil, err
	}
	var diff cappedBuffer
	err = errors.Join(store.Git.Stream(ctx, nil, &diff, "diff-tree", "-p", "-M", from+"^{tree}", to+"^{tree}"), store.Close())
	if diff.full {
		return nil, fault.Refusef("the pull request's diff is larger than %d MiB", maxDiff>>20).WithFix("split the pull request")
	}
	return diff.content.Bytes(), err
}

func (j *Job) withComment(files map[string][]byte) map[string][]byte {
	if comment := j.Event.Comment; comment != nil {
		files["comment.md"] = fmt.Appendf(nil, "Comment by %s:\n\n%s\n", comment.User.Login, comment.Body)
	}
	return files
}

func document(kind string, number int, title string, author actions.User, body string) []byte {
	return fmt.Appendf(nil, "# %s\n\n%s #%d, opened by %s.\n\n%s\n", title, kind, number, author.Login, body)
}

type cappedBuffer struct {
	content bytes.Buffer
	full    bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.full = b.content.Len()+len(p) > maxDiff; b.full {
		return 0, bytes.ErrTooLarge
	}
	return b.content.Write(p)
}
