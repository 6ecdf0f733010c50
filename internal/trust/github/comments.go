package github

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

const (
	// trackingLabel marks the issues that hold proposals. Outsiders can copy a title, but cannot set a label.
	trackingLabel     = "airlock-proposals"
	commentPermission = "issues: write` or, on a pull request, `pull-requests: write"
	maxPosts          = 3
)

// Comment is one of Airlock's own. Any writer can edit it, so it is never authority.
type Comment struct {
	ID   int64
	Body string
}

// Comments returns the comments on an issue or pull request that start with a mark, oldest first.
// It leaves out those that anybody could have written.
func (r Repo) Comments(ctx context.Context, thread int, mark string) (found []Comment, err error) {
	for comment, err := range pages(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return r.api.Issues.ListComments(ctx, r.Owner, r.Name, thread, &gh.IssueListCommentsOptions{ListOptions: page})
	}) {
		if err != nil {
			return nil, explain(err, "read the comments", commentPermission)
		}
		if comment.GetUser().GetType() == "Bot" && strings.HasPrefix(comment.GetBody(), mark) {
			found = append(found, Comment{comment.GetID(), comment.GetBody()})
		}
	}
	return found, nil
}

// Say adds a comment once, even if GitHub's answer is lost.
func (r Repo) Say(ctx context.Context, thread int, body string) (failed error) {
	once := "<!-- " + rand.Text() + " -->"
	for range maxPosts {
		_, _, failed = r.api.Issues.CreateComment(ctx, r.Owner, r.Name, thread, &gh.IssueComment{Body: new(body + "\n\n" + once)})
		if code := status(failed); failed == nil || code != 0 && code < 500 {
			break
		}
		said, err := r.Comments(ctx, thread, "")
		if err != nil || slices.ContainsFunc(said, func(c Comment) bool { return strings.HasSuffix(c.Body, once) }) {
			return err
		}
	}
	return explain(failed, "comment", commentPermission)
}

// Rewrite replaces a comment's text.
func (r Repo) Rewrite(ctx context.Context, id int64, body string) error {
	_, _, err := r.api.Issues.EditComment(ctx, r.Owner, r.Name, id, &gh.IssueComment{Body: &body})
	return explain(err, "edit a comment", commentPermission)
}

// TrackingIssue returns the open issue that holds a task's proposals, and opens one if there is none.
func (r Repo) TrackingIssue(ctx context.Context, task string) (int, error) {
	title := "Airlock: proposals of " + task
	for issue, err := range pages(func(page gh.ListOptions) ([]*gh.Issue, *gh.Response, error) {
		return r.api.Issues.ListByRepo(ctx, r.Owner, r.Name, &gh.IssueListByRepoOptions{Labels: []string{trackingLabel}, ListOptions: page})
	}) {
		if err != nil || issue.GetTitle() == title && !issue.IsPullRequest() {
			return issue.GetNumber(), explain(err, "list issues", "issues: write")
		}
	}
	issue, _, err := r.api.Issues.Create(ctx, r.Owner, r.Name, &gh.IssueRequest{
		Title: &title, Labels: &[]string{trackingLabel},
		Body: new("Airlock posts this task's proposals here. Subscribe to hear of them."),
	})
	return issue.GetNumber(), explain(err, "open a tracking issue", "issues: write")
}
