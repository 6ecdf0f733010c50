//go:build linux

// Package cgroup sets and reads an entry's kernel limits, under cgroup v1 and v2.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/fault"
)

const root = "/sys/fs/cgroup"

// Period is the span over which a CPU limit is counted.
const Period = 100 * time.Millisecond

// Limits are the three limits that the kernel enforces.
type Limits struct {
	Memory    int64
	CPUs      float64
	Processes int64
}

// Quota is the CPU time that the limits allow in each Period.
func (l Limits) Quota() time.Duration {
	return time.Duration(l.CPUs * float64(Period)).Round(time.Microsecond)
}

// Group names one cgroup, which may or may not exist.
type Group struct {
	path    string
	unified bool
}

// Named returns the top-level group with this name.
func Named(name string) Group {
	var stat unix.Statfs_t
	unified := unix.Statfs(root, &stat) == nil && stat.Type == unix.CGROUP2_SUPER_MAGIC
	return Group{path: "/" + name, unified: unified}
}

// Child returns a group below this one.
func (g Group) Child(name string) Group { return Group{path: g.path + "/" + name, unified: g.unified} }

// Path is the group as an OCI spec names it.
func (g Group) Path() string { return g.path }

// Version is "v1" or "v2".
func (g Group) Version() string { return g.pick("v1", "v2") }

// Create makes the group. It never holds a process itself, since v2 would
// then refuse limits on the containers below it.
func (g Group) Create(limits Limits) error {
	if err := g.make(); err != nil {
		return fault.Failf("cannot make the cgroup %s: %w", g.path, err).
			WithFix("run Airlock on a machine whose memory, cpu and pids controllers root can use, not in an unprivileged container")
	}
	return errors.Join(g.SetMemory(limits.Memory), g.forbidSwap(limits.Memory),
		g.SetCPU(limits.Quota(), Period), g.SetProcesses(limits.Processes))
}

func (g Group) make() error {
	if g.unified {
		if err := (Group{unified: true}).write("", "cgroup.subtree_control", "+memory +cpu +pids"); err != nil {
			return err
		}
	}
	for _, controller := range []string{"memory", "cpu", "pids"} {
		if err := os.Mkdir(g.dir(controller), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// SetMemory sets the memory limit, in bytes.
func (g Group) SetMemory(bytes int64) error {
	return g.write("memory", g.pick("memory.limit_in_bytes", "memory.max"), strconv.FormatInt(bytes, 10))
}

// SetProcesses sets the limit on processes and threads.
func (g Group) SetProcesses(count int64) error {
	return g.write("pids", "pids.max", strconv.FormatInt(count, 10))
}

// SetCPU allows quota of CPU time in each period.
func (g Group) SetCPU(quota, period time.Duration) error {
	if g.unified {
		return g.write("cpu", "cpu.max", fmt.Sprint(quota.Microseconds(), period.Microseconds()))
	}
	// v1 checks each write against the parent, so the old quota goes before the period changes.
	return errors.Join(
		g.write("cpu", "cpu.cfs_quota_us", "-1"),
		g.write("cpu", "cpu.cfs_period_us", fmt.Sprint(period.Microseconds())),
		g.write("cpu", "cpu.cfs_quota_us", fmt.Sprint(quota.Microseconds())))
}

// forbidSwap keeps a task from passing its memory limit by way of swap.
func (g Group) forbidSwap(memory int64) error {
	var err error
	if g.unified {
		err = g.write("memory", "memory.swap.max", "0")
	} else if err = g.write("memory", "memory.swappiness", "0"); err == nil {
		err = g.write("memory", "memory.memsw.limit_in_bytes", strconv.FormatInt(memory, 10))
	}
	// A kernel that does not count swap lacks the file; the memory fixture then decides.
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (g Group) pick(v1, v2 string) string {
	if g.unified {
		return v2
	}
	return v1
}

func (g Group) dir(controller string) string {
	return filepath.Join(root, g.pick(controller, ""), g.path)
}

func (g Group) write(controller, file, value string) error {
	f, err := os.OpenFile(filepath.Join(g.dir(controller), file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}
