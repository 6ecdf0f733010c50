package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
)

func (a *app) execCommand() *cobra.Command {
	var options taskOptions
	var bare bool
	cmd := &cobra.Command{
		Use:   "exec [flags] -- [COMMAND [ARG]...]",
		Short: "Run one command or a shell in the sandbox, and keep nothing",
		Long: `Run one command or a shell in the sandbox, and keep nothing.

The command gets what the steps would: the checkout, the network, the limits,
setup's results and the services. Its output and exit status are passed on.
No boundary test runs. Without --entry, it is the first entry that runs steps.`,
		Example: `  airlock exec              # a shell
  airlock exec -- go test ./...
  airlock exec --entry deps.default -- curl -I https://docs.example.com`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.exec(cmd.Context(), options, args, bare) },
	}
	options.bind(cmd)
	cmd.Flags().BoolVar(&bare, "bare", false, "leave out setup, services and remotes")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func (a *app) exec(ctx context.Context, options taskOptions, args []string, bare bool) (err error) {
	if len(options.entries) > 1 {
		return fault.Misusef("exec passes on one command's own output, so it takes one --entry")
	}
	a.sandbox.warmUp(ctx)
	var t task
	if t.Repo, err = git.Open(ctx, "."); err != nil {
		return err
	}
	if t.Plan, err = a.loadTask(ctx, t.Repo, options); err != nil {
		return err
	}
	if t.Plan.Entries, err = execEntry(t.Plan.Entries); err != nil {
		return err
	}
	if bare {
		t.Plan.Setup, t.Plan.Services, t.Plan.Remotes = nil, nil, nil
	}
	status, record, err := a.execInSandbox(ctx, t, args)
	switch {
	case err != nil:
		return err
	case record.Result == parcel.Error:
		return fault.Failf("%s", record.Reason)
	case !record.Result.Good():
		return fault.Refusef("%s: %s", record.Result, record.Reason)
	case a.json:
		err = printJSON(a.stdout, map[string]int{"status": status})
	}
	if status != 0 {
		return statusError(status)
	}
	return err
}

func execEntry(entries []config.Entry) ([]config.Entry, error) {
	at := slices.IndexFunc(entries, func(e config.Entry) bool { return e.Unsupported == "" && e.RunsSteps })
	if at < 0 {
		at = slices.IndexFunc(entries, func(e config.Entry) bool { return e.Unsupported == "" })
	}
	if at < 0 {
		return nil, fault.Refusef("%s is declared unsupported: %s", entries[0].Name, entries[0].Unsupported)
	}
	return entries[at : at+1], nil
}
