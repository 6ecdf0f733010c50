//go:build linux

package run

import (
	"context"
	"fmt"
	"os"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

// validate runs the task's check on the exported tree alone: with fresh places, fresh services and no remotes.
func (e *entry) validate(ctx context.Context, exported workspace.Export) error {
	if e.Plan.Validate == "" {
		return nil
	}
	e.enter("preparing validation")
	if _, err := e.workspace.Rebuild(ctx, e.out, exported); err != nil {
		return fmt.Errorf("lay out the exported tree: %w", err)
	}
	c := &chamber{design: e.baseDesign(e.Network)}
	c.probed = false
	services := e.declareServices(&c.design)
	if err := e.open(ctx, c); err != nil {
		return err
	}
	if err := e.startServices(ctx, c, services, "validate-"); err != nil {
		return err
	}
	bySetup, _ := os.ReadDir(c.places.Reports)
	ran, err := e.runLogged(ctx, c, command{
		name: "validate", what: "validation", log: "validate.log", failure: parcel.ValidationFailed,
		Command: sandbox.Command{Program: sandbox.Program{Script: e.Plan.Validate}},
	})
	e.Record.Validation = &ran
	if reports, _ := os.ReadDir(c.places.Reports); len(reports) > len(bySetup) {
		e.note("What validation wrote in $AIRLOCK_REPORTS is not kept. Only its output is, in validate.log.")
	}
	return e.weigh(err, e.settle(c))
}
