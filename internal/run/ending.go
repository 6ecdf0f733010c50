//go:build linux

package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/boundary"
)

// endingError is an entry's end that is no fault of Airlock's or the machine's.
type endingError struct {
	result        parcel.Result
	reason, limit string
}

func (e *endingError) Error() string { return e.reason }

func ending(result parcel.Result, format string, args ...any) *endingError {
	return &endingError{result: result, reason: fmt.Sprintf(format, args...)}
}

// limitHit ends the entry on one of its limits.
func (e *entry) limitHit(key, what string) error {
	e.hit(key, false)
	hit := ending(parcel.LimitHit, "%s reached limits.%s (%s)", what, key, e.limits.Setting(key))
	hit.limit = key
	return hit
}

func (e *entry) hit(key string, survived bool) {
	e.Record.Hits = slices.DeleteFunc(e.Record.Hits, func(h parcel.Hit) bool { return h.Limit == key })
	e.Record.Hits = append(e.Record.Hits, parcel.Hit{Limit: key, Setting: e.limits.Setting(key), Survived: survived})
}

// conclude turns the end of the phases into a result.
func (e *entry) conclude(ctx context.Context, err error) {
	_, known := errors.AsType[*endingError](err)
	switch {
	case err != nil && !known && ctx.Err() != nil:
		e.end(ending(parcel.Cancelled, "cancelled %s", during(e.phase)))
	case err != nil:
		e.end(err)
	case !e.works():
		e.Record.Result = parcel.Passed
	case e.Tree == e.Source.Tree:
		e.Record.Result = parcel.Unchanged
	default:
		e.Record.Result = parcel.Changed
	}
}

func during(phase string) string {
	if phase == "" {
		return "before the entry began"
	}
	return "during " + phase
}

func (o *outcome) end(err error) {
	if known, ok := errors.AsType[*endingError](err); ok {
		o.Record.Result, o.Record.Reason, o.Record.Limit = known.result, known.reason, known.limit
		return
	}
	o.Record.Result, o.Record.Reason, o.Record.Limit = parcel.Error, explain(err), ""
}

// explain joins an error and its fix, since a record has one reason.
func explain(err error) string {
	_, fix := fault.Classify(err)
	if fix == "" {
		return err.Error()
	}
	return fmt.Sprintf("%v\nfix: %s", err, fix)
}

// brokenBoundary is nil only if every boundary passed, or is untested and waived.
func (e *entry) brokenBoundary() error {
	for _, b := range boundary.Verdicts(e.probes, "it has no probe") {
		switch {
		case b.Status == parcel.Fail:
			return ending(parcel.BoundaryFailed, "the %s boundary failed (%s)", b.Name, b.Reason)
		case b.Status != parcel.Pass && !slices.Contains(e.Waive, b.Name):
			return ending(parcel.BoundaryFailed, "the %s boundary is untested (%s)", b.Name, b.Reason)
		}
	}
	return nil
}

// weigh picks the ending that matters more: a machine's failure hides a step's, and a step's an export's.
func (e *entry) weigh(stepsErr, exportErr error) error {
	if _, refused := errors.AsType[*endingError](exportErr); stepsErr == nil || (exportErr != nil && !refused) {
		return exportErr
	}
	if exportErr != nil {
		e.note("The partial work was not exported: %v", exportErr)
	}
	return stepsErr
}
