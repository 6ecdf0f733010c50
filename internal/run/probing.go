//go:build linux

package run

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/airlock-action/airlock/internal/run/boundary"
)

// probeDeadline bounds the built-in probes, which take milliseconds unless the fixtures are full size.
const probeDeadline = 2 * time.Minute

type bench = boundary.Bench

// probe tests a container before anything else runs in it. The label tells its evidence from the steps' own container's.
func (e *entry) probe(ctx context.Context, c *chamber, label string) error {
	if e.Exec != nil {
		return nil
	}
	e.enter("boundary tests" + label)
	if !e.Options.Full {
		var release func()
		ctx, release = context.WithTimeoutCause(ctx, probeDeadline, errors.New("the boundary tests stalled"))
		defer release()
	}
	b := e.newBench(c)
	if e.tamper.after != nil {
		e.tamper.after(e, c, b)
	}
	remains := &boundary.Remains{Group: e.group, State: e.dir, Device: e.volume.Device(), Planted: e.site.Paths()}
	remains.Count()
	results, err := b.Test(ctx)
	if err != nil {
		return err
	}
	e.remains = remains
	for _, result := range results {
		result.Name += label
		e.probes = append(e.probes, result)
	}
	return e.brokenBoundary()
}

func (e *entry) newBench(c *chamber) *bench {
	brief := boundary.Brief{
		Canaries: e.canaries, Checkout: checkoutPath, Home: homePath, Temp: tempPath, Empty: []string{tempPath, shmPath},
		Mounts: c.mounts, Env: c.envNames, Overlays: []string{boundary.ShownFolder}, Storage: e.limits.Storage, Full: e.Options.Full,
	}
	if e.Record.Setup == nil && e.Record.Cache == nil {
		brief.Empty = append(brief.Empty, homePath, reportsPath)
	}
	// Another image has a file system of its own, in which the same path means something else.
	if c.image.Root == "" {
		brief.Private = e.Private
	}
	for _, folder := range c.shown {
		brief.Overlays = append(brief.Overlays, folder.to)
	}
	return &bench{
		Brief: brief, Box: c.box, Runner: c.box, Network: c.net, Group: e.group, Limits: e.limits, Shrink: e.volume.Shrink,
		HostCheckout: e.Source.Repo.Top, Disposable: c.places.Checkout, Secrets: e.Outside.Secrets(),
	}
}

// tryOwnProbes gives the task's own probes a container of their own, so that nothing they write reaches the patch.
func (e *entry) tryOwnProbes(ctx context.Context) error {
	if len(e.Plan.Probes) == 0 || e.Exec != nil {
		return nil
	}
	c, err := e.openTested(ctx, e.stepsDesign(), "")
	if err != nil {
		return err
	}
	builtIn := len(e.probes)
	if err := e.runOwnProbes(ctx, c); err != nil {
		return err
	}
	if err := cmp.Or(c.close(), e.brokenBoundary()); err != nil {
		return err
	}
	// The steps' container repeats the built-in probes, so their passes here need not be kept.
	e.probes = e.probes[builtIn:]
	return e.workspace.Discard(ctx)
}

func (e *entry) runOwnProbes(ctx context.Context, c *chamber) error {
	e.enter("own probes")
	defer c.net.Rehearse()()
	for _, own := range e.Plan.Probes {
		result, err := boundary.TestCustom(ctx, c.box, own)
		if err != nil {
			return err
		}
		e.probes = append(e.probes, result)
	}
	return nil
}

// openTested returns a container only if its boundaries hold.
func (e *entry) openTested(ctx context.Context, d design, label string) (*chamber, error) {
	c := &chamber{design: d}
	if err := e.open(ctx, c); err != nil {
		return nil, err
	}
	e.describe(c)
	return c, e.probe(ctx, c, label)
}
