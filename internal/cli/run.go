package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/pack"
)

// task is one run or test of a plan.
type task struct {
	Repo   git.Repo
	Plan   config.Plan
	Origin parcel.Origin
	Policy gate.Policy
	// Inputs are frozen as files under /inputs.
	Inputs map[string][]byte
	// Secrets are credentials that no parcel may hold, beyond those that the plan names.
	Secrets []string
	// Out is the folder for parcels or, with TestOnly, for records.
	Out                         string
	TestOnly, Full, Learn, Seal bool
}

func (a *app) runCommand() *cobra.Command {
	var options taskOptions
	t := task{Seal: true}
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Test each entry's boundaries, run the steps, and seal what they made",
		Long: `Test each entry's boundaries, run the steps, and seal what they made.

The steps work on a disposable checkout of HEAD. Each entry leaves one parcel,
and nothing of it enters the repository until it is approved and released.`,
		Example: `  airlock run
  airlock run --entry deps.default --prompt-file fix.md
  airlock run --learn       # find out which hosts the steps need`,
		Args: noTaskArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			entries, err := a.loadAndRun(cmd.Context(), t, options)
			if err != nil {
				return err
			}
			return a.showResults(entries)
		},
	}
	options.bind(cmd)
	options.bindPrompt(cmd)
	cmd.Flags().StringVar(&t.Out, "out", "", "write the parcels to `DIR` (default: under $AIRLOCK_HOME)")
	cmd.Flags().BoolVar(&t.Learn, "learn", false, "allow every public host and print the allowlist that was used; the parcel cannot be released")
	return cmd
}

func (a *app) loadAndRun(ctx context.Context, t task, options taskOptions) (_ []report.Entry, err error) {
	a.sandbox.warmUp(ctx)
	if t.Repo, err = git.Open(ctx, "."); err != nil {
		return nil, err
	}
	if actions.Active() && !t.TestOnly {
		return a.runInJob(ctx, t, options)
	}
	if t.Plan, err = a.loadTask(ctx, t.Repo, options); err != nil {
		return nil, err
	}
	if t.Origin, t.Policy, err = pack.Origin(ctx, t.Repo); err != nil {
		return nil, err
	}
	if t.Plan, err = t.Plan.Under(t.Policy); err != nil {
		return nil, err
	}
	if t.Inputs, err = a.localContext(ctx, t); err != nil {
		return nil, err
	}
	return a.runTask(ctx, t)
}

// runTask runs the plan with a live view, and returns how each entry ended.
func (a *app) runTask(ctx context.Context, t task) ([]report.Entry, error) {
	if err := t.Plan.Runnable(); err != nil && !t.TestOnly {
		return nil, err
	}
	if err := makeOutFolder(t.Out); err != nil {
		return nil, err
	}
	// A reader that leaves, such as head, must not cost the run its parcels.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)
	t.Inputs = withPrompt(t.Inputs, t.Plan.Prompt)
	live := report.NewLive(a.text(), t.Plan.EntryNames())
	defer live.Close()
	results, err := a.sandbox.run(ctx, t, live)
	if err != nil {
		return nil, err
	}
	var entries []report.Entry
	for _, result := range results {
		entries = append(entries, report.Entry{Record: result.Record, Parcel: result.Path, Digest: result.Digest, Findings: result.Findings, HasReports: result.HasReports})
	}
	if t.TestOnly && t.Out != "" {
		return entries, writeRecords(t.Out, entries)
	}
	return entries, nil
}

// withPrompt freezes a prompt that the caller gave, so that a `run` step can read it and the record has its digest.
func withPrompt(inputs map[string][]byte, prompt []byte) map[string][]byte {
	if prompt == nil {
		return inputs
	}
	all := map[string][]byte{"prompt.md": prompt}
	maps.Copy(all, inputs)
	return all
}

// entryJSON is one entry as --json prints it.
type entryJSON struct {
	Name       string                   `json:"name"`
	Result     parcel.Result            `json:"result"`
	Reason     string                   `json:"reason,omitempty"`
	Limit      string                   `json:"limit"`
	Boundaries map[string]parcel.Status `json:"boundaries"`
	Parcel     string                   `json:"parcel"`
	Digest     string                   `json:"digest"`
	Widened    []string                 `json:"widened,omitempty"`
}

// showResults prints the table, and the document if asked, and ends with the run's exit status.
func (a *app) showResults(entries []report.Entry) error {
	if err := report.Results(a.text(), entries); err != nil {
		return err
	}
	if a.json {
		var document struct {
			Entries []entryJSON `json:"entries"`
		}
		for _, entry := range entries {
			record, boundaries := entry.Record, map[string]parcel.Status{}
			for _, boundary := range record.Boundaries {
				boundaries[boundary.Name] = boundary.Status
			}
			document.Entries = append(document.Entries, entryJSON{record.Entry, record.Result, record.Reason, record.Limit, boundaries, entry.Parcel, entry.Digest, entry.Widened})
		}
		if err := printJSON(a.stdout, document); err != nil {
			return err
		}
	}
	return a.runStatus(entries)
}

// runStatus is nil only if an entry ran and every entry ended well.
func (a *app) runStatus(entries []report.Entry) error {
	some := func(match func(parcel.Result) bool) bool {
		return slices.ContainsFunc(entries, func(e report.Entry) bool { return match(e.Record.Result) })
	}
	switch {
	case some(func(r parcel.Result) bool { return r == parcel.Error }):
		return statusError(fault.Failure)
	case some(func(r parcel.Result) bool { return !r.Good() }):
		return statusError(fault.Refused)
	case !some(func(r parcel.Result) bool { return r != parcel.Unsupported }):
		fmt.Fprintln(a.stderr, "airlock: no entry ran, since each one is declared unsupported")
		return statusError(fault.Refused)
	}
	return nil
}
