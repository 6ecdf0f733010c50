//go:build linux

// Package limit fits an entry's six limits to the machine, and notices when one is reached.
package limit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/cgroup"
)

// The keys of the limits, as the task file writes them.
const (
	Time      = "time"
	Memory    = "memory"
	CPUs      = "cpus"
	Processes = "processes"
	Storage   = "storage"
	Output    = "output"
)

// Set is the limits in force.
type Set struct {
	config.Limits
	asked config.Limits
}

// Machine is the most that this machine could give.
type Machine struct {
	Memory, Processes, Disk int64
	CPUs                    float64
}

// Measure looks at the machine, and at the disk that holds dir.
func Measure(dir string) (Machine, error) {
	var system unix.Sysinfo_t
	var disk unix.Statfs_t
	threads, err := os.ReadFile("/proc/sys/kernel/threads-max")
	if err := errors.Join(err, unix.Sysinfo(&system), unix.Statfs(dir, &disk)); err != nil {
		return Machine{}, fmt.Errorf("measure the machine: %w", err)
	}
	processes, err := strconv.ParseInt(strings.TrimSpace(string(threads)), 10, 64)
	return Machine{
		Memory: int64(system.Totalram) * int64(system.Unit), Processes: processes,
		Disk: int64(disk.Bavail) * disk.Bsize, CPUs: float64(runtime.NumCPU()),
	}, err
}

// Fit fills in the defaults, which leave the machine a share, and refuses a limit that cannot fit.
func Fit(asked config.Limits, machine Machine) (Set, error) {
	const mebibyte, leastStorage = 1 << 20, 16 << 20
	share := func(bytes int64) int64 { return bytes / 4 * 3 / mebibyte * mebibyte }
	defaults := config.DefaultLimits()
	set := Set{asked: asked, Limits: config.Limits{
		Time:      cmp.Or(asked.Time, defaults.Time),
		Memory:    cmp.Or(asked.Memory, min(defaults.Memory, share(machine.Memory))),
		CPUs:      cmp.Or(asked.CPUs, min(defaults.CPUs, machine.CPUs)),
		Processes: cmp.Or(asked.Processes, min(defaults.Processes, machine.Processes/2)),
		Storage:   cmp.Or(asked.Storage, min(defaults.Storage, share(machine.Disk))),
		Output:    cmp.Or(asked.Output, defaults.Output),
	}}
	most := Set{Limits: config.Limits{Memory: machine.Memory, CPUs: machine.CPUs, Processes: machine.Processes, Storage: machine.Disk}}
	for _, key := range []string{Memory, CPUs, Processes, Storage} {
		if set.value(key) > most.value(key) {
			return Set{}, fault.Misusef("limits.%s is %s, and this machine has only %s to give", key, set.Setting(key), most.Setting(key)).
				WithFix("lower it, or leave it out so that the default shrinks to fit")
		}
	}
	if asked.Storage == 0 && set.Storage < leastStorage {
		return Set{}, fault.Failf("the disk is full: %s are free", most.Setting(Storage)).WithFix("free some space, such as with `airlock clean`")
	}
	return set, nil
}

// Kernel is the part that cgroups enforce.
func (s Set) Kernel() cgroup.Limits {
	return cgroup.Limits{Memory: s.Memory, CPUs: s.CPUs, Processes: s.Processes}
}

// Setting writes one limit as a task file would.
func (s Set) Setting(key string) string {
	switch key {
	case Time:
		return duration(s.Time)
	case CPUs, Processes:
		return strconv.FormatFloat(s.value(key), 'f', -1, 64)
	}
	return units.BytesSize(s.value(key))
}

// Record lists the limits, and marks each default that had to shrink.
func (s Set) Record() []parcel.Limit {
	asked, defaults := Set{Limits: s.asked}, Set{Limits: config.DefaultLimits()}
	var limits []parcel.Limit
	for _, key := range []string{Time, Memory, CPUs, Processes, Storage, Output} {
		shrunk := asked.value(key) == 0 && s.value(key) < defaults.value(key)
		limits = append(limits, parcel.Limit{Key: key, Setting: s.Setting(key), Value: s.value(key), Shrunk: shrunk})
	}
	return limits
}

func (s Set) value(key string) float64 {
	return map[string]float64{
		Time: s.Time.Seconds(), Memory: float64(s.Memory), CPUs: s.CPUs,
		Processes: float64(s.Processes), Storage: float64(s.Storage), Output: float64(s.Output),
	}[key]
}

// duration drops the zero units that Go writes, as in 30m0s.
func duration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
