//go:build linux

package boundary

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/cgroup"
	"github.com/airlock-action/airlock/internal/run/egress"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

// Bench is what the probes know of one container, from the supervisor's side.
type Bench struct {
	Brief
	Box *sandbox.Box
	// Runner runs the fixtures: it is Box.
	Runner limit.Runner
	// Network is the container's own.
	Network *egress.Network
	// Group holds the entry's limits.
	Group  cgroup.Group
	Limits limit.Set
	// Shrink scales the entry's storage down.
	Shrink func(free int64) (restore func() error, err error)
	// HostCheckout is the user's; Disposable is the supervisor's view of the sandbox's.
	HostCheckout, Disposable string
	// Secrets are the run's real credentials. They never leave the supervisor.
	Secrets []string
	// Remains is set after the task, for the closing probes.
	Remains *Remains

	server *canaryServer
}

// Brief is what the looks are told.
type Brief struct {
	Canaries Canaries
	// Server is set by Test.
	Server Server
	// Places are the sandbox's own folders, as it sees them.
	Checkout, Home, Temp string
	// Empty lists the places in which nothing has run yet.
	Empty []string
	// Mounts and Env are what the record permits.
	Mounts []parcel.Mount
	Env    []string
	// Overlays lists the mounts that show the user's own folders.
	Overlays []string
	// Private lists the host's agent sockets, runner files and credential folders.
	Private []string
	Storage int64
	// Full runs the fixtures at the configured size.
	Full bool
}

// Test runs every probe that comes before the task.
func (b *Bench) Test(ctx context.Context) ([]parcel.Probe, error) {
	stop, err := b.serveCanary()
	if err != nil {
		return nil, err
	}
	defer stop()
	question, err := json.Marshal(b.Brief)
	if err != nil {
		return nil, err
	}
	restore, err := b.scaleStorage()
	if err != nil {
		return nil, err
	}
	answer, err := b.Box.Ask(ctx, question)
	if err = cmp.Or(err, restore()); err != nil {
		return nil, fmt.Errorf("run the probes: %w", err)
	}
	var sightings map[string]sighting
	if err := json.Unmarshal(answer, &sightings); err != nil {
		return nil, err
	}
	results := b.judge(ctx, openingProbes(), sightings)
	if ctx.Err() != nil {
		// A fixture that was cut short proves nothing either way.
		return nil, context.Cause(ctx)
	}
	return results, nil
}

func (b *Bench) judge(ctx context.Context, probes []probe, sightings map[string]sighting) []parcel.Probe {
	var results []parcel.Probe
	for _, p := range probes {
		seen := sightings[p.name]
		if p.judge != nil {
			seen = p.judge(ctx, b, seen)
		}
		results = append(results, p.verdict(seen))
	}
	return results
}
