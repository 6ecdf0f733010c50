package cli

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/job"
	required "github.com/airlock-action/airlock/internal/trust/check"
)

func (a *app) checkCommand() *cobra.Command {
	var repo, orgPolicy string
	cmd := &cobra.Command{
		Use:   "check [PULL-REQUEST]",
		Short: "Check that each agent commit of a pull request has a valid receipt",
		Long: `Check is the required check, airlock/gate. A person's commits pass on to ordinary review.
In a workflow it takes the pull request from the event; elsewhere, give its number.`,
		Example: `  airlock check 128
  airlock check 128 --repo acme/shop --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			verdict, err := a.judge(cmd.Context(), args, repo, orgPolicy)
			if err == nil && a.json {
				err = printJSON(a.stdout, verdict)
			}
			if err != nil {
				return err
			}
			return a.sayVerdict(verdict)
		},
	}
	cmd.Flags().StringVar(&repo, "repo", "", "the repository `OWNER/REPO` (default: this one's origin)")
	bindOrgPolicy(cmd, &orgPolicy)
	return cmd
}

func bindOrgPolicy(cmd *cobra.Command, location *string) {
	cmd.Flags().StringVar(location, "org-policy", os.Getenv(orgPolicyVariable), "narrow the policy by the organisation's, at `OWNER/REPO/PATH@REF`")
}

func (a *app) judge(ctx context.Context, args []string, repo, orgPolicy string) (none required.Verdict, _ error) {
	if len(args) == 0 && actions.Active() {
		j, err := job.Current(a.text(), tokenFromEnvironment(), orgPolicy)
		if err != nil {
			return none, err
		}
		return j.Check(ctx)
	}
	number, err := strconv.Atoi(strings.TrimPrefix(strings.Join(args, ""), "#"))
	if err != nil || number < 1 {
		return none, fault.Misusef("check needs the number of a pull request").WithFix("for example: airlock check 128")
	}
	g, err := a.githubGate(ctx, repo, orgPolicy)
	if err != nil {
		return none, err
	}
	pull, err := g.Pull(ctx, number)
	if err != nil {
		return none, err
	}
	return g.Check(ctx, pull.Base.Ref, pull.Head)
}

func (a *app) sayVerdict(verdict required.Verdict) error {
	a.sayf("%s", strings.Join(verdict.Lines(), "\n"))
	if !verdict.Passed {
		return fault.Refusef("an agent's commit has no valid receipt")
	}
	return nil
}
