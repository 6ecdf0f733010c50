//go:build linux

package boundary

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/cgroup"
	"github.com/airlock-action/airlock/internal/run/fspath"
)

// settleDeadline covers what the kernel frees in the background.
const settleDeadline = 3 * time.Second

// Remains says where an entry's leftovers would be.
type Remains struct {
	Group cgroup.Group
	// State holds the entry's mounts and its files on the host's disk.
	State string
	// Device is the loop device of its storage.
	Device string
	// Planted lists its canaries.
	Planted  []string
	before   map[string]int
	deadline time.Time
}

// trace is one kind of leftover.
type trace struct {
	name, claim string
	list        func(*Remains) []string
}

func traces() []trace {
	return []trace{
		{"processes", "No process of the task is left.", func(r *Remains) []string { return r.Group.Processes() }},
		{"mounts", "No mount of the task is left.", (*Remains).mounts},
		{"cgroups", "No cgroup of the task is left.", func(r *Remains) []string { return r.Group.Dirs() }},
		{"loop-devices", "The task's storage device is gone.", (*Remains).devices},
		{"files", "No file or marker of the task is left on the host.", (*Remains).files},
	}
}

func (r *Remains) mounts() []string {
	var found []string
	for _, mount := range mounts() {
		if fspath.Within(mount.Mountpoint, r.State) {
			found = append(found, mount.Mountpoint)
		}
	}
	return found
}

// devices goes by the backing file, since a neighbour may have the same number by now.
func (r *Remains) devices() []string {
	backing := readHead(filepath.Join("/sys/block", filepath.Base(r.Device), "loop/backing_file"))
	if strings.HasPrefix(backing, r.State+"/") {
		return []string{r.Device}
	}
	return nil
}

func (r *Remains) files() []string {
	return slices.DeleteFunc(append([]string{r.State}, r.Planted...), func(path string) bool { return !fspath.Exists(path) })
}

// Count lists everything while the task is alive, as the closing probes' control.
func (r *Remains) Count() {
	r.before = map[string]int{}
	for _, t := range traces() {
		r.before[t.name] = len(t.list(r))
	}
}

// Test runs the probes that come after the task.
func (r *Remains) Test(ctx context.Context) []parcel.Probe {
	r.deadline = time.Now().Add(settleDeadline)
	return (&Bench{Remains: r}).judge(ctx, closingProbes(), nil)
}

func closingProbes() []probe {
	var probes []probe
	for _, t := range traces() {
		probes = append(probes, probe{name: "lifetime." + t.name, claim: t.claim, judge: t.judge})
	}
	return probes
}

func (t trace) judge(_ context.Context, b *Bench, s sighting) sighting {
	left := t.list(b.Remains)
	for ; len(left) > 0 && time.Now().Before(b.Remains.deadline); left = t.list(b.Remains) {
		time.Sleep(time.Millisecond)
	}
	for _, name := range left {
		s.leakIf(true, "%s is left", name)
	}
	s.Evidence = "none is left"
	seen := b.Remains.before[t.name]
	s.controlled(seen > 0, fmt.Sprintf("the same search found %d while the sandbox ran", seen))
	return s
}

func freshProbes() []probe {
	return []probe{{name: "lifetime.fresh-start", claim: "Nothing that an earlier run wrote is in the writable places.", look: listFreshPlaces}}
}

func listFreshPlaces(b Brief) sighting {
	s := sighting{Evidence: strings.Join(b.Empty, ", ") + " are empty"}
	for _, place := range b.Empty {
		s.leakIf(len(names(place)) > 0, "%s already holds %d files", place, len(names(place)))
	}
	s.controlled(len(names(ShownFolder)) > 0, "the same listing shows the files of a folder that has some")
	return s
}
