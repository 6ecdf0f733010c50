package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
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

// sandbox is a command's one supervisor.
type sandbox struct {
	runner  *run.Runner
	release func()
}

// warmUp starts the supervisor, if it has not been started. The sooner, the less there is to wait for.
func (s *sandbox) warmUp(ctx context.Context) {
	if s.runner == nil {
		s.runner = run.Start(ctx)
		s.release = home.Hold(ctx)
	}
}

// close waits for the supervisor's clean-up. All output is whole by then, and the next run sweeps what is left.
func (s *sandbox) close(warnings io.Writer) {
	if s.runner == nil {
		return
	}
	defer s.release()
	if err := s.runner.Close(); err != nil {
		fmt.Fprintln(warnings, "airlock: the supervisor did not clean up:", report.Text(err.Error()))
	}
}

func (s *sandbox) run(ctx context.Context, t task, live *report.Live) ([]pack.Packed, error) {
	s.warmUp(ctx)
	results, err := s.runner.Run(ctx, t.forRun(), live)
	if err == nil && t.Seal && !t.TestOnly {
		err = pack.Seal(ctx, results)
	}
	return results, err
}

func (a *app) execInSandbox(ctx context.Context, t task, args []string) (int, parcel.Record, error) {
	a.sandbox.warmUp(ctx)
	live := report.NewLive(a.stderr, []string{t.Plan.Entries[0].Name})
	status, record, err := a.sandbox.runner.Exec(ctx, t.forRun(), args, run.Console{
		Stdin: os.Stdin, Stdout: a.text(), Stderr: a.stderr, Progress: live,
		Terminal: !a.json && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())),
	})
	if status != 0 || !record.Result.Good() {
		// A service that died, or an edit that was never committed, may be why.
		for _, note := range record.Notes {
			live.Note(note)
		}
	}
	live.Close()
	return status, record, errors.Join(err, report.Denials(a.stderr, record.Activity))
}

func machineChecks(ctx context.Context, t task) []check {
	var checks []check
	for _, finding := range run.Examine(ctx, t.forRun()) {
		checks = append(checks, checked(finding.Name, finding.Found, finding.Err))
	}
	return checks
}
