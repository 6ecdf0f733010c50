//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// lab is the folder, the programs and the fixtures that rows share. After an
// error its methods do nothing until the next row, so a row reads straight through.
type lab struct {
	ctx     context.Context
	dir     string
	airlock string
	runs    int
	repos   map[string]string
	err     error
}

func newLab(ctx context.Context, binary string, runs int) (*lab, error) {
	binary, err := filepath.Abs(binary)
	if err != nil {
		return nil, err
	}
	// /tmp may be in memory, and checkouts are on disk.
	dir, err := os.MkdirTemp("/var/tmp", "bench")
	if err != nil {
		return nil, err
	}
	l := &lab{ctx: ctx, dir: dir, airlock: binary, runs: runs, repos: map[string]string{}}
	l.write("home/.gitconfig", "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
	return l, l.err
}

func (l *lab) close() { _ = os.RemoveAll(l.dir) }

func (l *lab) measure(chosen []row) error {
	fmt.Println("| Work | Airlock | Beside | Ratio | Must reach | Holds |\n|---|---|---|---|---|---|")
	var failures []error
	for _, r := range chosen {
		l.err = l.ctx.Err()
		if r.measure(l); l.err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, l.err))
			clear(l.repos)
		}
	}
	return errors.Join(failures...)
}

func (l *lab) check(err error) {
	if l.err == nil {
		l.err = err
	}
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

// write makes a file in the lab and returns its path.
func (l *lab) write(name, content string) string {
	l.check(os.MkdirAll(filepath.Dir(l.path(name)), 0o755))
	l.check(os.WriteFile(l.path(name), []byte(content), 0o644))
	return l.path(name)
}

// installed returns a fresh copy of a program. One that a linker has just written starts up to a fifth slower.
func (l *lab) installed(program string) string {
	path, err := exec.LookPath(program)
	l.check(err)
	copied := l.path("bin/" + filepath.Base(program))
	l.run(l.dir, "install", "-D", path, copied)
	return copied
}

// command prepares a program with nothing of the caller's environment but PATH.
func (l *lab) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.path("home"), "AIRLOCK_HOME=" + l.path("state")}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// sample is one run of a program.
type sample struct {
	time time.Duration
	// memory is the peak of the largest process that the program waited for, itself included.
	memory int64
	stdout string
}

func (l *lab) run(dir string, args ...string) sample { return l.wait(l.command(dir, args...)) }

func (l *lab) wait(cmd *exec.Cmd) sample {
	if l.err != nil {
		return sample{}
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		l.err = fmt.Errorf("%s: %w\n%s%s", cmd, err, &stderr, &stdout)
		return sample{}
	}
	return sample{time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10, stdout.String()}
}

// task is something to time.
type task func() sample

func (l *lab) task(dir string, args ...string) task {
	return func() sample { return l.run(dir, args...) }
}

// clocked wraps a shell command so that it prints the nanoseconds that it took.
func clocked(script string) []string {
	return []string{"bash", "-ec", "start=$(date +%s%N); { " + script + "; } >/dev/null; echo $(($(date +%s%N) - start))"}
}

// byItsOwnClock times a task by the nanoseconds that it prints, which leaves out the sandbox's start.
func (l *lab) byItsOwnClock(t task) task {
	return func() sample {
		s := t()
		nanoseconds, err := strconv.ParseInt(strings.TrimSpace(s.stdout), 10, 64)
		l.check(err)
		s.time = time.Duration(nanoseconds)
		return s
	}
}

// slowRuns is the number of repeats for work that takes seconds.
func (l *lab) slowRuns() int { return min(l.runs, 3) }

// compare runs the tasks once unmeasured, and then as inTurn does.
// Where a turn is over in a few hundredths of a second, one stall would move the median, so there are more turns.
func (l *lab) compare(tasks ...task) []sample {
	const leastTurn = 500 * time.Millisecond
	turn := time.Millisecond
	for _, warming := range inTurn(1, tasks...) {
		turn += warming.time
	}
	return inTurn(l.runs*max(1, int(leastTurn/turn)), tasks...)
}

// inTurn takes turns between the tasks, so that a change in the machine's load meets them all.
func inTurn(runs int, tasks ...task) []sample {
	syscall.Sync()
	taken := make([][]sample, len(tasks))
	for range runs {
		for i, t := range tasks {
			taken[i] = append(taken[i], t())
		}
	}
	results := make([]sample, len(tasks))
	for i := range tasks {
		results[i] = summarise(taken[i])
	}
	return results
}

// summarise returns the median time and the highest peak.
func summarise(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return int(a.time - b.time) })
	middle := samples[len(samples)/2]
	for _, s := range samples {
		middle.memory = max(middle.memory, s.memory)
	}
	return middle
}
