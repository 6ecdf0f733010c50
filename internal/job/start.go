package job

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/github"
)

// TaskFiles reads from the workflow's commit or a pull request's base, so that no proposal rewrites its own task.
func (j *Job) TaskFiles(ctx context.Context, clone github.Clone) (func(string) ([]byte, error), error) {
	commit := j.SHA
	if pull := j.Event.PullRequest; pull != nil {
		commit = pull.Base.SHA
	}
	return clone.Reader(ctx, commit), clone.Need(ctx, commit)
}

// Policy reads the default branch's policy through git, for a job that only runs. Seal and release read it again.
func (j *Job) Policy(ctx context.Context, clone github.Clone) (policy gate.Policy, err error) {
	branch, pull := j.defaultBranch(), j.Event.PullRequest
	commit := j.SHA
	switch {
	case pull != nil && (pull.Base.Ref == branch || j.Event.Repository.DefaultBranch == ""):
		commit = pull.Base.SHA
	case j.Ref != "refs/heads/"+branch && j.Event.Repository.DefaultBranch != "":
		commit, err = clone.Tip(ctx, branch)
	}
	if err := cmp.Or(err, clone.Need(ctx, commit)); err != nil {
		return policy, err
	}
	if policy, err = github.ReadPolicy(clone.Reader(ctx, commit)(gate.PolicyPath)); err != nil {
		return policy, err
	}
	policy, _, err = j.Repo.Narrow(ctx, policy, j.OrgPolicy)
	return policy, err
}

// Origin binds a run to this job and to the commit that is checked out.
func (j *Job) Origin(ctx context.Context, checkout git.Repo, policy gate.Policy) (parcel.Origin, error) {
	out, err := checkout.Git().Text(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	if err != nil {
		return parcel.Origin{}, fault.Misusef("there is no commit to work on: %w", err).WithFix("run actions/checkout first")
	}
	base, branch, _ := strings.Cut(out, "\n")
	if branch == "HEAD" {
		branch = j.Ref
		if pull := j.Event.PullRequest; pull != nil {
			branch = pull.Base.Ref
		}
	}
	origin := j.origin()
	origin.Base, origin.Target, origin.PolicyDigest = base, strings.TrimPrefix(branch, "refs/heads/"), policy.Digest
	return origin, nil
}

// origin holds what every job of a run knows alike.
func (j *Job) origin() parcel.Origin {
	requester := j.Actor
	if j.EventName == "schedule" {
		// GitHub names whoever last edited the schedule, who asked for no run in particular.
		requester = "(schedule)"
	}
	return parcel.Origin{
		Repository: j.Repository, RepositoryID: cmp.Or(j.RepositoryID, j.Repository), Run: j.Run, Attempt: j.Attempt,
		Requester: requester, Event: j.EventName, Issue: j.Event.Thread(), OrgPolicy: j.OrgPolicy,
	}
}

// WithoutSecrets says why GitHub gives this job no secrets, or returns "".
func (j *Job) WithoutSecrets() string {
	pull := j.Event.PullRequest
	switch {
	case j.EventName == "pull_request_target":
		return ""
	case pull != nil && pull.Head.Repo.ID != pull.Base.Repo.ID:
		return "a pull request from a fork gets no secrets."
	case j.Actor == "dependabot[bot]":
		return "Dependabot's runs get no secrets."
	}
	return ""
}

// NeedsSecret reports whether the task spends a model's key or another credential.
func NeedsSecret(plan config.Plan) bool {
	return slices.ContainsFunc(plan.Steps, func(s config.Step) bool { return s.Agent != nil }) ||
		slices.ContainsFunc(plan.Remotes, func(r config.Remote) bool { return r.Credential != nil })
}

// Admit refuses a run that somebody without write access started. Triage is enough to set a label, and anybody can comment.
func (j *Job) Admit(ctx context.Context, plan config.Plan) error {
	if !j.needsRole(plan) {
		return nil
	}
	if j.Actor == "" || j.Repository == "" {
		return fault.Misusef("the event %s needs its starter's role, and $GITHUB_ACTOR or $GITHUB_REPOSITORY is not set", j.EventName)
	}
	role, err := j.Repo.Role(ctx, j.Actor)
	if err == nil && !gate.Role(role).AtLeast(gate.Write) {
		return fault.Refusef("%s has the role %q here, and starting a task takes write access", j.Actor, role).WithFix("ask a maintainer to start it")
	}
	return err
}

// AdmitWithoutToken is Admit for a step that cannot look up a role. It keeps a credential from a known outsider, and warns of the rest.
func (j *Job) AdmitWithoutToken(plan config.Plan) error {
	const fix = "give this step `env: {GITHUB_TOKEN: \"${{ github.token }}\"}`, so that Airlock can look up the role"
	switch {
	case !j.needsRole(plan):
	case NeedsSecret(plan) && j.Event.ShowsOutsider(j.Actor):
		return fault.Refusef("the event shows %s as an outsider, and starting a task takes write access", j.Actor).WithFix("ask a maintainer to start it, or %s", fix)
	default:
		j.Warning("Airlock did not check that this run's starter has write access; " + fix)
	}
	return nil
}

// needsRole reports whether somebody without write access could have started steps that matter. Every runner names its event.
func (j *Job) needsRole(plan config.Plan) bool {
	byWriters := []string{"push", "schedule", "workflow_dispatch", "repository_dispatch", "merge_group", "release", "create"}
	return j.EventName != "" && !slices.Contains(byWriters, j.EventName) && len(plan.Steps) > 0 && (j.EventName != "pull_request" || NeedsSecret(plan))
}
