//go:build linux

// Package run takes each entry of a plan through its phases.
//
// The caller's process gathers what only the caller knows and writes the
// parcels. Everything that needs root happens in one supervisor.
package run

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/inspect"
	"github.com/airlock-action/airlock/internal/trust/pack"
)

// Options change how entries run.
type Options struct {
	// TestOnly runs no command of the task's but its own probes, with made-up credentials, and writes no parcel.
	TestOnly bool
	// Full runs the resource fixtures at the configured size.
	Full bool
	// Learn allows every public host. The parcels can never be released.
	Learn bool
}

// Task is one run of a plan.
type Task struct {
	Options
	Repo   git.Repo
	Plan   config.Plan
	Origin parcel.Origin
	Policy gate.Policy
	// Inputs are frozen as files under /inputs.
	Inputs map[string][]byte
	// Secrets are credentials of the caller's that no parcel may hold, beyond those that the plan names.
	Secrets []string
	// Out is the folder for the parcels, if not the default.
	Out string
}

// Progress hears of a run as it goes.
type Progress interface {
	Phase(entry, phase string)
	Output(entry string, p []byte)
	Note(text string)
	Withhold(from func(line string) string)
}

// Run returns one result for each entry, in the plan's order. With TestOnly a result holds only its record.
func (r *Runner) Run(ctx context.Context, t Task, progress Progress) ([]pack.Packed, error) {
	runtime := describeMachine(ctx)
	j, err := gather(ctx, t, progress.Note)
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	t.Secrets = slices.Concat(t.Secrets, j.Outside.Secrets())
	progress.Withhold(inspect.Know(t.Secrets).Withhold)
	results := make([]pack.Packed, len(t.Plan.Entries))
	var packing errgroup.Group
	packing.SetLimit(maxPacking)
	r.follow(ctx, j, listener{
		event: func(e event) {
			if e.Phase != "" {
				progress.Phase(e.Entry, e.Phase)
			} else if e.Output != nil {
				progress.Output(e.Entry, e.Output)
			}
		},
		ended: func(number int, dir string, o outcome) {
			packing.Go(func() (err error) {
				runtime().fill(&o.Record)
				results[number], err = t.pack(ctx, dir, o)
				progress.Phase(o.Record.Entry, string(results[number].Record.Result))
				return err
			})
		},
	})
	err = packing.Wait()
	r.hangUp()
	return results, err
}

// maxPacking bounds the parcels that are written at once.
const maxPacking = 4

func (t Task) pack(ctx context.Context, dir string, o outcome) (pack.Packed, error) {
	if t.TestOnly {
		return pack.Packed{Record: o.Record}, nil
	}
	manifest := parcel.Manifest{
		Origin: t.Origin, Entry: o.Record.Entry, Tree: o.Tree, SetupPaths: o.SetupPaths, Learning: t.Learn,
		Task: parcel.Task{Name: t.Plan.Name, Digest: t.Plan.Digest, Files: t.Plan.Files, MayChange: t.Plan.MayChange},
	}
	for _, cell := range t.Plan.Entries {
		manifest.Entries = append(manifest.Entries, cell.Name)
	}
	return pack.Entry(ctx, pack.Input{Repo: t.Repo, Policy: t.Policy, Manifest: manifest, Record: o.Record, Dir: dir, Secrets: t.Secrets, Out: t.Out})
}
