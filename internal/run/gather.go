//go:build linux

package run

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/egress"
	"github.com/airlock-action/airlock/internal/run/image"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/run/supervisor"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

// gather learns, as the caller, all that the supervisor will need.
func gather(ctx context.Context, t Task, progress func(string)) (job, error) {
	j := job{
		Plan: t.Plan, Options: t.Options, Inputs: t.Inputs, Waive: t.Policy.Waive,
		Caller: overlay.Owner{UID: os.Getuid(), GID: os.Getgid()}, Path: searchPath(), Private: boundary.PrivatePaths(),
		Local: os.Getenv("GITHUB_ACTIONS") != "true",
	}
	// A runner starts each job from a new clone, so it would never reuse a history.
	if j.Local {
		j.Histories, _ = home.Make(home.Histories)
	}
	parts, gathering := errgroup.WithContext(ctx)
	parts.Go(func() (err error) {
		j.Source, err = workspace.Describe(gathering, t.Repo, cmp.Or(t.Origin.Base, "HEAD"))
		return err
	})
	if !t.TestOnly {
		parts.Go(func() error { return checkCacheKey(gathering, t) })
	}
	parts.Go(func() (err error) {
		j.Outside, err = egress.Survey(gathering, t.Plan, egress.SurveyOptions{Dummy: t.TestOnly, Learn: t.Learn})
		return err
	})
	parts.Go(func() (err error) {
		if err := cmp.Or(checkReadMounts(t), checkLimits(t.Plan.Limits), checkMachine()); err != nil {
			return err
		}
		if j.Markers, err = markerPlaces(t.Repo.Top); err != nil {
			return err
		}
		if j.Images, err = resolveImages(gathering, t, progress); err != nil {
			return err
		}
		j.Cache, err = cacheConfig(t, j.Images[t.Plan.Image], j.Caller)
		return err
	})
	err := parts.Wait()
	if err == nil {
		j.Agents, err = prepareAgents(ctx, t, j, progress)
	}
	return j, err
}

func checkLimits(limits config.Limits) error {
	machine, err := limit.Measure(supervisor.Disk)
	if err != nil {
		return err
	}
	_, err = limit.Fit(limits, machine)
	return err
}

func checkReadMounts(t Task) error {
	for _, cell := range t.Plan.Entries {
		if cell.Unsupported != "" {
			continue
		}
		for _, mount := range cell.Mounts.Read {
			if err := image.CheckReadMount(mount.From, t.Repo.Top); err != nil {
				return err
			}
			if info, err := os.Stat(mount.From); err != nil || !info.IsDir() {
				return fault.Misusef("mounts.%s reads %s, which is not a folder", cell.Mounts.Name, mount.From).WithFix("name a folder that exists on this machine")
			}
		}
	}
	return nil
}

// markerPlaces are a temporary folder, the folder beside the checkout, and the home-like one that holds Airlock's keys.
func markerPlaces(checkout string) ([]string, error) {
	state, err := home.Make("")
	if err != nil {
		return nil, err
	}
	var places []string
	for _, place := range []string{"/tmp", filepath.Dir(checkout), state} {
		if resolved, err := filepath.EvalSymlinks(place); err == nil && resolved != checkout && !slices.Contains(places, resolved) {
			places = append(places, resolved)
		}
	}
	return places, nil
}

func resolveImages(ctx context.Context, t Task, progress func(string)) (map[string]image.Image, error) {
	refs := []string{t.Plan.Image}
	for _, service := range t.Plan.Services {
		refs = append(refs, service.Image)
	}
	images := map[string]image.Image{}
	for _, ref := range slices.Compact(slices.Sorted(slices.Values(refs))) {
		resolved, err := image.Resolve(ctx, ref, image.Options{Checkout: t.Repo.Top, Progress: progress})
		if err != nil {
			return nil, err
		}
		images[ref] = resolved
	}
	return images, nil
}
