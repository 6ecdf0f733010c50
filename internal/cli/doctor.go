package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/pack"
)

// check is one thing that doctor looked at.
type check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func checked(name, found string, err error) check {
	if err == nil {
		return check{Name: name, OK: true, Detail: found}
	}
	_, fix := fault.Classify(err)
	return check{Name: name, Detail: err.Error(), Fix: fix}
}

func (a *app) doctorCommand() *cobra.Command {
	var options taskOptions
	var org string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this machine and this repository have all that a run needs",
		Long: `Check that this machine and this repository have all that a run needs, and name the fix for each lack.

It starts a real sandbox, and runs no command of the task's.`,
		Example: "  airlock doctor\n  airlock doctor --config .github/nightly.yml\n  airlock doctor --org acme",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if org != "" {
				return a.doctorOrg(cmd.Context(), org)
			}
			t, checks := a.repositoryChecks(cmd.Context(), options)
			return a.showChecks(append(checks, machineChecks(cmd.Context(), t)...))
		},
	}
	options.bind(cmd)
	cmd.Flags().StringVar(&org, "org", "", "instead, list the repositories of the organisation `NAME` that do not require the check")
	return cmd
}

// repositoryChecks returns as much of the task as could be read. Outside a repository that is none, and no fault.
func (a *app) repositoryChecks(ctx context.Context, options taskOptions) (t task, checks []check) {
	gitVersion, err := git.Runner{}.Text(ctx, "version")
	checks = append(checks, checked("git", strings.TrimPrefix(gitVersion, "git version "), err))
	state, err := home.Make("")
	checks = append(checks, checked("state", state, err))
	repo, err := git.Open(ctx, ".")
	if err != nil {
		return t, append(checks, checked("repository", "none here, so only the machine is checked", nil))
	}
	origin, policy, originErr := pack.Origin(ctx, repo)
	checks = append(checks, checked("repository", fmt.Sprintf("%s at %.12s, with a valid gate policy", repo.Top, origin.Base), originErr))
	plan, err := a.loadTask(ctx, repo, options)
	checks = append(checks, checked("task", fmt.Sprintf("%s: entries %d, steps %d", plan.Name, len(plan.Entries), len(plan.Steps)), err))
	if err == nil && originErr == nil {
		t = task{Repo: repo, Plan: plan, Origin: origin, Policy: policy}
	}
	return t, checks
}

func (a *app) showChecks(checks []check) error {
	for _, c := range checks {
		mark := "ok  "
		if !c.OK {
			mark = "FAIL"
		}
		fmt.Fprintf(a.text(), "%s  %-12s %s\n", mark, c.Name, report.Text(c.Detail))
		if c.Fix != "" {
			fmt.Fprintf(a.text(), "%19sfix: %s\n", "", report.Text(c.Fix))
		}
	}
	if a.json {
		if err := printJSON(a.stdout, struct {
			Checks []check `json:"checks"`
		}{checks}); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(checks, func(c check) bool { return !c.OK }) {
		return statusError(fault.Refused)
	}
	return nil
}
