//go:build linux

package limit

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/airlock-action/airlock/internal/run/sandbox"
)

// ReachedError is the error of a task that a limit ended. It holds the limit's key.
type ReachedError string

func (r ReachedError) Error() string { return "reached limits." + string(r) }

// Runner runs commands in a container.
type Runner interface {
	Run(ctx context.Context, command sandbox.Command) (int, error)
}

// Budget is the time and the output that an entry's commands share. The
// supervisor enforces both, since the kernel knows neither.
type Budget struct {
	deadline time.Time
	left     atomic.Int64
}

// NewBudget starts the clock.
func NewBudget(duration time.Duration, output int64) *Budget {
	b := &Budget{deadline: time.Now().Add(duration)}
	b.left.Store(output)
	return b
}

// Run kills the command, with a ReachedError, as soon as the budget is spent.
func (b *Budget) Run(ctx context.Context, runner Runner, command sandbox.Command) (int, error) {
	ctx, release := context.WithDeadlineCause(ctx, b.deadline, ReachedError(Time))
	defer release()
	ctx, spent := context.WithCancelCause(ctx)
	defer spent(nil)
	command.Stdout = meter{b, command.Stdout, spent}
	if command.Stderr != nil {
		command.Stderr = meter{b, command.Stderr, spent}
	}
	status, err := runner.Run(ctx, command)
	if b.left.Load() < 0 {
		// The command may have ended before its last bytes were counted.
		return status, ReachedError(Output)
	}
	return status, err
}

type meter struct {
	budget *Budget
	to     io.Writer
	spent  context.CancelCauseFunc
}

func (m meter) Write(p []byte) (int, error) {
	size := int64(len(p))
	left := m.budget.left.Add(-size)
	if left >= 0 {
		return m.to.Write(p)
	}
	m.spent(ReachedError(Output))
	written, _ := m.to.Write(p[:max(size+left, 0)])
	return written, ReachedError(Output)
}
