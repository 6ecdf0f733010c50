// Package check is the required check: each agent commit of a pull request needs a valid receipt.
package check

import (
	"context"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// Commit is one of a pull request's own commits.
type Commit struct {
	ID, Tree, Message string
	Parents           []string
	// Accounts are the logins and addresses of its author and committer.
	Accounts []string
}

// trailer returns the value of the last Airlock trailer, wherever in the message a squash left it.
func (c Commit) trailer() (value string, found bool) {
	for line := range strings.Lines(strings.ToLower(c.Message)) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), strings.ToLower(release.Trailer)+":"); ok {
			value, found = strings.TrimSpace(rest), true
		}
	}
	return value, found
}

// Digest returns the parcel that the commit claims to come from, or "".
func (c Commit) Digest() string {
	value, _ := c.trailer()
	if digest := strings.TrimPrefix(value, "sha256:"); parcel.IsDigest(digest) {
		return digest
	}
	return ""
}

// Is reports whether the commit is exactly the bound tree on the bound base.
func (c Commit) Is(b seal.Binding) bool {
	return c.Tree == b.Tree && slices.Equal(c.Parents, []string{b.Base})
}

// Change is what a pull request would bring into its base branch.
type Change struct {
	Base, Head string
	Commits    []Commit
}

// Host is where receipts and branches are kept.
type Host interface {
	// Receipt returns the stored bundle unchecked, or nil if there is none.
	Receipt(ctx context.Context, digest string) ([]byte, error)
	Trust(ctx context.Context) (seal.Trust, error)
	OnTarget(ctx context.Context, commit, branch string) (bool, error)
}

// Checker judges one repository's pull requests.
type Checker struct {
	Host          Host
	Policy        gate.Policy
	OrgPolicy     string
	DefaultBranch string
	// Owns reports whether a repository id is this repository's.
	Owns func(id string) bool
}

// Verdict is the check's answer. The zero value fails.
type Verdict struct {
	Passed bool `json:"passed"`
	// People counts the commits that are left to ordinary review.
	People int         `json:"people"`
	Agent  []Judgement `json:"agent"`
}

// Judgement is the verdict on one agent commit.
type Judgement struct {
	Commit string `json:"commit"`
	// Why says what makes it an agent's.
	Why        string       `json:"why"`
	ApprovedBy string       `json:"approved-by,omitempty"`
	Problem    *gate.Reason `json:"problem,omitempty"`
}

// Judge looks at each commit. It asks the host nothing about a person's.
func (k Checker) Judge(ctx context.Context, change Change) (Verdict, error) {
	verdict := Verdict{Passed: true, Agent: []Judgement{}}
	own := map[string]bool{}
	for _, commit := range change.Commits {
		own[commit.ID] = true
	}
	for _, commit := range change.Commits {
		first := !slices.ContainsFunc(commit.Parents, func(parent string) bool { return own[parent] })
		why := k.whyAgent(commit, first && strings.HasPrefix(change.Head, release.BranchPrefix))
		if why == "" {
			verdict.People++
			continue
		}
		receipt, problem, err := k.Vouch(ctx, commit, change.Base)
		// What comes from the default branch, as in a backport, was judged on its way in.
		if err == nil && problem != nil && change.Base != k.DefaultBranch {
			var judged bool
			if judged, err = k.Host.OnTarget(ctx, commit.ID, k.DefaultBranch); judged && err == nil {
				continue
			}
		}
		if err != nil {
			return Verdict{}, err
		}
		verdict.Agent = append(verdict.Agent, Judgement{Commit: commit.ID, Why: why, ApprovedBy: receipt.Word.By, Problem: problem})
		verdict.Passed = verdict.Passed && problem == nil
	}
	return verdict, nil
}

func (k Checker) whyAgent(commit Commit, opensAirlockBranch bool) string {
	if _, found := commit.trailer(); found {
		return "it has the " + release.Trailer + " trailer"
	}
	if opensAirlockBranch {
		return "it is the first on a branch under " + release.BranchPrefix
	}
	for _, agent := range k.Policy.AgentAccounts {
		if slices.ContainsFunc(commit.Accounts, func(account string) bool { return strings.EqualFold(account, agent) }) {
			return "it is by " + agent + ", one of the policy's agent-accounts"
		}
	}
	return ""
}
