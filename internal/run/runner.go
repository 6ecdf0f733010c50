//go:build linux

package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/remote"
	"github.com/airlock-action/airlock/internal/run/supervisor"
)

// cancelGrace is how long the supervisor has to account for a cancelled run, before the caller does so itself.
const cancelGrace = 5 * time.Second

// Runner is the caller's hold on a supervisor. It serves one Run or one Exec.
type Runner struct {
	// launch waits for the start that needs no password.
	launch  func() (*supervisor.Process, error)
	canary  string
	process *supervisor.Process
	orders  *sender[order]
	// abandoned says that the supervisor has ended or ignores a cancellation, so there is no use in waiting for it.
	abandoned bool
}

// Start launches the supervisor in the background, so that it is ready by the time the task is.
func Start(ctx context.Context) *Runner {
	r := &Runner{canary: boundary.CanaryVariable + "=" + boundary.PlantInEnvironment()}
	r.launch = sync.OnceValues(func() (*supervisor.Process, error) { return supervisor.Start(ctx, r.canary) })
	go func() { _, _ = r.launch() }()
	return r
}

// connect asks for a password only now, when the task is known to be good.
func (r *Runner) connect(ctx context.Context) (err error) {
	if r.process, err = r.launch(); err != nil && ctx.Err() == nil && os.Geteuid() != 0 {
		r.process, err = supervisor.StartOnTerminal(ctx, r.canary)
	}
	return err
}

// Close returns when the supervisor has removed all that it made.
func (r *Runner) Close() error {
	if r.process == nil {
		r.process, _ = r.launch()
	}
	if r.process == nil || r.abandoned {
		return nil
	}
	return r.process.Wait()
}

// hangUp lets the supervisor clean up while the caller goes on.
func (r *Runner) hangUp() {
	if r.process != nil {
		_ = r.process.Orders.Close()
	}
}

// listener hears a run. ended is called exactly once for each entry, whatever becomes of the supervisor.
type listener struct {
	event func(event)
	ended func(number int, dir string, o outcome)
}

func (r *Runner) follow(ctx context.Context, j job, hear listener) {
	entries := j.Plan.Entries
	dirs, phases, done := map[string]string{}, map[string]string{}, map[string]bool{}
	err := r.relay(ctx, j, func(e event) (finished bool) {
		dirs[e.Entry], phases[e.Entry] = cmp.Or(e.Dir, dirs[e.Entry]), cmp.Or(e.Phase, phases[e.Entry])
		if e.Ended == nil {
			hear.event(e)
			return false
		}
		done[e.Entry] = true
		hear.ended(slices.IndexFunc(entries, func(cell config.Entry) bool { return cell.Name == e.Entry }), dirs[e.Entry], *e.Ended)
		return len(done) == len(entries)
	})
	for number, cell := range entries {
		if done[cell.Name] {
			continue
		}
		lost := outcome{Record: newRecord(j.Plan, cell)}
		switch {
		case cell.Unsupported != "":
		case ctx.Err() != nil:
			lost.end(ending(parcel.Cancelled, "cancelled %s", during(phases[cell.Name])))
		default:
			lost.end(err)
		}
		if dir := dirs[cell.Name]; dir != "" {
			lost.Record.Activity.Calls = remote.ReadJournal(filepath.Join(dir, "logs", journalName))
		}
		// The rest of what a lost supervisor left may be half written, and is not the caller's to read.
		hear.ended(number, "", lost)
	}
}

// relay sends the job, and passes on events until handle has had the last.
func (r *Runner) relay(ctx context.Context, j job, handle func(event) bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := r.connect(ctx); err != nil {
		return err
	}
	process := r.process
	newSender[job](process.Orders).send(j)
	r.orders = newSender[order](process.Orders)
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelGrace, process.StopListening)
		r.orders.send(order{Cancel: true})
	})()
	for events := json.NewDecoder(process.Events); ; {
		var next event
		if events.Decode(&next) != nil {
			r.abandoned = true
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("the supervisor ended before the entry did: %w", cmp.Or(process.Wait(), io.EOF))
		}
		if handle(next) {
			return nil
		}
	}
}
