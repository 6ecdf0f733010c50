package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/job"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/github"
)

func (a *app) actionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "action",
		Short:   "Do one job of a workflow, as action.yml asks",
		Example: "  INPUT_COMMAND=plan airlock action",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The runner keeps no order between two streams.
			a.stderr = a.stdout
			j, err := job.Current(a.stdout, actions.Input("token"), actions.Input("org-policy"))
			if err != nil {
				return err
			}
			outcome, err := a.act(cmd.Context(), j)
			if _, said := errors.AsType[statusError](err); err != nil && !said {
				j.Error(report.Text(job.Explain(err)))
				status, _ := fault.Classify(err)
				outcome.Result = cmp.Or(outcome.Result, map[bool]string{true: "refused", false: "error"}[status == fault.Refused])
				outcome.Summary = cmp.Or(outcome.Summary, "### Airlock: "+outcome.Result+"\n\n"+report.Fence(job.Explain(err)))
				err = statusError(status)
			}
			return cmp.Or(j.Publish(outcome), err)
		},
	}
}

func (a *app) act(ctx context.Context, j *job.Job) (job.Outcome, error) {
	switch command := strings.ToLower(cmp.Or(actions.Input("command"), "run")); command {
	case "plan":
		return a.actPlan(ctx, j)
	case "run", "test":
		return a.actRun(ctx, j, command)
	case "seal":
		return a.actSeal(ctx, j)
	case "release":
		return j.Release(ctx, job.ReleaseOptions{SigningKey: actions.Input("signing-key"), Environment: actions.Input("environment"), Digests: listInput("digest")})
	case "check":
		verdict, err := j.Check(ctx)
		if err != nil {
			return job.Outcome{}, err
		}
		return job.Checked(verdict), a.sayVerdict(verdict)
	default:
		return job.Outcome{}, fault.Misusef("the input command is %q, and must be one of plan, run, test, seal, release and check", command)
	}
}

func listInput(name string) []string {
	return strings.FieldsFunc(actions.Input(name), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// taskInputs are the Action's inputs that choose a task.
func taskInputs() taskOptions {
	o := taskOptions{inline: config.Inline{Run: actions.Input("run"), Agent: actions.Input("agent"), Prompt: actions.Input("prompt"), Allow: actions.Input("allow")}}
	if name := actions.Input("config"); name != "" {
		o.config = path.Clean(name)
	}
	return o
}

// trustedTask loads the task as the workflow's commit, or a pull request's base, has it.
func (a *app) trustedTask(ctx context.Context, j *job.Job, clone github.Clone, o taskOptions) (plan config.Plan, err error) {
	if o.read, err = j.TaskFiles(ctx, clone); err != nil {
		return plan, err
	}
	return a.loadTask(ctx, clone.Repo, o)
}

func (a *app) actPlan(ctx context.Context, j *job.Job) (job.Outcome, error) {
	repo, err := git.Open(ctx, ".")
	clone := j.Repo.Clone(repo, j.ServerURL)
	if err != nil {
		if clone, err = j.Repo.EmptyClone(ctx, j.ServerURL, j.Temp); err != nil {
			return job.Outcome{}, err
		}
	}
	plan, err := a.trustedTask(ctx, j, clone, taskInputs())
	if err != nil {
		return job.Outcome{}, err
	}
	policy, err := j.Policy(ctx, clone)
	if err != nil {
		return job.Outcome{}, err
	}
	if plan, err = plan.Under(policy); err != nil {
		return job.Outcome{}, err
	}
	if plan, err = plan.Select(listInput("entry")); err != nil {
		return job.Outcome{}, err
	}
	// A run without secrets is for the run job to skip, with its reason.
	if j.WithoutSecrets() == "" || j.Event.PullRequest == nil {
		if err := j.Admit(ctx, plan); err != nil {
			return job.Outcome{}, err
		}
	}
	matrix, err := json.Marshal(map[string][]string{"entry": job.Expected(plan)})
	return job.Outcome{Result: "planned", Matrix: string(matrix)}, errors.Join(err, report.Plan(a.stdout, plan))
}

func (a *app) actSeal(ctx context.Context, j *job.Job) (job.Outcome, error) {
	if reason := j.WithoutSecrets(); reason != "" {
		return j.Skip(reason), nil
	}
	// A job that signs reads nothing that another job could have left in the workspace.
	clone, err := j.Repo.EmptyClone(ctx, j.ServerURL, j.Temp)
	if err != nil {
		return job.Outcome{}, err
	}
	plan, err := a.trustedTask(ctx, j, clone, taskInputs())
	if err != nil {
		return job.Outcome{}, err
	}
	return j.Seal(ctx, job.SealOptions{Plan: plan, Clone: clone, SigningKey: actions.Input("signing-key"), Environment: actions.Input("environment")})
}
