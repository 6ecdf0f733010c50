package parcel

import (
	"encoding/json"
	"time"
)

// Record is an entry's permitted resources, runtime configuration, probe
// evidence and remaining limitations.
type Record struct {
	Version int       `json:"version"`
	Task    string    `json:"task"`
	Entry   string    `json:"entry"`
	Started time.Time `json:"started"`
	Result  Result    `json:"result"`
	// Reason explains every result that is not good, and Unsupported.
	Reason string `json:"reason,omitempty"`
	// Limit is the key of the limit that ended the entry.
	Limit string `json:"limit,omitempty"`
	// Hits lists every limit that was reached, survived or not.
	Hits []Hit `json:"hits,omitempty"`
	// Fingerprint digests mounts, network, credential names and runtime.
	Fingerprint string     `json:"fingerprint,omitempty"`
	Permitted   Permitted  `json:"permitted"`
	Runtime     Runtime    `json:"runtime"`
	Boundaries  []Boundary `json:"boundaries"`
	Limitations []string   `json:"limitations,omitempty"`
	// Notes are facts about this run, such as uncommitted edits that were left out.
	Notes      []string  `json:"notes,omitempty"`
	Setup      *StepRun  `json:"setup,omitempty"`
	Cache      *CacheUse `json:"cache,omitempty"`
	Steps      []StepRun `json:"steps,omitempty"`
	Validation *StepRun  `json:"validation,omitempty"`
	Activity   Activity  `json:"activity"`
	Ignored    Ignored   `json:"ignored,omitzero"`
}

// Hit is one limit that was reached.
type Hit struct {
	Limit    string `json:"limit"`
	Setting  string `json:"setting"`
	Survived bool   `json:"survived"`
}

// Permitted is everything that an entry was given.
type Permitted struct {
	Mounts []Mount `json:"mounts"`
	// Network holds one "HOST:PORT", "HOST:PORT -> TO" or preset name for each rule.
	Network []string `json:"network"`
	// Remotes holds one "NAME: METHOD UPSTREAM/PATH" for each route.
	Remotes []string `json:"remotes,omitempty"`
	// MaxCalls bounds the calls to each remote, by its name.
	MaxCalls map[string]int `json:"max-calls,omitempty"`
	Services []string       `json:"services,omitempty"`
	// Credentials and Env hold names, never values.
	Credentials []string `json:"credentials,omitempty"`
	Env         []string `json:"env"`
	Limits      []Limit  `json:"limits"`
}

// Mount is one place that an entry could see.
type Mount struct {
	Path     string `json:"path"`
	Source   string `json:"source"`
	Writable bool   `json:"writable"`
}

// Limit is one limit as it was applied.
type Limit struct {
	Key     string `json:"key"`
	Setting string `json:"setting"`
	// Value is in the limit's base unit: seconds, bytes, cores or tasks.
	Value float64 `json:"value"`
	// Shrunk marks a default that was lowered to fit the machine.
	Shrunk bool `json:"shrunk,omitempty"`
}

// Runtime is what enforced the boundaries.
type Runtime struct {
	Airlock     string   `json:"airlock"`
	BuildKit    string   `json:"buildkit"`
	Runc        string   `json:"runc"`
	Kernel      string   `json:"kernel"`
	Cgroup      string   `json:"cgroup"`
	Image       string   `json:"image"`
	ImageDigest string   `json:"image-digest,omitempty"`
	Toolchains  []string `json:"toolchains,omitempty"`
	// Spec is the OCI runtime configuration that runc was given.
	Spec json.RawMessage `json:"spec,omitempty"`
}

// Status is the verdict on a probe or a boundary.
type Status string

// A boundary that could not be tested is never shown as passed.
const (
	Pass     Status = "pass"
	Fail     Status = "fail"
	Untested Status = "untested"
)

// The six boundaries.
const (
	Filesystem = "filesystem"
	Network    = "network"
	Secrets    = "secrets"
	Identity   = "identity"
	Resources  = "resources"
	Lifetime   = "lifetime"
)

// BoundaryNames returns the boundaries in the order that every view uses.
func BoundaryNames() []string {
	return []string{Filesystem, Network, Secrets, Identity, Resources, Lifetime}
}

// Boundary is the verdict on one boundary, with its evidence.
type Boundary struct {
	Name   string  `json:"name"`
	Status Status  `json:"status"`
	Reason string  `json:"reason,omitempty"`
	Probes []Probe `json:"probes,omitempty"`
}

// Probe is the evidence of one test.
type Probe struct {
	Name     string `json:"name"`
	Claim    string `json:"claim"`
	Status   Status `json:"status"`
	Evidence string `json:"evidence"`
	// Control is what showed that the probe would have seen a leak.
	Control   string   `json:"control,omitempty"`
	Inventory []string `json:"inventory,omitempty"`
}

// StepRun is how one command ended.
type StepRun struct {
	Name     string  `json:"name"`
	Command  string  `json:"command"`
	ExitCode int     `json:"exit-code"`
	Seconds  float64 `json:"seconds"`
	// Log names a file among the parcel's logs.
	Log string `json:"log,omitempty"`
}

// CacheUse says what setup's cache held and who wrote it.
type CacheUse struct {
	Key     string    `json:"key"`
	Digest  string    `json:"digest"`
	Reused  bool      `json:"reused"`
	Writer  string    `json:"writer"`
	Written time.Time `json:"written"`
}

// Ignored sums up the files that the steps left and git ignores.
type Ignored struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Paths are the first few topmost ignored paths.
	Paths []string `json:"paths,omitempty"`
}
