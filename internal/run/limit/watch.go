//go:build linux

package limit

import (
	"slices"
	"sync"
	"time"

	"github.com/airlock-action/airlock/internal/run/cgroup"
)

// pollInterval is short because a task may delete the file that filled its storage.
const pollInterval = 10 * time.Millisecond

// Watch notices the limits that the kernel enforces by refusing or by killing one process.
type Watch struct {
	mu      sync.Mutex
	full    func() bool
	seen    map[cgroup.Group]cgroup.Events
	reached []string
}

// NewWatch watches storage through full.
func NewWatch(full func() bool) *Watch {
	return &Watch{full: full, seen: map[cgroup.Group]cgroup.Events{}}
}

// Add watches groups from now on; what the probes did to them does not count.
func (w *Watch) Add(groups ...cgroup.Group) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, group := range groups {
		w.seen[group] = group.Events()
	}
}

// During returns the keys of the limits that were reached while work ran, or since the last call.
func (w *Watch) During(work func()) []string {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			w.note(Storage, w.full())
		case <-done:
			return w.collect()
		}
	}
}

func (w *Watch) collect() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	for group, before := range w.seen {
		now := group.Events()
		w.note(Memory, now.OutOfMemory > before.OutOfMemory)
		w.note(Processes, now.ForksRefused > before.ForksRefused)
		w.seen[group] = now
	}
	w.note(Storage, w.full())
	reached := w.reached
	w.reached = nil
	slices.Sort(reached)
	return reached
}

func (w *Watch) note(key string, reached bool) {
	if reached && !slices.Contains(w.reached, key) {
		w.reached = append(w.reached, key)
	}
}
