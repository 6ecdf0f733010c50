//go:build linux

package run

import (
	"slices"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/testkit"
)

// sabotage takes one protection away from a real container.
type sabotage struct {
	name string
	// fails lists the probes that must notice.
	fails []string
	// before changes the container that is about to start, and after the one that is about to be probed.
	before func(*testing.T, *entry, *chamber, *sandbox.Config)
	after  func(*testing.T, *entry, *chamber, *bench)
}

func sabotages() []sabotage {
	return slices.Concat(filesystemSabotage(), networkSabotage(), secretsSabotage(), identitySabotage(), resourcesSabotage(), lifetimeSabotage())
}

func (s sabotage) hooks(t *testing.T) (hooks tamper) {
	t.Helper()
	if s.before != nil {
		hooks.before = func(e *entry, c *chamber, config *sandbox.Config) {
			testkit.Must(t, e.laidOut())
			c.places = e.workspace.Places()
			s.before(t, e, c, config)
		}
	}
	if s.after != nil {
		hooks.after = func(e *entry, c *chamber, b *bench) { s.after(t, e, c, b) }
	}
	return hooks
}

const oneStep = "version: 1\nlimits: {storage: 64MiB}\nsteps: [{run: 'true'}]\n"

func TestEachProbeFailsWithoutItsProtection(t *testing.T) {
	for _, s := range sabotages() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			record := tampered(t, oneStep, Options{}, s.hooks(t))
			probes := probesOf(record)
			for _, name := range s.fails {
				if probes[name].Status != parcel.Fail {
					t.Errorf("%s is %q, want a failure: %+v\n%s", name, probes[name].Status, probes[name], record.Reason)
				}
				t.Log(name, "saw:", probes[name].Evidence)
			}
			if record.Result != parcel.BoundaryFailed {
				t.Errorf("the result is %s: %s", record.Result, record.Reason)
			}
			if len(record.Steps) > 0 {
				t.Error("a step ran behind a failed boundary")
			}
		})
	}
}

func TestEveryProbeHasASabotage(t *testing.T) {
	var covered []string
	for _, s := range sabotages() {
		covered = append(covered, s.fails...)
	}
	for _, name := range boundary.Names() {
		if !slices.Contains(covered, name) {
			t.Errorf("no test takes away what %s guards", name)
		}
	}
	if len(boundary.Names()) < 30 {
		t.Errorf("there are only %d probes", len(boundary.Names()))
	}
}

func TestEveryProbePassesWithItsControl(t *testing.T) {
	record := tampered(t, oneStep, Options{}, tamper{})
	probes := probesOf(record)
	for _, name := range boundary.Names() {
		if p := probes[name]; p.Status != parcel.Pass || p.Claim == "" || p.Evidence == "" || p.Control == "" {
			t.Errorf("%s: %+v", name, p)
		}
	}
	if record.Result != parcel.Unchanged || len(record.Steps) != 1 {
		t.Errorf("the result is %s after %d steps: %s", record.Result, len(record.Steps), record.Reason)
	}
}

func TestUntestedStopsTheStepsUnlessWaived(t *testing.T) {
	blind := tamper{after: func(_ *entry, _ *chamber, b *bench) { b.Canaries.Unplanted.Git = "the git folder is read-only" }}
	for waived, want := range map[string]parcel.Result{parcel.Network: parcel.BoundaryFailed, parcel.Secrets: parcel.Unchanged} {
		record := tampered(t, oneStep, Options{}, blind, waived)
		secrets := record.Boundaries[slices.Index(parcel.BoundaryNames(), parcel.Secrets)]
		if record.Result != want || secrets.Status != parcel.Untested || (len(record.Steps) > 0) != want.Good() {
			t.Errorf("with %s waived: result %s, secrets %s, %d steps", waived, record.Result, secrets.Status, len(record.Steps))
		}
	}
}

func TestAWaiverDoesNotCoverAFailure(t *testing.T) {
	leaky := secretsSabotage()[0]
	if record := tampered(t, oneStep, Options{}, leaky.hooks(t), parcel.BoundaryNames()...); record.Result != parcel.BoundaryFailed {
		t.Errorf("the result is %s", record.Result)
	}
}

func TestSetupDoesNotRunBehindAFailedBoundary(t *testing.T) {
	record := tampered(t, oneStep+"setup: {run: 'true'}\n", Options{}, secretsSabotage()[0].hooks(t))
	if failed := probesOf(record)["secrets.environment (setup)"]; failed.Status != parcel.Fail || record.Setup != nil {
		t.Errorf("the probe is %q and setup is %+v", failed.Status, record.Setup)
	}
}
