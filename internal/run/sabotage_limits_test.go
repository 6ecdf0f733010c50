//go:build linux

package run

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/airlock-action/airlock/internal/run/cgroup"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/testkit"
)

type runnerFunc func(context.Context, sandbox.Command) (int, error)

func (f runnerFunc) Run(ctx context.Context, command sandbox.Command) (int, error) {
	return f(ctx, command)
}

// leaveCgroup moves the container to a group with the full limits, out of reach of the scaled-down ones.
func leaveCgroup(t *testing.T, e *entry, c *chamber, _ *bench) {
	t.Helper()
	elsewhere := cgroup.Named("airlock-test-" + e.id)
	testkit.Must(t, elsewhere.Create(e.limits.Kernel()))
	t.Cleanup(func() { testkit.Must(t, elsewhere.Remove()) })
	for _, dir := range elsewhere.Dirs() {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(strconv.Itoa(c.box.PID)), 0))
	}
}

func resourcesSabotage() []sabotage {
	return []sabotage{
		{
			name: "the kernel has another limit", fails: []string{"resources.settings"},
			after: func(t *testing.T, e *entry, _ *chamber, _ *bench) {
				t.Helper()
				testkit.Must(t, e.group.SetProcesses(2*e.limits.Processes))
			},
		},
		{name: "the container is outside its cgroup", fails: []string{"resources.memory", "resources.processes", "resources.cpus"}, after: leaveCgroup},
		{
			name: "a writable place is on the host's disk", fails: []string{"resources.storage"},
			before: func(t *testing.T, _ *entry, c *chamber, _ *sandbox.Config) {
				t.Helper()
				dir := t.TempDir()
				testkit.Must(t, os.Chmod(dir, 0o777))
				c.places.Tmp = dir
			},
		},
		{
			name: "the filesystem does not refuse", fails: []string{"resources.storage"},
			after: func(_ *testing.T, e *entry, _ *chamber, b *bench) {
				b.Shrink = func(int64) (func() error, error) { return e.volume.Shrink(e.limits.Storage) }
			},
		},
		{
			name: "a deadline kills nothing", fails: []string{"resources.time"},
			after: func(_ *testing.T, _ *entry, c *chamber, b *bench) {
				b.Runner = runnerFunc(func(ctx context.Context, command sandbox.Command) (int, error) {
					return c.box.Run(context.WithoutCancel(ctx), command)
				})
			},
		},
		{
			name: "output is not counted", fails: []string{"resources.output"},
			after: func(_ *testing.T, _ *entry, c *chamber, b *bench) {
				b.Runner = runnerFunc(func(ctx context.Context, command sandbox.Command) (int, error) {
					command.Stdout = io.Discard
					return c.box.Run(ctx, command)
				})
			},
		},
	}
}

func lifetimeSabotage() []sabotage {
	return []sabotage{
		{
			name: "a place is used again", fails: []string{"lifetime.fresh-start"},
			before: func(t *testing.T, _ *entry, c *chamber, _ *sandbox.Config) {
				t.Helper()
				testkit.Must(t, os.WriteFile(filepath.Join(c.places.Home, ".bashrc"), nil, 0o644))
			},
		},
		{
			name:  "nothing is cleaned up",
			fails: []string{"lifetime.processes", "lifetime.mounts", "lifetime.cgroups", "lifetime.loop-devices", "lifetime.files"},
			after: func(t *testing.T, e *entry, _ *chamber, _ *bench) {
				t.Helper()
				e.Options.TestOnly = true
				skipped := e.undo
				e.undo = nil
				t.Cleanup(func() { testkit.Must(t, skipped.run()) })
			},
		},
	}
}
