//go:build linux

package run

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/fspath"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

const (
	exportDeadline = 15 * time.Minute
	// cancelledExport leaves time to write the parcel within the seven seconds that a runner allows.
	cancelledExport = 2500 * time.Millisecond
)

// settle closes a container, and fails if the host's disk lost any of its writes.
func (e *entry) settle(c *chamber) error { return cmp.Or(c.stop(), c.close(), e.volume.Sync()) }

// export takes what the steps left, also when they failed: partial work is kept, though never released.
func (e *entry) export(ctx context.Context, c *chamber, failed bool) (workspace.Export, error) {
	if err := cmp.Or(c.stop(), e.volume.Sync()); err != nil {
		return workspace.Export{}, err
	}
	e.enter("export")
	exporting, stop := context.WithTimeoutCause(context.WithoutCancel(ctx), exportDeadline, errors.New("the export stalled"))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cancelledExport, stop) })()
	// runc deletes the stopped container meanwhile.
	exported, err := e.workspace.Export(exporting, e.out, e.limits.Output)
	e.Tree, e.Record.Ignored = exported.Tree, exported.Ignored
	switch {
	case ctx.Err() != nil && err != nil:
		return exported, ending(parcel.Cancelled, "cancelled before the export was done")
	case ctx.Err() != nil && !failed:
		return exported, ending(parcel.Cancelled, "cancelled during the export")
	case err != nil || failed:
		return exported, cmp.Or(c.close(), e.exportEnding(err))
	}
	return exported, cmp.Or(c.close(), e.checkReports())
}

// exportEnding blames the task for files that are too large or that git cannot carry.
func (e *entry) exportEnding(err error) error {
	if large, ok := errors.AsType[*workspace.TooLargeError](err); ok {
		e.note("%v", large)
		return e.limitHit(limit.Output, "the changed files and reports")
	}
	if status, _ := fault.Classify(err); status == fault.Refused {
		return ending(parcel.StepFailed, "%s", explain(err))
	}
	return err
}

func (e *entry) checkReports() error {
	for _, name := range e.Plan.RequiredReports {
		// A folder is exported only if it holds a file.
		if !fspath.Exists(filepath.Join(e.out, "reports", name)) {
			return ending(parcel.StepFailed, "the steps did not write the required report %q in $AIRLOCK_REPORTS", name)
		}
	}
	return nil
}
