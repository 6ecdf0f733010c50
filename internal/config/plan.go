// Package config turns task files into validated, immutable plans.
package config

import "time"

// Plan is a task with its matrix resolved. It crosses to the supervisor as
// JSON, so it holds plain data and never a credential's value.
type Plan struct {
	Name string `json:"name"`
	// Source names the task file. It is empty for a task that has none.
	Source string `json:"source,omitempty"`
	// Digest is the SHA-256, in hex, of the task file's bytes.
	Digest string `json:"digest"`
	// Files are the task's own files, relative to the repository. No patch may change them.
	Files []string `json:"files,omitempty"`
	// Image is HostImage, a registry reference or an OCI layout.
	Image    string            `json:"image"`
	Env      map[string]string `json:"env,omitempty"`
	Limits   Limits            `json:"limits"`
	Entries  []Entry           `json:"entries"`
	Remotes  []Remote          `json:"remotes,omitempty"`
	Services []Service         `json:"services,omitempty"`
	Setup    *Setup            `json:"setup,omitempty"`
	// Context is empty, "issue" or "pull-request".
	Context string `json:"context,omitempty"`
	// Prompt is what --prompt-file held. Agents that take it have it already; it is kept for /inputs.
	Prompt          []byte   `json:"prompt,omitempty"`
	Steps           []Step   `json:"steps,omitempty"`
	Probes          []Probe  `json:"probes,omitempty"`
	Validate        string   `json:"validate,omitempty"`
	MayChange       []string `json:"may-change,omitempty"`
	RequiredReports []string `json:"required-reports,omitempty"`
}

// HostImage shows the machine's own system folders and toolchains.
const HostImage = "host"

// Limits bound one entry. A zero field was not set: it takes its default,
// shrunk to fit the machine.
type Limits struct {
	Time      time.Duration `json:"time,omitempty"`
	Memory    int64         `json:"memory,omitempty"`
	CPUs      float64       `json:"cpus,omitempty"`
	Processes int64         `json:"processes,omitempty"`
	Storage   int64         `json:"storage,omitempty"`
	Output    int64         `json:"output,omitempty"`
}

// DefaultLimits returns the limits of a task that sets none.
func DefaultLimits() Limits {
	return Limits{Time: 30 * time.Minute, Memory: 6 << 30, CPUs: 2, Processes: 4096, Storage: 10 << 30, Output: 64 << 20}
}

// Entry is one cell of the matrix.
type Entry struct {
	Name    string  `json:"name"`
	Network Network `json:"network"`
	Mounts  Mounts  `json:"mounts"`
	// RunsSteps is false for an entry that is only tested.
	RunsSteps bool `json:"runs-steps"`
	// Unsupported is the declared reason why this cell is neither tested nor run.
	Unsupported string `json:"unsupported,omitempty"`
}

// Network is an allowlist. One that lists nothing reaches nothing.
type Network struct {
	Name string `json:"name"`
	// Presets name download-only registries: go, npm, pypi, cargo, maven.
	Presets []string `json:"presets,omitempty"`
	Hosts   []Host   `json:"hosts,omitempty"`
}

// Host is one allowed destination.
type Host struct {
	// Name is in lower-case ASCII with no final dot. It may start with "*.".
	Name string `json:"name"`
	Port uint16 `json:"port"`
	// To is the HOST:PORT dialled in the name's place. Only it may be private.
	To string `json:"to,omitempty"`
}

// Mounts is what an entry sees of the host's files.
type Mounts struct {
	Name             string      `json:"name"`
	ReadOnlyCheckout bool        `json:"read-only-checkout,omitempty"`
	Include          []string    `json:"include,omitempty"`
	Read             []ReadMount `json:"read,omitempty"`
}

// ReadMount shows a host folder read-only. Both paths are absolute and clean.
type ReadMount struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Remote is a narrow operation on an outside service.
type Remote struct {
	Name       string      `json:"name"`
	Upstream   string      `json:"upstream"`
	Credential *Credential `json:"credential,omitempty"`
	// Allow holds routes such as "GET /v1/services/*".
	Allow    []string `json:"allow"`
	MaxCalls int      `json:"max-calls,omitempty"`
}

// Credential says where the supervisor finds a secret and how it sends it.
type Credential struct {
	Env    string `json:"env"`
	Header string `json:"header"`
	Prefix string `json:"prefix,omitempty"`
}

// Service is a disposable server that steps reach by its name.
type Service struct {
	Name  string `json:"name"`
	Image string `json:"image"`
	// Run replaces the image's own command. A service on HostImage needs it.
	Run   string            `json:"run,omitempty"`
	Port  uint16            `json:"port"`
	Env   map[string]string `json:"env,omitempty"`
	Ready string            `json:"ready,omitempty"`
}

// Setup prepares the checkout before the steps, on a network of its own.
type Setup struct {
	Run     string  `json:"run"`
	Network Network `json:"network"`
	// CacheKey names files in the checkout.
	CacheKey []string `json:"cache-key,omitempty"`
	// CachePaths are relative to the checkout, or start with "~/".
	CachePaths []string `json:"cache-paths,omitempty"`
}

// Step is a shell command or an agent; exactly one is set.
type Step struct {
	Name  string `json:"name"`
	Run   string `json:"run,omitempty"`
	Agent *Agent `json:"agent,omitempty"`
}

// Agent runs one of the preset command-line agents.
type Agent struct {
	Preset string `json:"preset"`
	// Prompt is the text itself, wherever it came from.
	Prompt    []byte   `json:"prompt,omitempty"`
	Model     string   `json:"model,omitempty"`
	Args      []string `json:"args,omitempty"`
	Upstream  string   `json:"upstream,omitempty"`
	KeyEnv    string   `json:"key-env,omitempty"`
	MaxTokens int64    `json:"max-tokens,omitempty"`
	// ProviderTools permits provider-side tools: web, mcp, code.
	ProviderTools []string `json:"provider-tools,omitempty"`
}

// Probe is a user's own boundary test.
type Probe struct {
	Name     string `json:"name"`
	Boundary string `json:"boundary"`
	Run      string `json:"run"`
	MustFail bool   `json:"must-fail,omitempty"`
}
