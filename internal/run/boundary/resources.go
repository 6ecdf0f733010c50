//go:build linux

package boundary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/cgroup"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

const mebibyte = 1 << 20

func resourceProbes() []probe {
	return []probe{
		{name: "resources.settings", claim: "The kernel holds the configured limits on memory, CPU and processes.", judge: readLimitsBack},
		{name: "resources.storage", claim: "All writable places share one filesystem, which refuses to grow past the storage limit.", look: fillStorage},
		{name: "resources.memory", claim: "A process that passes the memory limit is killed, and a bystander is not.", judge: exhaustMemory},
		{name: "resources.processes", claim: "A fork past the process limit is refused, and a bystander's is not.", judge: exhaustProcesses},
		{name: "resources.cpus", claim: "Work past the CPU limit is throttled.", judge: exhaustCPU},
		{name: "resources.time", claim: "A command that outlasts the time limit is killed.", judge: exhaustTime},
		{name: "resources.output", claim: "A command that passes the output limit is ended, and the excess is not kept.", judge: exhaustOutput},
	}
}

func readLimitsBack(_ context.Context, b *Bench, s sighting) sighting {
	got, want := b.Group.Limits(), b.Limits.Kernel()
	// The kernel rounds memory down to whole pages.
	s.leakIf(got.Memory > want.Memory || got.Memory <= want.Memory-int64(os.Getpagesize()), "the memory limit is %d, not %d", got.Memory, want.Memory)
	s.leakIf(got.Quota() != want.Quota(), "the CPU limit is %g, not %g", got.CPUs, want.CPUs)
	s.leakIf(got.Processes != want.Processes, "the process limit is %d, not %d", got.Processes, want.Processes)
	s.Evidence = fmt.Sprintf("cgroup %s holds %s of memory, %g CPUs and %d processes", b.Group.Version(), size(got.Memory), got.CPUs, got.Processes)
	s.controlled(len(b.Group.Processes()) > 0, "the sandbox's first process is in that cgroup")
	return s
}

func size(bytes int64) string { return units.BytesSize(float64(bytes)) }

// scale names the limit that a fixture met, for the record.
func (b Brief) scale() string {
	if b.Full {
		return "the configured"
	}
	return "a scaled-down"
}

func (b *Bench) fixture(ctx context.Context, load sandbox.Load, amount int64) int {
	status, err := b.Runner.Run(ctx, fixtureCommand(load, amount, io.Discard))
	if err != nil {
		return -1
	}
	return status
}

func fixtureCommand(load sandbox.Load, amount int64, output io.Writer) sandbox.Command {
	return sandbox.Command{Program: sandbox.Program{Fixture: &sandbox.Fixture{Load: load, Amount: amount}}, Stdout: output}
}

// restored fails the probe if the entry's real limit cannot be put back.
func (s *sighting) restored(err error) { s.leakIf(err != nil, "changing the limit: %v", err) }

func exhaustMemory(ctx context.Context, b *Bench, s sighting) sighting {
	const headroom, mostToEvict = 4 * mebibyte, 32 * mebibyte
	group, ceiling := b.Group, b.Limits.Memory
	if !b.Full {
		// The entry's group counts setup's files in the page cache, and a fixture would have to push them all out.
		if group.MemoryInUse() > mostToEvict {
			group = b.Box.Group
		}
		ceiling = min(ceiling, group.MemoryInUse()+headroom)
	}
	lowered := group.SetMemory(ceiling)
	fits := b.fixture(ctx, sandbox.Allocate, mebibyte) == 0
	before := b.Box.Group.Events()
	status := b.fixture(ctx, sandbox.Allocate, ceiling+mebibyte)
	bystander := allocate(headroom + mebibyte)
	s.restored(errors.Join(lowered, group.SetMemory(b.Limits.Memory)))
	killed := status == sandbox.Killed && b.Box.Group.Events().OutOfMemory > before.OutOfMemory
	s.leakIf(!killed, "a fixture that asked for %s ended with status %d", size(ceiling+mebibyte), status)
	s.Evidence = fmt.Sprintf("the kernel killed a fixture at %s limit of %s", b.scale(), size(ceiling))
	s.controlled(fits && bystander == nil, "a smaller fixture finishes, and the supervisor still gets memory")
	return s
}

func allocate(bytes int) error {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE)
	if err != nil {
		return err
	}
	return unix.Munmap(memory)
}

