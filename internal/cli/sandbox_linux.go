package cli

import (
	"context"
	"errors"
	"os"

	"golang.org/x/term"

	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/run"
	"github.com/airlock-action/airlock/internal/trust/pack"
)

func playRole(args []string) (int, bool) { return run.PlayRole(args) }

func (t task) forRun() run.Task {
	return run.Task{
		Options: run.Options{TestOnly: t.TestOnly, Full: t.Full, Learn: t.Learn},
		Repo:    t.Repo, Plan: t.Plan, Origin: t.Origin, Policy: t.Policy, Inputs: t.Inputs, Secrets: t.Secrets, Out: t.Out,
	}
}

func runInSandbox(ctx context.Context, t task, live *report.Live) (results []pack.Packed, err error) {
	defer home.Hold(ctx)()
	runner, err := run.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		// The parcels are whole by now, and the next run sweeps what is left.
		if err := runner.Close(); err != nil {
			live.Note("The supervisor did not clean up: " + err.Error())
		}
	}()
	if results, err = runner.Run(ctx, t.forRun(), live); err == nil && t.Seal && !t.TestOnly {
		err = pack.Seal(ctx, results)
	}
	return results, err
}

func (a *app) execInSandbox(ctx context.Context, t task, args []string) (int, parcel.Record, error) {
	defer home.Hold(ctx)()
	runner, err := run.Start(ctx)
	if err != nil {
		return 0, parcel.Record{}, err
	}
	live := report.NewLive(a.stderr, []string{t.Plan.Entries[0].Name})
	status, record, err := runner.Exec(ctx, t.forRun(), args, run.Console{
		Stdin: os.Stdin, Stdout: a.stdout, Stderr: a.stderr, Progress: live,
		Terminal: term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())),
	})
	live.Close()
	return status, record, errors.Join(err, report.Denials(a.stderr, record.Activity), runner.Close())
}

func machineChecks(ctx context.Context, t task) []check {
	var checks []check
	for _, finding := range run.Examine(ctx, t.forRun()) {
		checks = append(checks, checked(finding.Name, finding.Found, finding.Err))
	}
	return checks
}
