//go:build linux

package run

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/run/supervisor"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

// shareBases lets entries that are only tested, and include the same paths, lay
// out their checkout once. Each still has its own writable layer, container and probes.
func shareBases(ctx context.Context, tested []*entry) (undo cleanup) {
	groups := map[string][]*entry{}
	for _, e := range tested {
		if key := strings.Join(e.Mounts.Include, "\x00"); e.Unsupported == "" && e.work() == workspace.NoWork {
			groups[key] = append(groups[key], e)
		}
	}
	for _, group := range groups {
		if len(group) < 2 {
			continue
		}
		var made cleanup
		undo.add(made.run)
		base := sync.OnceValues(func() (*workspace.Base, error) {
			// The base must leave out every entry's canaries by its usual rules, so they all come first.
			for _, e := range group {
				_ = e.plant() // that entry reports it
			}
			return group[0].openBase(ctx, &made)
		})
		for _, e := range group {
			e.base = base
		}
	}
	return undo
}

func (e *entry) openBase(ctx context.Context, undo *cleanup) (*workspace.Base, error) {
	dir := e.dir + "-base"
	scratch := filepath.Join(dir, "scratch")
	undo.add(func() error { return os.RemoveAll(dir) })
	if err := supervisor.MountScratch(scratch); err != nil {
		return nil, err
	}
	undo.add(func() error { return overlay.Unmount(scratch) })
	base, err := workspace.OpenBase(ctx, e.workspaceConfig(scratch, dir))
	if err == nil {
		undo.add(base.Close)
	}
	return base, err
}
