//go:build linux

package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Limits reads the limits back from the kernel. One that is not set is zero or less.
func (g Group) Limits() Limits {
	limits := Limits{
		Memory:    g.number("memory", g.pick("memory.limit_in_bytes", "memory.max"), 0),
		Processes: g.number("pids", "pids.max", 0),
	}
	quota := g.number("cpu", g.pick("cpu.cfs_quota_us", "cpu.max"), 0)
	period := g.number("cpu", g.pick("cpu.cfs_period_us", "cpu.max"), -1)
	if period > 0 {
		limits.CPUs = float64(quota) / float64(period)
	}
	return limits
}

// MemoryInUse is what counts against the memory limit now.
func (g Group) MemoryInUse() int64 {
	return g.number("memory", g.pick("memory.usage_in_bytes", "memory.current"), 0)
}

// TasksInUse is what counts against the process limit now.
func (g Group) TasksInUse() int64 { return g.number("pids", "pids.current", 0) }

// Events count the times that a limit bit.
type Events struct {
	OutOfMemory, ForksRefused int64
}

// Events reads the group's own counters. Kernels differ in whether they count
// on the group that holds the limit or on the one that holds the process.
func (g Group) Events() Events {
	return Events{
		OutOfMemory:  g.counter("memory", g.pick("memory.oom_control", "memory.events"), "oom_kill"),
		ForksRefused: g.counter("pids", "pids.events", "max"),
	}
}

// Throttles counts the periods in which the group ran out of CPU time.
func (g Group) Throttles() int64 { return g.counter("cpu", "cpu.stat", "nr_throttled") }

// Processes names the processes in the group and in those below it.
func (g Group) Processes() []string {
	var names []string
	for _, pid := range g.fields("pids", "cgroup.procs") {
		name, err := os.ReadFile("/proc/" + pid + "/comm")
		if err == nil {
			names = append(names, strings.TrimSpace(string(name)))
		}
	}
	children, _ := os.ReadDir(g.dir("pids"))
	for _, child := range children {
		if child.IsDir() {
			names = append(names, g.Child(child.Name()).Processes()...)
		}
	}
	return names
}

// fields is empty for a group that is gone.
func (g Group) fields(controller, file string) []string {
	content, _ := os.ReadFile(filepath.Join(g.dir(controller), file))
	return strings.Fields(string(content))
}

// number reads one field of a file; -1 is the last.
func (g Group) number(controller, file string, index int) int64 {
	fields := g.fields(controller, file)
	if len(fields) == 0 {
		return 0
	}
	value, _ := strconv.ParseInt(fields[(index+len(fields))%len(fields)], 10, 64)
	return value
}

func (g Group) counter(controller, file, key string) int64 {
	fields := g.fields(controller, file)
	at := slices.Index(fields, key)
	if at < 0 || at+1 == len(fields) {
		return 0
	}
	value, _ := strconv.ParseInt(fields[at+1], 10, 64)
	return value
}
