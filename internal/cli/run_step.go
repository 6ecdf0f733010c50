package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/job"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/github"
	"github.com/airlock-action/airlock/internal/trust/pack"
)

// runInJob is `airlock run` as a step of a workflow. A job that runs agent code never signs.
func (a *app) runInJob(ctx context.Context, t task, options taskOptions) ([]report.Entry, error) {
	j, err := job.Current(a.text(), tokenFromEnvironment(), os.Getenv(orgPolicyVariable))
	if err != nil {
		return nil, err
	}
	options.config = taskFileName(t.Repo, options.config)
	clone, err := a.loadInJob(ctx, j, &t, options)
	if err := cmp.Or(err, t.Plan.Runnable()); err != nil {
		return nil, cmp.Or(uncommittedTask(ctx, j, clone, options.config), err)
	}
	if err := admitStep(ctx, j, t.Plan); err != nil {
		return nil, err
	}
	// With no repository of GitHub's named, only this clone's gate could take the parcel.
	if j.Repository == "" {
		if t.Origin, _, err = pack.Origin(ctx, t.Repo); err != nil {
			return nil, err
		}
	}
	if t.Inputs, err = j.Freeze(ctx, clone, t.Plan.Context); err != nil {
		return nil, err
	}
	fmt.Fprintln(a.stderr, "note: under Actions a run does not seal its parcels; seal them in a job of its own")
	t.Seal, t.Secrets = false, append(t.Secrets, tokenFromEnvironment())
	return a.runTask(ctx, t)
}

// uncommittedTask explains a task file that the user can see and the job does not read.
func uncommittedTask(ctx context.Context, j *job.Job, clone github.Clone, name string) error {
	if _, err := workingTreeReader(ctx, clone.Repo)(name); err == nil {
		if read, err := j.TaskFiles(ctx, clone); err == nil {
			if _, err := read(name); errors.Is(err, fs.ErrNotExist) {
				return fault.Misusef("under Actions the task is read from the workflow's commit or a pull request's base, and %s is not there", name).
					WithFix("commit it there first; `airlock test` reads the file in the checkout")
			}
		}
	}
	return nil
}

// admitStep checks the starter as the Action does, as far as the step's own environment allows.
func admitStep(ctx context.Context, j *job.Job, plan config.Plan) error {
	if tokenFromEnvironment() == "" {
		return j.AdmitWithoutToken(plan)
	}
	return j.Admit(ctx, plan)
}
