package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/check"
	"github.com/airlock-action/airlock/internal/trust/github"
)

// Check judges the pull request that the event is about. For any other event it fails, as a skipped check would pass.
func (j *Job) Check(ctx context.Context) (check.Verdict, error) {
	verdict, err := j.judge(ctx)
	// GitHub does not count a workflow_run job as a check, so that one reports by a status.
	if run := j.Event.WorkflowRun; run != nil {
		state, description := "success", "Every agent commit has a receipt"
		if !verdict.Passed {
			state, description = "failure", "Not every agent commit could be matched to a receipt"
		}
		err = errors.Join(err, j.Repo.SetStatus(ctx, run.HeadSHA, state, description, j.RunURL()))
	}
	return verdict, err
}

func (j *Job) judge(ctx context.Context) (check.Verdict, error) {
	pull, err := j.pullToJudge(ctx)
	if err != nil {
		return check.Verdict{}, err
	}
	facts := github.Facts{ID: j.RepositoryID, DefaultBranch: j.Event.Repository.DefaultBranch, URL: j.ServerURL + "/" + j.Repository}
	g, err := j.Repo.Gate(ctx, facts, j.OrgPolicy)
	if err != nil {
		return check.Verdict{}, err
	}
	return g.Check(ctx, cmp.Or(pull.Base.Ref, g.DefaultBranch), pull.Head)
}

func (j *Job) pullToJudge(ctx context.Context) (actions.PullRequest, error) {
	switch event := j.Event; {
	case event.PullRequest != nil:
		return *event.PullRequest, nil
	case event.MergeGroup != nil:
		return j.queuedPull(ctx, event.MergeGroup.HeadRef)
	case event.WorkflowRun != nil && event.WorkflowRun.Event == "merge_group":
		return j.queuedPull(ctx, event.WorkflowRun.HeadBranch)
	case event.WorkflowRun != nil:
		// A status belongs to the commit in every pull request, so it speaks for the way into the default branch.
		return actions.PullRequest{Head: actions.Branch{Ref: event.WorkflowRun.HeadBranch, SHA: event.WorkflowRun.HeadSHA}}, nil
	}
	return actions.PullRequest{}, fault.Misusef("the %s event has no pull request to check", j.EventName).WithFix("run the check on pull_request and merge_group")
}

// queuedPull finds a merge group's pull request. The group's own commits may be squashed or rebased copies.
func (j *Job) queuedPull(ctx context.Context, ref string) (actions.PullRequest, error) {
	var number int
	if _, err := fmt.Sscanf(path.Base(ref), "pr-%d-", &number); err != nil {
		return actions.PullRequest{}, fault.Failf("cannot tell the pull request from the merge group's branch %q", ref)
	}
	return j.Repo.Pull(ctx, number)
}

// Checked is a verdict as the Action's outcome.
func Checked(verdict check.Verdict) Outcome {
	result := "failed"
	if verdict.Passed {
		result = "passed"
	}
	return Outcome{Result: result, Summary: fmt.Sprintf("### %s: %s\n\n%s", github.CheckName, result, report.Fence(strings.Join(verdict.Lines(), "\n")))}
}
