package gate

import (
	"fmt"
	"slices"
	"strconv"
)

// Severity says what a finding does to a parcel.
type Severity string

// A parcel with a Block finding is never released. A Flag asks the reviewer to look.
const (
	Block Severity = "block"
	Flag  Severity = "flag"
)

// Finding is one thing that inspection noticed. Path and Message may hold
// text from the sandbox, but never a credential that Airlock knows.
type Finding struct {
	Severity Severity `json:"severity"`
	// Rule is a stable name, such as "denied-path".
	Rule string `json:"rule"`
	// Path is in the repository, or starts with "reports/" or "logs/". It is empty for the whole patch.
	Path string `json:"path,omitempty"`
	// Line counts from 1 in the new file; 0 means the whole file.
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// String gives the finding on one line, with its path quoted.
func (f Finding) String() string {
	if f.Path == "" {
		return f.Message
	}
	place := strconv.Quote(f.Path)
	if f.Line > 0 {
		place += fmt.Sprintf(" line %d", f.Line)
	}
	return place + ": " + f.Message
}

// Blocking returns the findings that stop a release: all that are not flags.
func Blocking(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Severity == Flag })
}
