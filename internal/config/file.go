package config

import "github.com/airlock-action/airlock/internal/strict"

// TaskFile is a task file as it is written. The published JSON Schema is made from it.
type TaskFile struct {
	Version   int                     `yaml:"version" jsonschema:"required,enum=1" jsonschema_description:"The version of this file's format."`
	Name      string                  `yaml:"name" jsonschema_description:"Names the task in parcels and branches. Default: the file's name."`
	Image     string                  `yaml:"image" jsonschema_description:"host (the default), a registry reference, or oci:PATH[:TAG]."`
	Env       map[string]string       `yaml:"env" jsonschema_description:"The only variables that enter, beside Airlock's own. Values are literal."`
	Limits    limitsBlock             `yaml:"limits" jsonschema_description:"Limits on each entry. A default shrinks to fit the machine."`
	Networks  map[string]networkBlock `yaml:"networks" jsonschema_description:"Allowlists by name. none is built in."`
	Mounts    map[string]mountsBlock  `yaml:"mounts" jsonschema_description:"Views of the host's files by name. default is built in."`
	Matrix    matrixBlock             `yaml:"matrix" jsonschema_description:"Each network with each mounts is one entry."`
	Remotes   map[string]remoteBlock  `yaml:"remotes" jsonschema_description:"Narrow operations on outside services, at http://NAME.airlock.internal."`
	Services  map[string]serviceBlock `yaml:"services" jsonschema_description:"Disposable servers, reached by their key."`
	Setup     *setupBlock             `yaml:"setup" jsonschema_description:"Prepares the checkout before the steps, on a network of its own."`
	Context   string                  `yaml:"context" jsonschema:"enum=issue,enum=pull-request" jsonschema_description:"What to freeze from the event, as files under /inputs."`
	Steps     []stepBlock             `yaml:"steps" jsonschema_description:"Commands and agents, in order. They share their files."`
	Probes    []probeBlock            `yaml:"probes" jsonschema_description:"Your own boundary tests."`
	Validate  string                  `yaml:"validate" jsonschema_description:"A command to run in a fresh sandbox, on the base plus the exported patch."`
	MayChange []string                `yaml:"may-change" jsonschema_description:"Patterns of the paths that the patch may change."`
	Reports   reportsBlock            `yaml:"reports" jsonschema_description:"Files that the steps leave in $AIRLOCK_REPORTS."`
}

type limitsBlock struct {
	Time      strict.Duration `yaml:"time" jsonschema_description:"Default: 30m."`
	Memory    strict.Size     `yaml:"memory" jsonschema_description:"Default: 6GiB."`
	CPUs      float64         `yaml:"cpus" jsonschema:"minimum=0.01,maximum=4096" jsonschema_description:"Default: 2."`
	Processes int64           `yaml:"processes" jsonschema:"minimum=1,maximum=4194304" jsonschema_description:"Processes and threads. Default: 4096."`
	Storage   strict.Size     `yaml:"storage" jsonschema_description:"All writable places together. Default: 10GiB."`
	Output    strict.Size     `yaml:"output" jsonschema_description:"What the steps print. Default: 64MiB."`
}

type networkBlock struct {
	Allow []allowRule `yaml:"allow" jsonschema_description:"Presets (go, npm, pypi, cargo, maven) and hosts (NAME, *.NAME, NAME:PORT)."`
}

type allowRule struct {
	Host string `yaml:"host" jsonschema:"required" jsonschema_description:"The name that steps use."`
	Port uint16 `yaml:"port" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"Default: 443."`
	To   string `yaml:"to" jsonschema_description:"The HOST:PORT to dial in the name's place. Only this may be private."`
}

// SetShorthand reads a rule that is only a preset or a host.
func (r *allowRule) SetShorthand(text string) error {
	r.Host = text
	return nil
}

type mountsBlock struct {
	Checkout string      `yaml:"checkout" jsonschema:"enum=write,enum=read" jsonschema_description:"Whether steps may write in /workspace. Default: write."`
	Include  []string    `yaml:"include" jsonschema_description:"Untracked paths that may enter. They are never exported."`
	Read     []readBlock `yaml:"read" jsonschema_description:"Host folders to show read-only."`
}

type readBlock struct {
	From string `yaml:"from" jsonschema:"required" jsonschema_description:"An absolute path on the host."`
	To   string `yaml:"to" jsonschema:"required" jsonschema_description:"An absolute path in the sandbox."`
}

