//go:build linux

package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/agent"
	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/cgroup"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/storage"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

// entry is one cell of the matrix, as the supervisor runs it.
type entry struct {
	*session
	config.Entry
	outcome
	// id names the entry's cgroup and its canaries.
	id string
	// dir goes with the entry and holds scratch; out stays for the caller.
	dir, scratch, out string
	phase             string

	limits limit.Set
	group  cgroup.Group
	// volume, workspace and watch are set once laidOut returns nil.
	laidOut   func() error
	volume    *storage.Volume
	workspace *workspace.Workspace
	// base is set if the entry shares its checkout's layers with others.
	base func() (*workspace.Base, error)
	// plant sets group, site, canaries, uproot and unmarked, once.
	plant    func() error
	unmarked []string
	site     boundary.Site
	canaries boundary.Canaries
	uproot   func() error
	remains  *boundary.Remains
	probes   []parcel.Probe
	// setupNetwork lists the rules of setup's own network, for the record.
	setupNetwork []string
	budget       *limit.Budget
	watch        *limit.Watch
	// undo is what the entry has made so far.
	undo cleanup
}

func newEntry(s *session, number int) *entry {
	name, cell := strconv.Itoa(number), s.Plan.Entries[number]
	dir := filepath.Join(s.state.Dir, name)
	e := &entry{
		session: s, Entry: cell, id: s.state.ID + "-" + name,
		dir: dir, scratch: filepath.Join(dir, "scratch"), out: filepath.Join(s.state.Dir, "out-"+name),
		outcome: outcome{Record: newRecord(s.Plan, cell)},
	}
	e.plant = sync.OnceValue(e.pledgeAndPlant)
	return e
}

// works reports whether any of the task's commands is to run here.
func (e *entry) works() bool {
	return e.Exec != nil || (e.RunsSteps && !e.Options.TestOnly && e.Unsupported == "")
}

// work is the same under `test` as under `run` if the task has probes of its own, which could tell the checkouts apart.
func (e *entry) work() workspace.Work {
	switch {
	case !e.works() && len(e.Plan.Probes) == 0:
		return workspace.NoWork
	case len(agent.Steps(e.Plan)) > 0 || e.Plan.Setup != nil || e.Exec != nil && e.Exec.Terminal != nil:
		return workspace.LongWork
	}
	return workspace.ShortWork
}

func (e *entry) run(ctx context.Context) {
	if e.Unsupported == "" {
		e.conclude(ctx, e.phases(ctx))
		e.cleanUp(ctx)
	}
	e.events.send(event{Entry: e.Name, Ended: &e.outcome})
}

func (e *entry) phases(ctx context.Context) error {
	if err := e.prepare(ctx); err != nil {
		return err
	}
	if err := e.tryOwnProbes(ctx); err != nil {
		return err
	}
	if err := e.setUp(ctx); err != nil {
		return err
	}
	c, err := e.openForSteps(ctx)
	if err != nil || !e.works() {
		return err
	}
	if e.Exec != nil {
		return e.exec(ctx, c)
	}
	stepsErr := e.runSteps(ctx, c)
	exported, exportErr := e.export(ctx, c, stepsErr != nil)
	if err := e.weigh(stepsErr, exportErr); err != nil {
		return err
	}
	return e.validate(ctx, exported)
}

// enter names the phase, for the live view and for the account of a cancellation.
func (e *entry) enter(phase string) {
	e.phase = phase
	e.events.send(event{Entry: e.Name, Phase: phase})
}

func (e *entry) note(format string, args ...any) {
	e.Record.Notes = append(e.Record.Notes, fmt.Sprintf(format, args...))
}

// cleanUp removes all that the entry made, and then looks for what is left.
func (e *entry) cleanUp(ctx context.Context) {
	e.enter("cleaning up")
	err := e.undo.run()
	if e.remains != nil {
		e.probes = append(e.probes, e.remains.Test(ctx)...)
	}
	e.Record.Boundaries = boundary.Verdicts(e.probes, "the entry ended before it was tested")
	if result := e.Record.Result; e.remains != nil && result != parcel.Cancelled && result != parcel.Error {
		if broken := e.brokenBoundary(); broken != nil {
			e.end(broken)
		}
	}
	if err = errors.Join(err, e.handOver()); err != nil && e.Record.Result.Good() {
		e.end(fmt.Errorf("clean up: %w", err))
	}
}

// cleanup is a stack of things to undo.
type cleanup []func() error

func (c *cleanup) add(undo func() error) { *c = append(*c, undo) }

func (c *cleanup) run() error {
	var err error
	for len(*c) > 0 {
		last := (*c)[len(*c)-1]
		*c = (*c)[:len(*c)-1]
		err = errors.Join(err, last())
	}
	return err
}
