package report

import (
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
)

// How much of a parcel is worth loading into a Review; no view shows more.
const (
	MaxFileDiff   = 512 << 10
	MaxTotalDiff  = 8 << 20
	MaxAttachment = 256 << 10
)

// Review is all that a maintainer sees of one parcel. Any text in it may be hostile.
type Review struct {
	// Digest is the parcel's SHA-256, in hex.
	Digest   string          `json:"digest"`
	Verdict  Verdict         `json:"verdict"`
	Manifest parcel.Manifest `json:"manifest"`
	Record   parcel.Record   `json:"record"`
	Findings []gate.Finding  `json:"findings"`
	// Files lists every change in the tree that git built, whether or not its diff is loaded.
	Files   []File       `json:"files"`
	Reports []Attachment `json:"reports,omitempty"`
	// Logs hold the end of each log. Views show the validation's and a failed step's.
	Logs []Attachment `json:"logs,omitempty"`
	// Next holds the lines to copy, such as the ones that approve and reject.
	Next []Command `json:"next,omitempty"`
}

// IsEmpty reports whether a sound run left neither a patch nor a report.
func (r Review) IsEmpty() bool { return r.Manifest.Result == parcel.Unchanged && len(r.Reports) == 0 }

// State is where a parcel stands at the gate. Any value not named here is shown as Refused.
type State string

// The states of a parcel.
const (
	Refused  State = "refused"
	Awaiting State = "awaiting-approval"
	Approved State = "approved"
	Rejected State = "rejected"
	Released State = "released"
)

// Verdict is the gate's answer, with its reasons.
type Verdict struct {
	State   State    `json:"state"`
	Reasons []string `json:"reasons,omitempty"`
	// Signer is who made the seal. It is empty unless the seal was verified.
	Signer  string    `json:"signer,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// File is one changed path.
type File struct {
	Path string `json:"path"`
	// OldPath is set for a move or a copy.
	OldPath string `json:"old-path,omitempty"`
	// OldMode and NewMode are git's, such as "100644"; empty where the file is absent.
	OldMode string `json:"old-mode,omitempty"`
	NewMode string `json:"new-mode,omitempty"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	// A binary is shown by the Size and the SHA-256 Digest of its new content.
	Binary bool   `json:"binary,omitempty"`
	Size   int64  `json:"size,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Test marks a file of the project's tests.
	Test bool `json:"test,omitempty"`
	// Diff is git's unified hunks, from the first "@@" line on. Cut says that it is not all of them.
	Diff string `json:"diff,omitempty"`
	Cut  bool   `json:"cut,omitempty"`
}

// Attachment is a report or a log.
type Attachment struct {
	Name string `json:"name"`
	// Size is the whole file's; Text may be only a part.
	Size int64 `json:"size"`
	// Digest is the whole file's SHA-256, in hex.
	Digest string `json:"digest,omitempty"`
	Text   string `json:"text"`
}

// Command is a line to copy, and what it does.
type Command struct {
	Purpose string `json:"purpose"`
	Line    string `json:"line"`
}
