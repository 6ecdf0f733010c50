//go:build linux

package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

// Console is the caller's side of exec's command.
type Console struct {
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// Terminal says that Stdin and Stdout are one, so the command gets a terminal too.
	Terminal bool
	// Progress hears what comes before the command, such as setup's output.
	Progress Progress
}

// Exec runs one command, or a shell, in the plan's first entry. It exports nothing and runs no probe.
// The record says whether a limit, a cancellation or an error ended it.
func (r *Runner) Exec(ctx context.Context, t Task, args []string, console Console) (status int, record parcel.Record, err error) {
	t.Plan.Steps, t.Plan.Entries = nil, t.Plan.Entries[:1]
	t.Plan.Entries[0].RunsSteps = true
	j, err := gather(ctx, t, console.Progress.Note)
	if err != nil {
		return 0, record, err
	}
	j.Exec = console.program(args)
	taken, restore := make(chan struct{}, 1), func() {}
	defer func() { restore() }()
	r.follow(ctx, j, listener{
		event: func(e event) {
			switch {
			case e.Phase == execPhase:
				restore = r.attach(console, taken)
			case e.InputTaken:
				taken <- struct{}{}
			default:
				if failed := console.relay(e); failed != nil {
					if !errors.Is(failed, syscall.EPIPE) {
						err = fmt.Errorf("pass on the command's output: %w", failed)
					}
					// As in a pipeline, a reader that has gone ends the writer.
					r.orders.send(order{Cancel: true})
				}
			}
		},
		ended: func(_ int, _ string, o outcome) { status, record = o.Status, o.Record },
	})
	r.hangUp()
	return status, record, err
}

func (c Console) program(args []string) *sandbox.Program {
	program := &sandbox.Program{Args: args}
	if len(args) == 0 {
		program.Script = `command -v bash >/dev/null && exec bash; exec sh`
	}
	if c.Terminal {
		program.Terminal, program.Env = c.size(), []string{"TERM=" + os.Getenv("TERM")}
	}
	return program
}

func (c Console) size() *sandbox.Size {
	columns, rows, _ := term.GetSize(int(c.Stdin.Fd()))
	return &sandbox.Size{Rows: uint16(rows), Columns: uint16(columns)}
}

func (c Console) relay(e event) (err error) {
	switch {
	case e.Entry != "" && e.Output != nil:
		c.Progress.Output(e.Entry, e.Output)
	case e.Output != nil:
		_, err = c.Stdout.Write(e.Output)
	case e.Errors != nil:
		_, err = c.Stderr.Write(e.Errors)
	}
	return err
}

// attach connects the caller's input once the command starts, so that Ctrl-C still cancels what comes before.
func (r *Runner) attach(c Console, taken <-chan struct{}) (restore func()) {
	go func() {
		_, _ = io.Copy(writerFunc(func(p []byte) {
			r.orders.send(order{Input: p})
			<-taken
		}), c.Stdin)
		r.orders.send(order{EndInput: true})
	}()
	if !c.Terminal {
		return func() {}
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			r.orders.send(order{Resize: c.size()})
		}
	}()
	before, err := term.MakeRaw(int(c.Stdin.Fd()))
	return func() {
		signal.Stop(resized)
		if err == nil {
			_ = term.Restore(int(c.Stdin.Fd()), before)
		}
	}
}
