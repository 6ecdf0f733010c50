package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/job"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/github"
)

const modelKeyVariable = "AIRLOCK_MODEL_KEY"

// localContext lets a task with a context be tried outside Actions, on a saved event.
func (a *app) localContext(ctx context.Context, t task) (map[string][]byte, error) {
	if t.Plan.Context == "" || t.TestOnly {
		return nil, nil
	}
	if os.Getenv("GITHUB_EVENT_PATH") == "" {
		fmt.Fprintf(a.stderr, "note: there is no event here, so /inputs holds no %s; name an event's JSON in GITHUB_EVENT_PATH, or use --prompt-file\n", t.Plan.Context)
		return nil, nil
	}
	j, err := job.Current(a.text(), tokenFromEnvironment(), "")
	if err != nil {
		return nil, err
	}
	return j.Freeze(ctx, j.Repo.Clone(t.Repo, j.ServerURL), t.Plan.Context)
}

// loadInJob fills in the plan, the policy and the origin. Only a test takes the task file that is proposed.
func (a *app) loadInJob(ctx context.Context, j *job.Job, t *task, options taskOptions) (clone github.Clone, err error) {
	clone, entries := j.Repo.Clone(t.Repo, j.ServerURL), options.entries
	if options.entries = nil; t.TestOnly {
		t.Plan, err = a.loadTask(ctx, t.Repo, options)
	} else {
		t.Plan, err = a.trustedTask(ctx, j, clone, options)
	}
	if err != nil {
		return clone, err
	}
	if t.Policy, err = j.Policy(ctx, clone); err != nil {
		return clone, err
	}
	if t.Plan, err = t.Plan.Under(t.Policy); err != nil {
		return clone, err
	}
	if t.Plan, err = t.Plan.Select(entries); err != nil {
		return clone, err
	}
	t.Origin, err = j.Origin(ctx, t.Repo, t.Policy)
	return clone, err
}

func (a *app) actRun(ctx context.Context, j *job.Job, command string) (none job.Outcome, err error) {
	if actions.Input("signing-key") != "" {
		return none, fault.Misusef("a job that runs the sandbox must not hold a signing key").WithFix("give signing-key only to seal and release, each in a job of its own")
	}
	t, options := task{TestOnly: command == "test"}, taskInputs()
	if t.Repo, err = git.Open(ctx, "."); err != nil {
		return none, fault.Misusef("%w", err).WithFix("run actions/checkout first")
	}
	options.entries = listInput("entry")
	clone, err := a.loadInJob(ctx, j, &t, options)
	if err != nil {
		return none, err
	}
	if reason := j.WithoutSecrets(); !t.TestOnly && reason != "" && job.NeedsSecret(t.Plan) && actions.Input("model-key") == "" {
		return j.Skip(reason), nil
	}
	if !t.TestOnly {
		if err := cmp.Or(t.Plan.Runnable(), j.Admit(ctx, t.Plan)); err != nil {
			return none, err
		}
		if t.Inputs, err = j.Freeze(ctx, clone, t.Plan.Context); err != nil {
			return none, err
		}
	}
	if t.Out, err = j.Folder(); err != nil {
		return none, err
	}
	if t.Secrets, err = takeSecrets(); err != nil {
		return none, err
	}
	entries, err := a.runTask(ctx, t)
	if err != nil {
		return none, err
	}
	return a.concluded(entries, job.Outcome{Artifact: j.ArtifactName(command, t.Plan), Upload: t.Out})
}

// takeSecrets hands the model's key to the supervisor, and returns the job's token for the leak check.
func takeSecrets() (secrets []string, err error) {
	if token := actions.Input("token"); token != "" {
		secrets = append(secrets, token)
	}
	if key := actions.Input("model-key"); key != "" {
		return append(secrets, key), os.Setenv(modelKeyVariable, key)
	}
	return secrets, nil
}

// concluded gives the result that matters most: any failure, else a change.
func (a *app) concluded(entries []report.Entry, outcome job.Outcome) (job.Outcome, error) {
	order := []parcel.Result{parcel.Unsupported, parcel.Passed, parcel.Unchanged, parcel.Changed}
	result := parcel.Unsupported
	for _, entry := range entries {
		if next := entry.Record.Result; result.Good() && (!next.Good() || slices.Index(order, next) > slices.Index(order, result)) {
			result = next
		}
		if entry.Digest != "" {
			outcome.Digests = append(outcome.Digests, entry.Digest)
		}
	}
	var summary strings.Builder
	err := report.Summary(&summary, entries)
	outcome.Result, outcome.Summary = string(result), summary.String()
	return outcome, cmp.Or(a.showResults(entries), err)
}
