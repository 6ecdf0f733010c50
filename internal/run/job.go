//go:build linux

package run

import (
	"encoding/json"
	"io"
	"sync"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/agent"
	"github.com/airlock-action/airlock/internal/run/egress"
	"github.com/airlock-action/airlock/internal/run/image"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

// job is all that the supervisor is told. It holds secrets, so it crosses by pipe.
type job struct {
	Plan    config.Plan
	Options Options
	Source  workspace.Source
	// Images holds the task's image and those of its services, by reference.
	Images  map[string]image.Image
	Outside egress.Outside
	Inputs  map[string][]byte
	// Agents says how to start each agent step, by the step's index.
	Agents map[int]agent.Invocation
	// Waive lists the boundaries that may be untested.
	Waive []string
	// Caller owns all output. Path is the caller's PATH, where git and runc are found.
	Caller overlay.Owner
	Path   string
	// Markers lists the host folders to plant markers in, and Private the caller's own secret places.
	Markers, Private []string
	// Cache says where setup's results are kept, if the task keeps any.
	Cache workspace.CacheConfig
	// Histories is the folder that keeps long histories packed, if any.
	Histories string
	// Local says that a person may edit the host's checkout during the run.
	Local bool
	// Exec replaces the boundary tests and the steps by one command.
	Exec *sandbox.Program
}

// order goes from the caller to the supervisor, after the job.
type order struct {
	Cancel bool `json:",omitempty"`
	// Input is for exec's command. The next is sent only after InputTaken, so that a cancel never queues.
	Input    []byte        `json:",omitempty"`
	EndInput bool          `json:",omitempty"`
	Resize   *sandbox.Size `json:",omitempty"`
}

// event goes from the supervisor to the caller.
type event struct {
	Entry string `json:",omitempty"`
	Phase string `json:",omitempty"`
	// Output is a command's. For exec, Errors is its standard error.
	Output     []byte `json:",omitempty"`
	Errors     []byte `json:",omitempty"`
	InputTaken bool   `json:",omitempty"`
	// Dir is where the entry's objects, reports and logs will lie until the lifeline closes.
	Dir   string   `json:",omitempty"`
	Ended *outcome `json:",omitempty"`
}

// outcome is how an entry ended.
type outcome struct {
	Record     parcel.Record
	Tree       string
	SetupPaths []string
	// Status is the exit status of exec's command.
	Status int
}

// sender writes messages from many goroutines. A peer that has gone is noticed by the side that reads.
type sender[T any] struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

func newSender[T any](to io.Writer) *sender[T] { return &sender[T]{encoder: json.NewEncoder(to)} }

func (s *sender[T]) send(message T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.encoder.Encode(message)
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
