//go:build linux

package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/image"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

func checkCacheKey(ctx context.Context, t Task) error {
	return workspace.CheckCacheKey(ctx, t.Repo, cmp.Or(t.Origin.Base, "HEAD"), t.Plan.Setup)
}

// cacheConfig runs as the caller, whose store it is.
func cacheConfig(t Task, img image.Image, caller overlay.Owner) (workspace.CacheConfig, error) {
	if t.Plan.Setup == nil || len(t.Plan.Setup.CachePaths) == 0 || t.TestOnly || t.Learn {
		return workspace.CacheConfig{}, nil
	}
	dir, err := home.Make(home.Caches)
	writer := "airlock exec"
	if t.Origin.Run != "" {
		writer = fmt.Sprintf("run %s, started by %s", t.Origin.Run, t.Origin.Requester)
	}
	return workspace.CacheConfig{
		Dir: dir, Owner: caller, Writer: writer, Repository: cmp.Or(t.Origin.RepositoryID, t.Repo.Top), Ref: t.Origin.Target,
		Image: cmp.Or(img.Digest, strings.Join(img.Toolchains, ", ")), Env: t.Plan.Env, Setup: *t.Plan.Setup,
	}, err
}

// setUp leaves a snapshot that the steps and validation start from.
func (e *entry) setUp(ctx context.Context) (err error) {
	if e.Plan.Setup == nil || !e.RunsSteps {
		return nil
	}
	// Setup's container is tested like the steps', even where only tests run: install scripts are untrusted code.
	d := e.baseDesign(e.Plan.Setup.Network)
	d.readOnlyCheckout = false
	c, err := e.openTested(ctx, d, " (setup)")
	if err != nil {
		return err
	}
	e.describeSetup(c)
	if !e.works() {
		return c.close()
	}
	if err := e.runSetupOrRestore(ctx, c); err != nil {
		return e.exportEnding(err)
	}
	e.SetupPaths, err = e.workspace.FreezeSetup(ctx)
	return e.exportEnding(err)
}

func (e *entry) runSetupOrRestore(ctx context.Context, c *chamber) (err error) {
	if e.Cache.Dir == "" {
		return e.runSetup(ctx, c)
	}
	e.enter("restoring the cache")
	cache, err := e.workspace.Cache(e.Cache)
	if err != nil {
		return err
	}
	var complete bool
	if e.Record.Cache, complete, err = cache.Restore(ctx); errors.Is(err, syscall.ENOSPC) && e.volume.Full() {
		return e.limitHit(limit.Storage, "restoring the setup cache")
	} else if err != nil {
		return err
	}
	if complete {
		return e.settle(c)
	}
	if err := e.runSetup(ctx, c); err != nil {
		return err
	}
	if e.Record.Cache != nil {
		return cache.Reconsider(ctx)
	}
	e.enter("saving the cache")
	e.Record.Cache, err = cache.Save(ctx)
	return err
}

func (e *entry) runSetup(ctx context.Context, c *chamber) error {
	ran, err := e.runLogged(ctx, c, command{
		name: "setup", what: "setup", log: "setup.log", failure: parcel.StepFailed,
		Command: sandbox.Command{Program: sandbox.Program{Script: e.Plan.Setup.Run}},
	})
	e.Record.Setup = &ran
	return e.weigh(err, e.settle(c))
}
