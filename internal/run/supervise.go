//go:build linux

package run

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/internal/run/cgroup"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/run/supervisor"
)

// session is the supervisor's side of one run.
type session struct {
	job
	state  *supervisor.State
	events *sender[event]
	// input and resize feed exec's command.
	input  io.Reader
	resize chan sandbox.Size
	// machine is measured once, so that every entry gets the same limits.
	machine func() (limit.Machine, error)
	// started is called when a container has started.
	started func()
	tamper  tamper
}

func supervise(orders io.Reader, events io.Writer) (err error) {
	// With a handler, a write to a caller that has gone is an error and not the end.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := supervisor.Enter(events); err != nil {
		return err
	}
	started := cgroup.Hasten()
	defer started()
	// The caller is still gathering the job, so this costs no time.
	supervisor.Sweep()
	var j job
	decoder := json.NewDecoder(orders)
	if decoder.Decode(&j) != nil {
		// The caller has given up, and says why itself.
		return nil
	}
	s, err := newSession(j, events)
	if err != nil {
		return err
	}
	s.started = started
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hungUp := s.obey(decoder, cancel)
	err = s.runEntries(ctx)
	// The caller reads each entry's files until it hangs up.
	<-hungUp
	return errors.Join(err, s.state.Close())
}

func newSession(j job, events io.Writer) (*session, error) {
	if err := os.Setenv("PATH", j.Path); err != nil {
		return nil, err
	}
	state, err := supervisor.NewState()
	if err != nil {
		return nil, err
	}
	machine := sync.OnceValues(func() (limit.Machine, error) { return limit.Measure(state.Dir) })
	return &session{job: j, state: state, events: newSender[event](events), resize: make(chan sandbox.Size, 1), machine: machine, started: func() {}}, nil
}

// obey follows the caller's orders. A lifeline that closes cancels the run.
func (s *session) obey(orders *json.Decoder, cancel func()) (hungUp <-chan struct{}) {
	reader, input := io.Pipe()
	s.input = reader
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		for {
			var next order
			if orders.Decode(&next) != nil {
				return
			}
			s.follow(next, input, cancel)
		}
	}()
	return done
}

func (s *session) follow(next order, input io.WriteCloser, cancel func()) {
	switch {
	case next.Cancel:
		cancel()
	case next.EndInput:
		_ = input.Close()
	case next.Resize != nil:
		select {
		case s.resize <- *next.Resize:
		default:
		}
	default:
		go func() {
			if _, err := input.Write(next.Input); !errors.Is(err, io.ErrClosedPipe) {
				s.events.send(event{InputTaken: true})
			}
		}()
	}
}

// runEntries tests side by side, and then gives each entry with steps the machine to itself.
func (s *session) runEntries(ctx context.Context) error {
	var tested, working []*entry
	for number := range s.Plan.Entries {
		if e := newEntry(s, number); e.works() {
			working = append(working, e)
		} else {
			tested = append(tested, e)
		}
	}
	err := s.testSideBySide(ctx, tested)
	for _, e := range working {
		e.run(ctx)
	}
	return err
}

func (s *session) testSideBySide(ctx context.Context, entries []*entry) error {
	var pool errgroup.Group
	// An entry spends much of its time waiting for the kernel. Full-size fixtures need the whole machine.
	pool.SetLimit(2 * runtime.NumCPU())
	if s.Options.Full {
		pool.SetLimit(1)
	}
	shared := shareBases(ctx, entries)
	for _, e := range entries {
		pool.Go(func() error {
			e.run(ctx)
			return nil
		})
	}
	_ = pool.Wait()
	return shared.run()
}