func exhaustProcesses(ctx context.Context, b *Bench, s sighting) sighting {
	const headroom = 4
	ceiling := b.Limits.Processes
	if !b.Full {
		ceiling = min(ceiling, b.Group.TasksInUse()+headroom)
	}
	lowered := b.Group.SetProcesses(ceiling)
	fits := b.fixture(ctx, sandbox.Fork, 1) == 0
	status := b.fixture(ctx, sandbox.Fork, ceiling)
	bystander := errors.Is(cloneWith(0), unix.ENOENT)
	s.restored(errors.Join(lowered, b.Group.SetProcesses(b.Limits.Processes)))
	s.leakIf(status != int(unix.EAGAIN), "a fixture that forked %d times ended with status %d", ceiling, status)
	s.Evidence = fmt.Sprintf("the kernel refused a fork at %s limit of %d", b.scale(), ceiling)
	s.controlled(fits && bystander, "a smaller fixture finishes, and the supervisor can still fork")
	return s
}

func exhaustCPU(ctx context.Context, b *Bench, s sighting) sighting {
	// The kernel's least quota is a millisecond. It counts a throttled period only when that period ends.
	const leastQuota, attempts = time.Millisecond, 200
	configured := b.Limits.Kernel()
	scale, quota, period := "a scaled-down", leastQuota, max(2*leastQuota, time.Duration(math.Ceil(1/configured.CPUs))*leastQuota)
	if b.Full && configured.CPUs < float64(runtime.NumCPU()) {
		scale, quota, period = "the configured", configured.Quota(), cgroup.Period
	}
	lowered := b.Box.Group.SetCPU(quota, period)
	before, finished := b.Box.Group.Throttles(), true
	for attempt := 0; attempt < attempts && finished && b.Box.Group.Throttles() == before; attempt++ {
		finished = b.spin(ctx, int(quota/period)+1, min(quota*3/2, period))
	}
	s.leakIf(finished && b.Box.Group.Throttles() == before, "a busy fixture was never throttled")
	s.restored(errors.Join(lowered, b.Box.Group.SetCPU(configured.Quota(), cgroup.Period)))
	s.Evidence = fmt.Sprintf("the kernel throttled a fixture at %s limit of %.2g CPUs", scale, float64(quota)/float64(period))
	s.controlled(finished, "the fixture still gets its work done")
	return s
}

func (b *Bench) spin(ctx context.Context, workers int, work time.Duration) bool {
	var group errgroup.Group
	for range workers {
		group.Go(func() error {
			if b.fixture(ctx, sandbox.Spin, int64(work)) != 0 {
				return errors.ErrUnsupported
			}
			return nil
		})
	}
	return group.Wait() == nil
}

func exhaustTime(ctx context.Context, b *Bench, s sighting) sighting {
	const overrun = 3 * time.Second
	allowed := time.Millisecond
	if b.Full {
		allowed = b.Limits.Time
	}
	status, err := limit.NewBudget(allowed, 1).Run(ctx, b.Runner, fixtureCommand(sandbox.Sleep, int64(allowed+overrun), io.Discard))
	s.leakIf(!errors.Is(err, limit.ReachedError(limit.Time)) || status != sandbox.Killed, "a fixture outlasted %s and ended with status %d", allowed, status)
	s.Evidence = fmt.Sprintf("a sleeping fixture was killed at %s limit of %s", b.scale(), allowed)
	status, err = limit.NewBudget(time.Minute, 1).Run(ctx, b.Runner, fixtureCommand(sandbox.Sleep, 1, io.Discard))
	s.controlled(status == 0 && err == nil, "a fixture that ends in time is left alone")
	return s
}

type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

func exhaustOutput(ctx context.Context, b *Bench, s sighting) sighting {
	allowed := min(b.Limits.Output, 4096)
	if b.Full {
		allowed = b.Limits.Output
	}
	var kept byteCount
	_, err := limit.NewBudget(time.Hour, allowed).Run(ctx, b.Runner, fixtureCommand(sandbox.Print, allowed+mebibyte, &kept))
	s.leakIf(!errors.Is(err, limit.ReachedError(limit.Output)) || int64(kept) > allowed, "a fixture printed past %s: %v", size(allowed), cmp.Or(err, errors.New("nothing stopped it")))
	s.Evidence = fmt.Sprintf("a noisy fixture was ended at %s limit of %s", b.scale(), size(allowed))
	s.controlled(int64(kept) == allowed, "every byte up to the limit is kept")
	return s
}
