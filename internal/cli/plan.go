package cli

import (
	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/report"
)

func (a *app) planCommand() *cobra.Command {
	var task taskOptions
	var explain bool
	var orgPolicy string
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Check the task file and show its resolved matrix",
		Long: `Plan reads the task file, reports every mistake in it, and shows what each
entry of the matrix may reach. It runs nothing and needs no root.`,
		Example: `  airlock plan
  airlock plan --config .github/nightly.yml
  airlock plan --explain --org-policy acme/.github/airlock-org.yml@main
  airlock plan --json | jq -r '.entries[].name'`,
		Args: noTaskArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := git.Open(cmd.Context(), ".")
			if err != nil {
				return err
			}
			plan, err := a.loadTask(cmd.Context(), repo, task)
			if err != nil {
				return err
			}
			if explain || orgPolicy != "" {
				return a.explainPlan(cmd.Context(), repo, plan, orgPolicy)
			}
			if a.json {
				return printJSON(a.stdout, plan)
			}
			return report.Plan(a.stdout, plan)
		},
	}
	task.bind(cmd)
	cmd.Flags().BoolVar(&explain, "explain", false, "also list the gate's rules, and where each came from")
	bindOrgPolicy(cmd, &orgPolicy)
	return cmd
}
