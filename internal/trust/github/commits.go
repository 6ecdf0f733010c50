package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/check"
)

// maxCommits caps the commits of one pull request.
const maxCommits = 10_000

// compare returns all the commits that head has and base lacks, or fails; and the first 300 files that they change.
func (r Repo) compare(ctx context.Context, base, head string) ([]check.Commit, []*gh.CommitFile, error) {
	// Unpaged, one call gives up to 250.
	comparison, _, err := r.api.Repositories.CompareCommits(ctx, r.Owner, r.Name, base, head, nil)
	listed, total := []*gh.RepositoryCommit(nil), comparison.GetTotalCommits()
	switch {
	case err != nil:
	case total > maxCommits:
		return nil, nil, fault.Refusef("there are %d commits, and Airlock judges at most %d", total, maxCommits).WithFix("split the pull request")
	case len(comparison.Commits) == total:
		listed = comparison.Commits
	default:
		listed, err = collect(pages(func(page gh.ListOptions) ([]*gh.RepositoryCommit, *gh.Response, error) {
			comparison, response, err := r.api.Repositories.CompareCommits(ctx, r.Owner, r.Name, base, head, &page)
			if err != nil {
				return nil, nil, err
			}
			return comparison.Commits, response, nil
		}))
	}
	if err != nil {
		return nil, nil, explain(err, "list the commits of "+head, "contents: read")
	}
	if len(listed) != total {
		return nil, nil, fault.Failf("GitHub listed %d of %d commits", len(listed), total)
	}
	commits := make([]check.Commit, len(listed))
	for i, c := range listed {
		commits[i] = check.Commit{
			ID: c.GetSHA(), Tree: c.GetCommit().GetTree().GetSHA(), Message: c.GetCommit().GetMessage(),
			Accounts: slices.DeleteFunc([]string{
				c.GetAuthor().GetLogin(), c.GetCommitter().GetLogin(), c.GetCommit().GetAuthor().GetEmail(), c.GetCommit().GetCommitter().GetEmail(),
			}, func(account string) bool { return account == "" }),
		}
		for _, parent := range c.Parents {
			commits[i].Parents = append(commits[i].Parents, parent.GetSHA())
		}
	}
	return commits, comparison.Files, nil
}

// OnTarget implements release.Branches.
func (r Repo) OnTarget(ctx context.Context, base, target string) (bool, error) {
	tip, err := r.ref(ctx, "refs/heads/"+target)
	if err != nil || tip == "" || tip == base {
		return tip != "", err
	}
	// This way round, an ancestor gives an empty comparison however far the branch has moved on.
	comparison, _, err := r.api.Repositories.CompareCommits(ctx, r.Owner, r.Name, tip, base, &gh.ListOptions{PerPage: 1})
	if status(err) == http.StatusNotFound {
		return false, nil
	}
	return err == nil && comparison.GetMergeBaseCommit().GetSHA() == base, explain(err, "compare the base with "+target, "contents: read")
}

// Pull returns a pull request as it stands now.
func (r Repo) Pull(ctx context.Context, number int) (actions.PullRequest, error) {
	pull, _, err := get[actions.PullRequest](ctx, r.Client, r.path("pulls/%d", number))
	return pull, explain(err, "read the pull request", "pull-requests: read")
}

// Check judges the commits that a branch would bring into its base.
func (g *Gate) Check(ctx context.Context, base string, head actions.Branch) (verdict check.Verdict, err error) {
	tip := g.Head
	if base != g.DefaultBranch {
		if tip, err = g.Tip(ctx, base); err != nil {
			return verdict, err
		}
	}
	commits, files, err := g.compare(ctx, tip, head.SHA)
	if err != nil {
		return verdict, err
	}
	// Once merged, a policy with a mistake would fail every pull request, the one that mends it included.
	if slices.ContainsFunc(files, func(f *gh.CommitFile) bool { return f.GetFilename() == gate.PolicyPath }) {
		if _, err := g.policyAt(ctx, head.SHA); err != nil {
			return verdict, fmt.Errorf("this pull request would break the gate policy: %w", err)
		}
	}
	return g.checker().Judge(ctx, check.Change{Base: base, Head: head.Ref, Commits: commits})
}

func (g *Gate) checker() check.Checker {
	return check.Checker{Host: g, Policy: g.Policy, OrgPolicy: g.OrgPolicy, DefaultBranch: g.DefaultBranch, Owns: g.Owns}
}

// SetStatus reports the check as a commit status, for jobs that GitHub does not count as checks.
func (r Repo) SetStatus(ctx context.Context, commit, state, description, link string) error {
	_, _, err := r.api.Repositories.CreateStatus(ctx, r.Owner, r.Name, commit, &gh.RepoStatus{
		Context: new(CheckName), State: &state, Description: &description, TargetURL: &link,
	})
	return explain(err, "set the status", "statuses: write")
}
