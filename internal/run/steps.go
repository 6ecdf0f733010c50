//go:build linux

package run

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/agent"
	"github.com/airlock-action/airlock/internal/run/egress"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

// baseDesign is what setup, the steps and validation have in common.
func (e *entry) baseDesign(network config.Network) design {
	d := design{
		image: e.Images[e.Plan.Image], env: e.Plan.Env, dir: checkoutPath, probed: e.Exec == nil,
		network: egress.Config{Network: network, Outside: e.Outside, Learn: e.Options.Learn}, readOnlyCheckout: e.Mounts.ReadOnlyCheckout,
	}
	for _, mount := range e.Mounts.Read {
		d.shown = append(d.shown, shownFolder{from: mount.From, to: mount.To})
	}
	return d
}

// journalName is the log that lists calls to remotes.
const journalName = "journal.jsonl"

// stepsDesign alone has the remotes.
func (e *entry) stepsDesign() design {
	d := e.baseDesign(e.Network)
	d.network.Remotes, d.network.Agents = e.Plan.Remotes, agent.Steps(e.Plan)
	d.network.Journal = filepath.Join(e.logs(), journalName)
	d.network.Earlier = e.Record.Activity.Calls
	e.showAgents(&d)
	return d
}

// openForSteps returns the steps' container, tested and with its services ready.
func (e *entry) openForSteps(ctx context.Context) (*chamber, error) {
	d := e.stepsDesign()
	services := e.declareServices(&d)
	c, err := e.openTested(ctx, d, "")
	if err != nil || !e.works() {
		return c, err
	}
	// The clean-up waits for this, and reports its error.
	go func() { _ = e.uproot() }()
	return c, e.startServices(ctx, c, services, "")
}

func (e *entry) runSteps(ctx context.Context, c *chamber) error {
	for number, step := range e.Plan.Steps {
		if err := e.runStep(ctx, c, number, step); err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) runStep(ctx context.Context, c *chamber, number int, step config.Step) error {
	what := fmt.Sprint("step ", number+1)
	if step.Name != what {
		what += " (" + step.Name + ")"
	}
	task := command{
		name: step.Name, what: what, log: fmt.Sprintf("step-%d.log", number+1), failure: parcel.StepFailed,
		Command: sandbox.Command{Program: sandbox.Program{Script: step.Run}},
	}
	run := e.runLogged
	if step.Agent != nil {
		run = func(ctx context.Context, c *chamber, task command) (parcel.StepRun, error) {
			return e.runAgent(ctx, c, task, e.Agents[number])
		}
	}
	ran, err := run(ctx, c, task)
	e.Record.Steps = append(e.Record.Steps, ran)
	return err
}

const execPhase = "the command"

// exec runs the caller's one command, whose exit status is no failure of the entry's.
func (e *entry) exec(ctx context.Context, c *chamber) error {
	e.enter(execPhase)
	var err error
	e.Status, err = e.runLimited(ctx, c, execPhase, sandbox.Command{
		Program: *e.Exec, Stdin: e.input, Resize: e.resize,
		Stdout: writerFunc(func(p []byte) { e.events.send(event{Output: p}) }),
		Stderr: writerFunc(func(p []byte) { e.events.send(event{Errors: p}) }),
	})
	return err
}
