package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/release"
)

const maxFindingsShown = 50

func parcelMark(digest string) string { return "<!-- airlock:parcel " + digest + " -->" }

// pulls returns the newest pull requests from one of this repository's branches.
func (r Repo) pulls(ctx context.Context, p release.Proposal, branch, state string) ([]*gh.PullRequest, error) {
	pulls, _, err := r.api.PullRequests.List(ctx, r.Owner, r.Name, &gh.PullRequestListOptions{
		State: state, Head: r.Owner + ":" + branch, Base: p.Seal.Target, ListOptions: gh.ListOptions{PerPage: pageSize},
	})
	return pulls, explain(err, "list pull requests", "pull-requests: write")
}

// closedPull finds a pull request that ended with this parcel in it, so that it is not opened again.
func (r Repo) closedPull(ctx context.Context, p release.Proposal, branch string) (*gh.PullRequest, error) {
	if p.Verdict.Kind == "" {
		return nil, nil
	}
	pulls, err := r.pulls(ctx, p, branch, "closed")
	for _, pull := range pulls {
		if strings.HasPrefix(pull.GetBody(), parcelMark(p.Parcel.Digest)) {
			return pull, nil
		}
	}
	return nil, err
}

// propose opens the branch's pull request, or brings the open one up to date.
func (g *Gate) propose(ctx context.Context, p release.Proposal, branch string) (*gh.PullRequest, error) {
	body := g.describe(p)
	open, err := g.pulls(ctx, p, branch, "open")
	if err == nil && len(open) == 0 {
		pull, _, failed := g.api.PullRequests.Create(ctx, g.Owner, g.Name, &gh.NewPullRequest{Title: new(title(p)), Body: &body, Head: &branch, Base: &p.Seal.Target})
		if failed == nil {
			return pull, nil
		}
		if open, err = g.pulls(ctx, p, branch, "open"); len(open) == 0 {
			return nil, g.notOpened(failed, p, branch)
		}
	}
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(open[0].GetBody(), parcelMark(p.Parcel.Digest)) {
		_, _, err = g.api.PullRequests.Edit(ctx, g.Owner, g.Name, open[0].GetNumber(), &gh.PullRequest{Body: &body})
	}
	return open[0], explain(err, "update the pull request", "pull-requests: write")
}

func (g *Gate) notOpened(err error, p release.Proposal, branch string) error {
	if status(err) == http.StatusForbidden && strings.Contains(err.Error(), "not permitted to create") {
		return fault.Refusef("the approved commit is on the branch %s, but Actions may not open pull requests in this repository", branch).
			WithFix(`open it at %s/compare/%s...%s?expand=1 or turn on "Allow GitHub Actions to create and approve pull requests" at %s/settings/actions and approve again`,
				g.URL, p.Seal.Target, branch, g.URL)
	}
	return explain(err, "open a pull request for the approved commit on "+branch, "pull-requests: write")
}

func title(p release.Proposal) string {
	if p.Seal.Issue != 0 {
		return fmt.Sprintf("Airlock: %s for #%d", p.Slug(), p.Seal.Issue)
	}
	return "Airlock: " + p.Slug()
}

// describe writes the pull request's evidence. Whatever the sandbox could have chosen is inside the fence.
func (g *Gate) describe(p release.Proposal) string {
	var facts strings.Builder
	fmt.Fprintf(&facts, "parcel     %s\ntree       %s\nbase       %s\nentry      %s\nsealed by  %s\napproved   by %s (%s)\n\n",
		p.Parcel.Digest, p.Seal.Tree, p.Seal.Base, p.Seal.Entry, p.Seal.Signer, p.Approval.By, p.Approval.Channel)
	for _, name := range gate.Boundaries() {
		fmt.Fprintf(&facts, "%-10s %s\n", name, p.Evidence.Boundaries[name])
	}
	if validation := p.Parcel.Record.Validation; validation != nil {
		fmt.Fprintf(&facts, "\nvalidated  with %.300s\n", report.Line(validation.Command))
	}
	findings := p.Evidence.Findings
	for _, finding := range findings[:min(len(findings), maxFindingsShown)] {
		fmt.Fprintf(&facts, "\nflagged    %.200s", report.Line(finding.String()))
	}
	if more := len(findings) - maxFindingsShown; more > 0 {
		fmt.Fprintf(&facts, "\nand %d more findings", more)
	}
	body := fmt.Sprintf("%s\nAn agent wrote this commit in a sandbox, and a person approved these exact bytes.\n\n%s\n"+
		"Add commits on top, or merge the base branch in. Amending or rebasing the first commit voids its receipt, and `%s` then fails.\n",
		parcelMark(p.Parcel.Digest), report.Fence(facts.String()), CheckName)
	if p.Seal.Event != "" {
		body += fmt.Sprintf("\nThe logs are in [the run](%s/actions/runs/%s).\n", g.URL, p.Seal.Run)
	}
	if p.Seal.Event == "issues" {
		body += fmt.Sprintf("\nCloses #%d\n", p.Seal.Issue)
	}
	return body
}
