//go:build linux

// Package supervisor starts the one root process of a run, and sees to it that nothing outlives that process.
//
// The supervisor is the first process of a PID namespace and has a mount
// namespace of its own. However it ends, the kernel kills every process below
// it and drops every mount. What is left on disk, the next run sweeps.
package supervisor

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/airlock-action/airlock/internal/fault"
)

// The arguments that give the binary these roles.
const (
	Command        = "__supervise"
	ElevateCommand = "__elevate"
)

// greeting is the supervisor's first byte. It tells a running supervisor from a sudo that refused.
const greeting = '\n'

// Process is a running supervisor. Orders is also its lifeline: it ends when that closes.
type Process struct {
	Orders io.WriteCloser
	Events *bufio.Reader
	events io.Closer
	cmd    *exec.Cmd
	stderr bytes.Buffer
}

// Start launches the supervisor, through sudo if the caller is not root. It asks nothing. Only env reaches it.
func Start(ctx context.Context, env ...string) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if os.Geteuid() != 0 {
		cmd := throughSudo(noQuestions, self, env)
		// Away from the terminal, sudo neither takes it over nor passes on its signals.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return startThroughSudo(ctx, cmd)
	}
	p, err := start(ctx, contained(self, env))
	if err != nil && ctx.Err() == nil {
		return nil, fault.Failf("cannot start the supervisor in namespaces of its own: %w", err).
			WithFix("run Airlock on a machine or a virtual machine, not in an unprivileged container")
	}
	return p, err
}

// StartOnTerminal is the second try of an ordinary user, whose sudo wants a
// password or remembers one for this terminal. It asks only if a person can see that.
func StartOnTerminal(ctx context.Context, env ...string) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	option := noQuestions
	if term.IsTerminal(int(os.Stderr.Fd())) {
		option = "--prompt=Airlock needs root to make the sandbox. Password for %p: "
	}
	return startThroughSudo(ctx, throughSudo(option, self, env))
}

func startThroughSudo(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	p, err := start(ctx, cmd)
	if err != nil && ctx.Err() == nil {
		return nil, fault.Failf("the sandbox needs root, and sudo did not give it: %w", err).
			WithFix("run Airlock in a terminal where sudo can ask for your password, allow sudo without one, or run it as root")
	}
	return p, err
}

func contained(self string, env []string) *exec.Cmd {
	cmd := exec.Command(self, Command) //nolint:noctx // it ends by its lifeline, after cleaning up
	cmd.Env, cmd.Dir = append([]string{}, env...), "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID}
	return cmd
}

const noQuestions = "--non-interactive"

func throughSudo(option, self string, env []string) *exec.Cmd {
	return exec.Command("sudo", append([]string{option, "--", self, ElevateCommand}, env...)...) //nolint:noctx // as above
}

func start(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd}
	cmd.Stderr = &p.stderr
	orders, ordersErr := cmd.StdinPipe()
	events, eventsErr := cmd.StdoutPipe()
	if err := errors.Join(ordersErr, eventsErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p.Orders, p.Events, p.events = orders, bufio.NewReaderSize(events, 64<<10), events
	defer context.AfterFunc(ctx, func() {
		p.StopListening()
		_ = cmd.Process.Signal(syscall.SIGTERM)
	})()
	if _, err := p.Events.ReadBytes(greeting); err != nil {
		ended := make(chan error, 1)
		go func() { ended <- p.Wait() }()
		select {
		case reason := <-ended:
			return nil, cmp.Or(context.Cause(ctx), reason, err)
		case <-time.After(2 * time.Second):
			// The caller may not signal a sudo that sits at its prompt.
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	return p, nil
}

// StopListening ends a read of Events that waits.
func (p *Process) StopListening() { _ = p.events.Close() }

// Wait closes the lifeline, and returns once the supervisor has cleaned up and ended.
func (p *Process) Wait() error {
	_ = p.Orders.Close()
	go func() { _, _ = io.Copy(io.Discard, p.Events) }()
	if err := p.cmd.Wait(); err != nil {
		return fmt.Errorf("%s", strings.TrimSpace(p.stderr.String()+" ("+err.Error()+")"))
	}
	return nil
}

// Elevate runs under sudo, which cannot make namespaces itself.
func Elevate(env []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Cancellation comes down the lifeline, so a signal from the terminal must not end this process first.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	cmd := contained(self, env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
