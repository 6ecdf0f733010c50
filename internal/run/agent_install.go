//go:build linux

package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/run/agent"
)

// prepareAgents runs as the caller. It returns how to start each agent step, by the step's number.
func prepareAgents(ctx context.Context, t Task, j job, progress func(string)) (map[int]agent.Invocation, error) {
	launches := map[int]agent.Invocation{}
	if t.TestOnly || !slices.ContainsFunc(t.Plan.Entries, func(cell config.Entry) bool { return cell.RunsSteps }) {
		return launches, nil
	}
	folders := []string{reportsPath}
	if len(t.Inputs) > 0 {
		folders = append(folders, inputsPath)
	}
	for number, step := range t.Plan.Steps {
		if step.Agent == nil {
			continue
		}
		cli, err := findAgent(ctx, t, step.Agent.Preset, j.Images[t.Plan.Image].Root, progress)
		if err != nil {
			return nil, err
		}
		if launches[number], err = agent.Launch(*step.Agent, j.Outside.Models[len(launches)], cli, folders...); err != nil {
			return nil, err
		}
	}
	return launches, nil
}

func lookForAgent(preset, imageRoot string) (agent.CLI, error) {
	store, err := home.Make(home.Agents)
	if err != nil {
		return agent.CLI{}, err
	}
	return agent.Prepare(preset, store, imageRoot)
}

func examineAgents(t Task, imageRoot string) (findings []Finding) {
	for _, step := range agent.Steps(t.Plan) {
		cli, err := lookForAgent(step.Preset, imageRoot)
		found := "the first run installs " + cli.Package
		if !cli.Missing() {
			found = filepath.Join(cli.Folders[0].From, cli.Folders[0].Only)
		}
		if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Name == step.Preset }) {
			findings = append(findings, Finding{Name: step.Preset, Found: found, Err: err})
		}
	}
	return findings
}

func findAgent(ctx context.Context, t Task, preset, imageRoot string, progress func(string)) (agent.CLI, error) {
	cli, err := lookForAgent(preset, imageRoot)
	if err != nil || !cli.Missing() {
		return cli, err
	}
	progress("installing " + cli.Package + " in a sandbox of its own")
	if err := cli.Store(func(archive io.Writer) error { return installAgent(ctx, t, cli, archive) }); err != nil {
		return cli, fault.Failf("install %s: %w", cli.Package, err).
			WithFix("Airlock needs npm and its registry for this. Or install the agent yourself, so that it is on PATH.")
	}
	return cli.Installed(), nil
}

// installAgent runs npm in a sandbox that can only download, and that has none of the task's settings.
func installAgent(ctx context.Context, t Task, cli agent.CLI, archive io.Writer) (err error) {
	const maxInstalledBytes = 2 << 30
	network := config.Network{Name: "install", Presets: []string{"npm"}}
	install := Task{Repo: t.Repo, Origin: t.Origin, Plan: config.Plan{
		Name: "install", Image: config.HostImage, Limits: config.Limits{Output: maxInstalledBytes},
		Entries: []config.Entry{{Name: "install.default", Network: network, Mounts: config.Mounts{Name: "default", ReadOnlyCheckout: true}}},
	}}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer nothing.Close()
	runner := Start(ctx)
	defer func() { err = errors.Join(err, runner.Close()) }()
	var complaints bytes.Buffer
	args := append([]string{"sh", "-c", agent.InstallScript, "install"}, cli.InstallArgs()...)
	status, record, err := runner.Exec(ctx, install, args, Console{Stdin: nothing, Stdout: archive, Stderr: &complaints, Progress: silence{}})
	switch {
	case err != nil:
		return err
	case record.Reason != "":
		return errors.New(record.Reason)
	case status != 0:
		return fmt.Errorf("exit status %d: %.500s", status, bytes.TrimSpace(complaints.Bytes()))
	}
	return nil
}
