//go:build linux

package cgroup

import (
	"os"
	"strings"
	"sync"
	"time"
)

// Hasten spares the next container a wait of 10 to 30 ms, until stop is called.
//
// The first move of a process between cgroups waits for an RCU grace period,
// and a move soon after it does not. So this process keeps moving to the cgroup
// that it is already in, which changes nothing.
func Hasten() (stop func()) {
	const interval, longest = 3 * time.Millisecond, time.Second
	stopped := make(chan struct{})
	go func() {
		own, found := ownGroup()
		for deadline := time.Now().Add(longest); found && time.Now().Before(deadline) && own.write("pids", "cgroup.procs", "0") == nil; {
			select {
			case <-stopped:
				return
			case <-time.After(interval):
			}
		}
	}()
	return sync.OnceFunc(func() { close(stopped) })
}

func ownGroup() (Group, bool) {
	own := Named("")
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		if _, path, found := strings.Cut(line, own.pick(":pids:", "0::")); found {
			own.path = strings.TrimSpace(path)
			return own, !strings.Contains(path, "/..")
		}
	}
	return own, false
}
