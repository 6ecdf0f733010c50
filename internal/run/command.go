//go:build linux

package run

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/agent"
	"github.com/airlock-action/airlock/internal/run/cgroup"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

// command is one of the task's own: setup, a step or validation.
type command struct {
	sandbox.Command
	// name is for the record, what for sentences, and log names the file of its output.
	name, what, log string
	// failure is the entry's result if the command fails.
	failure parcel.Result
	// transcript, for an agent, turns its output into what is logged and shown.
	transcript *agent.Transcript
}

// runLogged runs a command with its output logged and shown.
func (e *entry) runLogged(ctx context.Context, c *chamber, task command) (parcel.StepRun, error) {
	e.enter(task.what)
	ran := parcel.StepRun{Name: task.name, Command: cmp.Or(task.Script, strings.Join(task.Args, " ")), Log: task.log, ExitCode: -1}
	log, err := createLog(filepath.Join(e.logs(), task.log))
	if err != nil {
		return ran, err
	}
	task.Stdout = io.MultiWriter(log, writerFunc(func(p []byte) { e.events.send(event{Entry: e.Name, Output: p}) }))
	if task.transcript != nil {
		task.Stdout, task.Stderr = task.transcript.Translate(task.Stdout)
	}
	started := time.Now()
	ran.ExitCode, err = e.runLimited(ctx, c, task.what, task.Command)
	ran.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	if task.transcript != nil {
		task.transcript.Flush()
	}
	if logErr := log.Close(); logErr != nil {
		return ran, fmt.Errorf("keep the output of %s: %w", task.what, logErr)
	}
	if errors.Is(err, sandbox.ErrEnded) {
		return ran, ending(task.failure, "the sandbox ended during %s", task.what)
	}
	if err == nil && ran.ExitCode != 0 {
		err = ending(task.failure, "%s ended with exit status %d", task.what, ran.ExitCode)
	}
	return ran, err
}

// runLimited runs a command under the entry's limits. If it fails after a limit bit, the limit is the reason.
func (e *entry) runLimited(ctx context.Context, c *chamber, what string, task sandbox.Command) (status int, err error) {
	if ctx.Err() != nil {
		return -1, ending(parcel.Cancelled, "cancelled before %s began", what)
	}
	if err := e.startClock(c); err != nil {
		return -1, err
	}
	// The command is killed only after its processes are listed, so that a cancellation can name them.
	var stopped []string
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	defer context.AfterFunc(ctx, func() {
		stopped = e.group.Processes()
		kill()
	})()
	endGuard := e.guardHost(running, kill)
	reached := e.watch.During(func() { status, err = e.budget.Run(running, c.box, task) })
	if changed := endGuard(); changed != nil {
		return status, changed
	}
	for _, key := range reached {
		e.hit(key, true)
	}
	if spent, ok := errors.AsType[limit.ReachedError](err); ok {
		return status, e.limitHit(string(spent), what)
	}
	switch {
	case running.Err() != nil:
		return status, ending(parcel.Cancelled, "cancelled during %s; stopped %s", what, listProcesses(stopped))
	case len(reached) > 0 && (status != 0 || err != nil):
		return status, e.limitHit(reached[0], what)
	}
	return status, err
}

// guardHost kills a command that may be seeing edits made on the host. The function that it returns says whether it did.
func (e *entry) guardHost(ctx context.Context, kill func()) (end func() error) {
	ctx, stop := context.WithCancel(ctx)
	found := make(chan error, 1)
	go func() {
		err := e.workspace.GuardHost(ctx)
		if err != nil {
			kill()
		}
		found <- err
	}()
	return func() error {
		stop()
		return <-found
	}
}

// startClock begins the time limit with the task's first command, and readies a container for its own first.
func (e *entry) startClock(c *chamber) error {
	if e.budget == nil {
		e.budget = limit.NewBudget(e.limits.Time, e.limits.Output)
	}
	if c.watched {
		return nil
	}
	c.watched = true
	e.watch.Add(e.group, c.box.Group)
	// Toolchains size themselves by the quota of their own cgroup, not its parent's.
	return c.box.Group.SetCPU(e.limits.Kernel().Quota(), cgroup.Period)
}

func listProcesses(names []string) string {
	const shown = 8
	count := len(names)
	slices.Sort(names)
	names = slices.Compact(names)
	return fmt.Sprintf("%d processes (%s)", count, strings.Join(names[:min(len(names), shown)], ", "))
}

// logFile remembers a failed write, such as on a full disk, until it is closed.
type logFile struct {
	file   *os.File
	buffer *bufio.Writer
}

func createLog(path string) (*logFile, error) {
	file, err := os.Create(path)
	return &logFile{file: file, buffer: bufio.NewWriter(file)}, err
}

func (l *logFile) Write(p []byte) (int, error) {
	written, _ := l.buffer.Write(p)
	return written, l.buffer.Flush()
}

func (l *logFile) Close() error { return cmp.Or(l.buffer.Flush(), l.file.Close()) }
