// Package git is the one hardened way to call git.
package git

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/airlock-action/airlock/internal/fault"
)

// Runner calls git in one place. It never runs a hook or a file monitor, never
// follows a replace ref and never asks a question.
type Runner struct {
	// Dir is the working directory.
	Dir string
	// Isolated leaves out the caller's environment and the user's and the system's config.
	Isolated bool
	// Env is added to the environment, as NAME=VALUE.
	Env []string
	// Process, if set, says as whom git runs.
	Process *syscall.SysProcAttr
}

// With returns a runner that has more variables.
func (r Runner) With(env ...string) Runner {
	r.Env = slices.Concat(r.Env, env)
	return r
}

// Error is a call that git refused.
type Error struct {
	Command  string
	ExitCode int
	Stderr   string
}

func (e *Error) Error() string { return fmt.Sprintf("git %s: %s", e.Command, e.Stderr) }

// Stream runs git between stdin and stdout; either may be nil.
func (r Runner) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	hardening := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	cmd := exec.CommandContext(ctx, "git", append(hardening, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.SysProcAttr = r.Dir, r.environ(), r.Process
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.Err != nil:
		return fault.Failf("cannot run git: %w", err).WithFix("install git, such as with `sudo apt-get install git`")
	case cmd.ProcessState == nil || cmd.ProcessState.Success():
		return fmt.Errorf("git %s: %w", args[0], err)
	}
	message := strings.TrimSpace(stderr.String())
	if message == "" {
		message = err.Error()
	}
	return &Error{Command: args[0], ExitCode: cmd.ProcessState.ExitCode(), Stderr: message}
}

// Output returns what git printed.
func (r Runner) Output(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	err := r.Stream(ctx, stdin, &stdout, args...)
	return stdout.Bytes(), err
}

// Text returns what git printed, without the final newline.
func (r Runner) Text(ctx context.Context, args ...string) (string, error) {
	out, err := r.Output(ctx, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Fields returns the NUL-terminated fields that a command with -z printed.
func (r Runner) Fields(ctx context.Context, stdin io.Reader, args ...string) ([]string, error) {
	out, err := r.Output(ctx, stdin, args...)
	if len(out) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), err
}

func (r Runner) environ() []string {
	always := []string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0"}
	if !r.Isolated {
		return slices.Concat(os.Environ(), always, r.Env)
	}
	bare := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ATTR_NOSYSTEM=1"}
	return slices.Concat(bare, always, r.Env)
}
