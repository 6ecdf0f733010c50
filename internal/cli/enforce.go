package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/github"
)

func (a *app) enforceCommand() *cobra.Command {
	var want github.Enforcement
	var repo string
	cmd := &cobra.Command{
		Use:   "enforce",
		Short: "Require the check on the default branch, as a ruleset",
		Long: `Enforce creates or updates the ruleset "airlock" of a repository, or of every repository of an
organisation, and leaves all other rules alone. It needs an admin's token in GH_TOKEN, or "gh auth login".

  basic     stops agents and accidents
  app       also stops a pull request that edits the check: only your App's status counts
  workflow  the same, by an organisation's required workflow (GitHub Enterprise)`,
		Example: `  airlock enforce --dry-run
  airlock enforce --org acme --level app --app-id 123456
  airlock enforce --org acme --level workflow --workflow acme/.github/.github/workflows/airlock-gate.yml@main`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.enforce(cmd.Context(), want, repo) },
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&want.Level), "level", string(github.Basic), "the `LEVEL`: basic, app or workflow")
	flags.StringVar(&repo, "repo", "", "the repository `OWNER/REPO` (default: this one's origin)")
	flags.StringVar(&want.Org, "org", "", "every repository of the organisation `NAME`")
	flags.Int64Var(&want.AppID, "app-id", 0, "for the level app, the App's `ID`")
	flags.StringVar(&want.Workflow, "workflow", "", "for the level workflow, the file `OWNER/REPO/PATH@REF`")
	flags.BoolVar(&want.DryRun, "dry-run", false, "show the ruleset, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("repo", "org")
	return cmd
}

func (a *app) enforce(ctx context.Context, want github.Enforcement, repo string) (err error) {
	if err := want.Check(); err != nil {
		return err
	}
	owner := want.Org
	if want.Org == "" {
		want.Repo, err = a.githubRepo(ctx, repo)
		owner = want.Repo.String()
	} else {
		want.Repo.Client, err = a.githubClient(ctx)
	}
	if err != nil {
		return err
	}
	if err := reportsTheCheck(ctx, want); err != nil {
		return err
	}
	done, err := want.Repo.Enforce(ctx, want)
	if err != nil {
		return err
	}
	a.sayf("The ruleset \"airlock\" of %s %s %s.", owner, map[bool]string{false: "is", true: "would be"}[want.DryRun], done.Change)
	a.sayf("%s", want.Stops())
	switch {
	case a.json:
		return printJSON(a.stdout, done)
	case want.DryRun:
		return printJSON(a.stdout, done.Ruleset)
	}
	return nil
}

// reportsTheCheck keeps a repository from being locked by a check that nothing reports.
func reportsTheCheck(ctx context.Context, want github.Enforcement) error {
	if want.Org != "" || want.DryRun {
		return nil
	}
	facts, err := want.Repo.Facts(ctx)
	if err != nil {
		return err
	}
	if _, err = want.Repo.File(ctx, facts.DefaultBranch, github.GateWorkflow); errors.Is(err, fs.ErrNotExist) {
		return fault.Refusef("%s has no %s on %s, so every pull request would wait for ever", want.Repo, github.GateWorkflow, facts.DefaultBranch).
			WithFix("run `airlock init`, and merge its files first")
	}
	return err
}

// doctorOrg lists the repositories of an organisation that do not require the check.
func (a *app) doctorOrg(ctx context.Context, org string) error {
	client, err := a.githubClient(ctx)
	if err != nil {
		return err
	}
	const every = 100
	all, err := client.Audit(ctx, org, func(done, total int) {
		if done%every == 0 || done == total {
			fmt.Fprintf(a.stderr, "Looked at %d of %d repositories.\n", done, total)
		}
	})
	if err != nil {
		return err
	}
	lacking := 0
	for _, repo := range all {
		if !repo.Required {
			lacking++
			a.sayf("%s: %s", repo.Repository, cmp.Or(repo.Reason, github.CheckName+" is not required"))
		}
	}
	a.sayf("%d of the %d repositories that this token sees require %s.", len(all)-lacking, len(all), github.CheckName)
	if a.json {
		err = printJSON(a.stdout, map[string][]github.Coverage{"repositories": all})
	}
	if err == nil && lacking > 0 {
		return fault.Refusef("repositories that lack the check: %d", lacking).WithFix("airlock enforce --org %s --dry-run", org)
	}
	return err
}
