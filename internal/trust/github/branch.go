package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/check"
	"github.com/airlock-action/airlock/internal/trust/release"
)

const (
	// maxRaces is how often a release looks again after its branch moved under it.
	maxRaces    = 3
	maxBranches = 100
)

// placement is a branch that a proposal is on, or may go on.
type placement struct {
	branch string
	// tip is where the branch is now, or "" if there is none.
	tip string
	// commit is set once the proposal has been published here.
	commit string
	// closed is the proposal's pull request, if it has been merged or closed.
	closed *gh.PullRequest
}

// Publish implements release.Branches.
func (g *Gate) Publish(ctx context.Context, p release.Proposal, commit string) (release.Released, error) {
	var failed error
	for range maxRaces {
		at, err := g.place(ctx, p)
		switch {
		case err != nil:
			return release.Released{}, err
		case at.commit != "":
			commit, failed = at.commit, nil
		case at.tip == "":
			failed = g.createRef(ctx, "refs/heads/"+at.branch, commit)
		default:
			failed = g.swapRef(ctx, "refs/heads/"+at.branch, at.tip, commit)
		}
		if failed == nil {
			pull := at.closed
			if pull == nil {
				pull, err = g.propose(ctx, p, at.branch)
			}
			return release.Released{Branch: at.branch, Commit: commit, Tree: p.Seal.Tree, PullRequest: pull.GetHTMLURL()}, err
		}
	}
	return release.Released{}, failed
}

// stem is the same for every run of a task on one schedule or one issue, so that they share a pull request.
func stem(c *release.Case) string {
	switch {
	case c.Seal.Issue != 0:
		return fmt.Sprintf("%s%s-%d", release.BranchPrefix, c.Slug(), c.Seal.Issue)
	case c.Seal.Event == "schedule":
		return release.BranchPrefix + c.Slug()
	}
	return c.Branch()
}

// place reads back what earlier releases left. The branches are STEM, STEM.2 and so on: it takes
// the one that has the proposal, else the first that holds no person's commit, else the first free name.
func (g *Gate) place(ctx context.Context, p release.Proposal) (placement, error) {
	tips, err := g.refsUnder(ctx, "refs/heads/"+stem(p.Case))
	if err != nil {
		return placement{}, err
	}
	var movable, free placement
	for _, branch := range candidates(stem(p.Case), tips) {
		at := placement{branch: branch, tip: tips["refs/heads/"+branch]}
		usable, err := g.survey(ctx, p, &at)
		switch {
		case err != nil || at.commit != "":
			return at, err
		case at.tip == "":
			free = at
		case usable:
			movable = cmp.Or(movable, at)
		}
	}
	if movable.branch+free.branch == "" {
		return placement{}, fault.Refusef("people are at work on %d branches of this task", maxBranches).WithFix("delete those that are merged")
	}
	return cmp.Or(movable, free), nil
}

// candidates returns the stem's branches that exist, and the first that does not.
func candidates(stem string, tips map[string]string) (branches []string) {
	foundFree := false
	for n := 1; n <= maxBranches; n++ {
		branch := strings.TrimSuffix(fmt.Sprintf("%s.%d", stem, n), ".1")
		if exists := tips["refs/heads/"+branch] != ""; exists || !foundFree {
			branches, foundFree = append(branches, branch), foundFree || !exists
		}
	}
	return branches
}

// survey fills in what is on a branch, and reports whether moving it would lose nothing of a person's.
func (g *Gate) survey(ctx context.Context, p release.Proposal, at *placement) (movable bool, err error) {
	if at.closed, err = g.closedPull(ctx, p, at.branch); at.closed != nil {
		at.commit = at.closed.GetHead().GetSHA()
	}
	if err != nil || at.commit != "" || at.tip == "" {
		return false, err
	}
	target, err := g.Tip(ctx, p.Seal.Target)
	if err != nil {
		return false, err
	}
	own, _, err := g.compare(ctx, target, at.tip)
	if status(err) == http.StatusNotFound {
		return false, nil
	}
	if err != nil || len(own) == 0 {
		return err == nil, err
	}
	if i := slices.IndexFunc(own, func(c check.Commit) bool { return c.Digest() == p.Parcel.Digest && c.Is(p.Seal.Binding) }); i >= 0 {
		at.commit = own[i].ID
		return false, nil
	}
	receipt, problem, err := g.checker().Vouch(ctx, own[0], p.Seal.Target)
	if err != nil || problem != nil || receipt.Task != p.Seal.Task || receipt.Issue != p.Seal.Issue {
		return false, err
	}
	if later(receipt.Origin, p.Seal.Origin) {
		return false, fault.Refusef("this proposal is superseded: a later run of the task is released on %s", at.branch)
	}
	return len(own) == 1, nil
}

// later compares runs, whose ids are numbers that grow.
func later(a, b parcel.Origin) bool {
	return cmp.Or(cmp.Compare(len(a.Run), len(b.Run)), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Attempt, b.Attempt)) > 0
}
