//go:build linux

package agent

import (
	"slices"

	"github.com/airlock-action/airlock/internal/config"
)

// placeholderKey is what a CLI believes its key to be. The remote replaces it.
const placeholderKey = "airlock-placeholder"

// Invocation is how to start one agent step in a sandbox.
type Invocation struct {
	// Name is the account's.
	Name, Preset string
	Args         []string
	// Env holds NAME=VALUE pairs. None is a secret.
	Env []string
	// Files go in the sandbox's root, by absolute path, where the agent cannot edit them.
	Files map[string][]byte
	Stdin []byte
	// Folders hold the program.
	Folders []Folder
}

// setting is all that a preset needs to write an invocation.
type setting struct {
	config.Agent
	baseURL string
	// folders are places outside the checkout that the agent is meant to use.
	folders []string
}

func (s setting) permits(tools string) bool { return slices.Contains(s.ProviderTools, tools) }

// withModel adds the step's model, under the given flag, and then its own arguments.
func (s setting) withModel(flag string, args []string) []string {
	if s.Model != "" {
		args = append(args, flag, s.Model)
	}
	return append(args, s.Args...)
}

// Launch says how to start a step. Folders are places outside the checkout, such as that of the reports.
func Launch(step config.Agent, account Account, cli CLI, folders ...string) (Invocation, error) {
	p, err := lookUp(step.Preset)
	if err != nil {
		return Invocation{}, err
	}
	invocation := p.invoke(setting{Agent: step, baseURL: "http://" + account.Host(), folders: folders})
	invocation.Args = slices.Concat(cli.Command, invocation.Args)
	invocation.Name, invocation.Preset, invocation.Stdin, invocation.Folders = account.Name, step.Preset, step.Prompt, cli.Folders
	return invocation, nil
}
