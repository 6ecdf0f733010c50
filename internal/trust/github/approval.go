package github

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/fault"
)

// Review is a required reviewer's approval of a run's deployment. GitHub ties
// it to no attempt, so it counts only for a digest that its comment names.
type Review struct {
	State        string
	Comment      string
	User         actions.User
	Environments []gh.Environment
}

// Approvals returns the approvals of a run's deployments to an environment.
// It refuses an environment that would have let the job through unasked.
func (r Repo) Approvals(ctx context.Context, run, environment string) ([]Review, error) {
	type rule struct {
		Type      string
		Reviewers []struct{}
	}
	found, _, err := get[struct {
		Rules []rule `json:"protection_rules"`
	}](ctx, r.Client, r.path("environments/%s", url.PathEscape(environment)))
	if err != nil && status(err) != http.StatusNotFound {
		return nil, explain(err, "read the environment", "actions: read")
	}
	if !slices.ContainsFunc(found.Rules, func(r rule) bool { return r.Type == "required_reviewers" && len(r.Reviewers) > 0 }) {
		return nil, fault.Refusef("the environment %q is missing or has no required reviewers, so nobody approved", environment).
			WithFix("add reviewers under Settings > Environments, and re-run this job")
	}
	reviews, _, err := get[[]Review](ctx, r.Client, r.path("actions/runs/%s/approvals", run))
	return slices.DeleteFunc(reviews, func(review Review) bool {
		return review.State != "approved" || !slices.ContainsFunc(review.Environments, func(e gh.Environment) bool { return strings.EqualFold(e.GetName(), environment) })
	}), explain(err, "read the run's approvals", "actions: read")
}

// Dispatch starts the release workflow in the name of the token's owner. The decision is "approve" or "reject".
func (g *Gate) Dispatch(ctx context.Context, digest, decision, reason string) (page string, err error) {
	inputs := map[string]any{"digest": digest, "decision": decision}
	if reason != "" {
		inputs["reason"] = reason
	}
	workflow := path.Base(gate.ReceiptWorkflow)
	_, err = g.api.Actions.CreateWorkflowDispatchEventByFileName(ctx, g.Owner, g.Name, workflow, gh.CreateWorkflowDispatchEventRequest{
		Ref: "refs/heads/" + g.DefaultBranch, Inputs: inputs,
	})
	if status(err) == http.StatusUnprocessableEntity {
		return "", fault.Refusef("%s cannot be dispatched: %w", workflow, err).
			WithFix("if an environment takes the approvals, review the run's deployment, with %s in your comment", digest)
	}
	return g.URL + "/actions/workflows/" + workflow, explain(err, "start "+workflow, "actions: write")
}