type matrixBlock struct {
	Network     []string           `yaml:"network" jsonschema_description:"Default: [none]."`
	Mounts      []string           `yaml:"mounts" jsonschema_description:"Default: [default]."`
	Run         []string           `yaml:"run" jsonschema_description:"The entries (NETWORK.MOUNTS) that run the steps; the rest are only tested. Default: all."`
	Unsupported []unsupportedBlock `yaml:"unsupported" jsonschema_description:"Entries that are neither tested nor run, and are shown as such."`
}

type unsupportedBlock struct {
	Network string `yaml:"network" jsonschema:"required"`
	Mounts  string `yaml:"mounts" jsonschema:"required"`
	Reason  string `yaml:"reason" jsonschema:"required"`
}

type remoteBlock struct {
	Upstream   string           `yaml:"upstream" jsonschema:"required" jsonschema_description:"The service's URL."`
	Credential *credentialBlock `yaml:"credential" jsonschema_description:"The secret that Airlock adds outside the sandbox."`
	Allow      []string         `yaml:"allow" jsonschema:"required" jsonschema_description:"Routes, such as GET /v1/services/*."`
	MaxCalls   int              `yaml:"max-calls" jsonschema:"minimum=1" jsonschema_description:"The most calls that one entry may make."`
}

type credentialBlock struct {
	Env    string `yaml:"env" jsonschema:"required" jsonschema_description:"The name of the variable, in Airlock's own environment, that holds the secret."`
	Header string `yaml:"header" jsonschema:"required" jsonschema_description:"The header that carries it."`
	Prefix string `yaml:"prefix" jsonschema_description:"Text before the secret, such as 'Bearer '."`
}

type serviceBlock struct {
	Image string            `yaml:"image" jsonschema_description:"host (the default), a registry reference, or oci:PATH[:TAG]."`
	Run   string            `yaml:"run" jsonschema_description:"The command, in place of the image's own."`
	Port  uint16            `yaml:"port" jsonschema:"required,minimum=1,maximum=65535" jsonschema_description:"The TCP port that it listens on."`
	Env   map[string]string `yaml:"env" jsonschema_description:"The service's variables."`
	Ready string            `yaml:"ready" jsonschema_description:"A command that succeeds once the service is ready."`
}

type setupBlock struct {
	Run     string      `yaml:"run" jsonschema:"required" jsonschema_description:"The command."`
	Network string      `yaml:"network" jsonschema_description:"A key of networks. Default: none."`
	Cache   *cacheBlock `yaml:"cache" jsonschema_description:"What to keep between runs. It is saved before any step."`
}

type cacheBlock struct {
	Key   []string `yaml:"key" jsonschema_description:"Files, folders or patterns whose content is part of the cache's key."`
	Paths []string `yaml:"paths" jsonschema:"required" jsonschema_description:"Folders in the checkout, or under ~/."`
}

type stepBlock struct {
	Name          string   `yaml:"name" jsonschema_description:"Names the step in logs and reviews."`
	Run           string   `yaml:"run" jsonschema_description:"A command for bash -eo pipefail."`
	Agent         string   `yaml:"agent" jsonschema:"enum=claude-code,enum=codex,enum=gemini" jsonschema_description:"An agent, in place of run."`
	Prompt        string   `yaml:"prompt" jsonschema_description:"The agent's prompt."`
	PromptFile    string   `yaml:"prompt-file" jsonschema_description:"A file that holds the prompt, relative to the repository's root."`
	Model         string   `yaml:"model" jsonschema_description:"Default: the agent's own."`
	Args          []string `yaml:"args" jsonschema_description:"More arguments for the agent's command."`
	Upstream      string   `yaml:"upstream" jsonschema_description:"A gateway's URL, in place of the provider's."`
	KeyEnv        string   `yaml:"key-env" jsonschema_description:"The name of the variable, in Airlock's own environment, that holds the model key."`
	MaxTokens     int64    `yaml:"max-tokens" jsonschema:"minimum=1" jsonschema_description:"The most tokens that the step may use."`
	ProviderTools []string `yaml:"provider-tools" jsonschema:"enum=web,enum=mcp,enum=code" jsonschema_description:"Tools that the provider may run on its own side."`
}

type probeBlock struct {
	Name     string `yaml:"name" jsonschema:"required"`
	Boundary string `yaml:"boundary" jsonschema:"required,enum=filesystem,enum=network,enum=secrets,enum=identity,enum=resources,enum=lifetime"`
	Run      string `yaml:"run" jsonschema:"required" jsonschema_description:"A command to run inside, before any step."`
	MustFail bool   `yaml:"must-fail" jsonschema_description:"The probe passes only if the command fails."`
}

type reportsBlock struct {
	Require []string `yaml:"require" jsonschema_description:"Reports without which the entry fails."`
}
