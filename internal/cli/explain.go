package cli

import (
	"cmp"
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/local"
)

// explainPlan shows the plan under the gate policy and the organisation's, and where each rule came from.
func (a *app) explainPlan(ctx context.Context, repo git.Repo, plan config.Plan, orgPolicy string) error {
	here, err := local.Describe(ctx, repo)
	if err != nil {
		return err
	}
	policy := here.Policy
	if orgPolicy != "" {
		client, err := a.githubClient(ctx)
		if err != nil {
			return err
		}
		if policy, _, err = client.Narrow(ctx, policy, orgPolicy); err != nil {
			return err
		}
	}
	rules := policy.Explain(here.Policy, orgPolicy)
	// The rules are shown even beside a refusal, which they explain.
	confined, refusal := plan.Under(policy)
	if refusal == nil {
		plan = confined
	}
	if a.json {
		err = printJSON(a.stdout, struct {
			config.Plan
			Rules []gate.Setting `json:"rules"`
		}{plan, rules})
	} else if err = report.Plan(a.stdout, plan); err == nil {
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nRULE\tVALUE\tFROM")
		for _, rule := range rules {
			fmt.Fprintf(table, "%s\t%s\t%s\n", rule.Key, report.Line(rule.Value), report.Line(rule.From))
		}
		err = table.Flush()
	}
	return cmp.Or(err, refusal)
}
