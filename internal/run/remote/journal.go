//go:build linux

package remote

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/airlock-action/airlock/internal/parcel"
)

// The outcomes of a call.
const (
	answered = "answered"
	refused  = "refused"
	failed   = "failed"
	unknown  = "unknown"
)

const (
	journalVersion = 1
	maxRefusals    = 200
	maxFieldBytes  = 300
)

// Journal lists calls. Each is written before it is sent, and again with its outcome.
type Journal struct {
	path string

	mu       sync.Mutex
	calls    []parcel.Call
	refusals int
}

// journalLine is one line of the file. A call's outcome follows it under the same number.
type journalLine struct {
	Version int `json:"version"`
	Number  int `json:"number"`
	parcel.Call
}

// NewJournal appends to a file, which it makes at the first call. With no path it only remembers.
func NewJournal(path string) *Journal { return &Journal{path: path} }

// Calls returns every call so far. One that is in flight is "unknown".
func (j *Journal) Calls() []parcel.Call {
	j.mu.Lock()
	defer j.mu.Unlock()
	calls := slices.Clone(j.calls)
	if more := j.refusals - maxRefusals; more > 0 {
		calls = append(calls, parcel.Call{Outcome: refused, Reason: fmt.Sprintf("%d more calls were refused", more)})
	}
	return calls
}

// begin returns the call's number. After an error the call must not be sent.
func (j *Journal) begin(call parcel.Call) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.calls = append(j.calls, call)
	return len(j.calls) - 1, j.store(len(j.calls)-1, call)
}

func (j *Journal) finish(number int, call parcel.Call) {
	if call.Outcome == unknown {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.store(number, call) // the file then keeps "unknown", which errs on the safe side
}

func (j *Journal) refuse(call parcel.Call, status int, reason string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.refusals++; j.refusals > maxRefusals {
		return
	}
	call.Outcome, call.Status, call.Reason = refused, status, reason
	j.calls = append(j.calls, call)
	_ = j.store(len(j.calls)-1, call) // nothing was sent, so nothing is lost
}

func (j *Journal) store(number int, call parcel.Call) error {
	for _, field := range []*string{&call.Method, &call.Path, &call.Reason, &call.Reference} {
		// A copy, or each call would keep the whole of its request line.
		*field = strings.Clone(strings.ToValidUTF8((*field)[:min(len(*field), maxFieldBytes)], ""))
	}
	j.calls[number] = call
	if j.path == "" {
		return nil
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644) // the caller reads it, in a folder of their own
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return json.NewEncoder(file).Encode(journalLine{Version: journalVersion, Number: number, Call: call})
}

// ReadJournal returns the calls in the file of a supervisor that was killed, up to any half-written line.
func ReadJournal(path string) (calls []parcel.Call) {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	begun := map[int]int{}
	for lines := json.NewDecoder(file); ; {
		var line journalLine
		if lines.Decode(&line) != nil || line.Version != journalVersion {
			return calls
		}
		if at, ends := begun[line.Number]; ends && (line.Outcome == answered || line.Outcome == failed) {
			calls[at] = line.Call
			continue
		}
		begun[line.Number] = len(calls)
		calls = append(calls, line.Call)
	}
}
