//go:build linux

// Package agent describes the command-line agents that a step can name: how each
// is found and started, and what its model's provider may be asked.
package agent

import (
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/remote"
)

// preset is one agent and its provider.
type preset struct {
	// program is the command's name; npmPackage and version say what to install where it is missing.
	program, npmPackage, version string
	// script is the package's entry point, for a program that Node runs. Otherwise binary is
	// the program's path, as a glob, in the package for this platform.
	script, binary string
	// needsLibc marks a binary that is built once for glibc and once for musl.
	needsLibc bool
	invoke    func(setting) Invocation
	// chatter lists the starts of lines on standard error that tell a user nothing.
	chatter []string
	// decode takes one line of the program's standard output.
	decode func(*Transcript, []byte) error
	// upstreamVariable is how the caller's own CLI is sent to a gateway.
	upstreamVariable string
	// keys are the provider's usual variables. The first also says how any other variable is sent.
	keys   []keySource
	routes []string
	// feature names the provider-side tool, if any, that a field of a request switches on.
	feature func(field) string
}

type keySource struct {
	variable string
	sentAs   remote.Credential
}

func bearer() remote.Credential { return remote.Credential{Header: "Authorization", Prefix: "Bearer "} }

func lookUp(name string) (preset, error) {
	switch name {
	case "claude-code":
		return claudeCode(), nil
	case "codex":
		return codex(), nil
	case "gemini":
		return gemini(), nil
	}
	return preset{}, fault.Misusef("there is no agent %q", name).WithFix("Use claude-code, codex or gemini.")
}

// Steps returns a plan's agent steps, in order.
func Steps(plan config.Plan) (steps []config.Agent) {
	for _, step := range plan.Steps {
		if step.Agent != nil {
			steps = append(steps, *step.Agent)
		}
	}
	return steps
}
