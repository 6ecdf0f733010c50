//go:build linux

package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/agent"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

// showAgents adds the agents' programs and settings to the steps' container.
func (e *entry) showAgents(d *design) {
	shown := map[string]bool{}
	d.files = map[string][]byte{}
	for number := range e.Plan.Steps {
		launch, isAgent := e.Agents[number]
		if !isAgent || !e.RunsSteps {
			continue
		}
		maps.Copy(d.files, launch.Files)
		for _, folder := range launch.Folders {
			if folder.Only != "" {
				d.files[filepath.Join(folder.To, folder.Only)] = nil // its mount point
			}
			if !shown[folder.To] {
				shown[folder.To] = true
				d.shown = append(d.shown, shownFolder{from: folder.From, to: folder.To, only: folder.Only})
			}
		}
	}
}

// runAgent runs a step whose command is an agent's CLI. What the CLI reports counts for more than its exit status.
func (e *entry) runAgent(ctx context.Context, c *chamber, task command, launch agent.Invocation) (parcel.StepRun, error) {
	transcript, err := agent.NewTranscript(launch.Preset)
	if err != nil {
		return parcel.StepRun{Name: task.name}, err
	}
	task.Program, task.Stdin = sandbox.Program{Args: launch.Args, Env: launch.Env}, bytes.NewReader(launch.Stdin)
	task.transcript = transcript
	ran, err := e.runLogged(ctx, c, task)
	message, failure := transcript.Result()
	if message != "" {
		if err := keepMessage(c.places.Reports, launch.Name+"-message.md", message); err != nil {
			e.note("The final message of %s could not be kept as a report: %v", task.what, err)
		}
	}
	// A limit or a cancellation explains more than the agent's account of it.
	if known, _ := errors.AsType[*endingError](err); failure != nil && (err == nil || known != nil && known.result == task.failure) {
		return ran, ending(task.failure, "%s failed, with exit status %d: %v", task.what, ran.ExitCode, failure)
	}
	return ran, err
}

// keepMessage writes into a folder that the agent has had its way with, so it follows no link and replaces nothing.
func keepMessage(reports, name, message string) error {
	root, err := os.OpenRoot(reports)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("a step has already written %s", name)
	} else if err != nil {
		return err
	}
	_, err = io.WriteString(file, strings.TrimRight(message, "\n")+"\n")
	return errors.Join(err, file.Chown(sandbox.ID, sandbox.ID), file.Close())
}
