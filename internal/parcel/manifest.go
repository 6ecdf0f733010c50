// Package parcel is the format where the run half and the trust half meet.
package parcel

import "time"

// Version is the format version of the manifest and the record.
const Version = 1

// Result is how an entry ended.
type Result string

// The endings of an entry.
const (
	Changed          Result = "changed"
	Unchanged        Result = "unchanged"
	Passed           Result = "passed"
	Unsupported      Result = "unsupported"
	StepFailed       Result = "step-failed"
	ValidationFailed Result = "validation-failed"
	LimitHit         Result = "limit-hit"
	BoundaryFailed   Result = "boundary-failed"
	Blocked          Result = "blocked"
	Cancelled        Result = "cancelled"
	Error            Result = "error"
)

// Good reports whether the result lets a run exit with status 0.
func (r Result) Good() bool {
	return r == Changed || r == Unchanged || r == Passed || r == Unsupported
}

// Manifest says where a parcel came from and what it claims to hold.
type Manifest struct {
	Version int       `json:"version"`
	Created time.Time `json:"created"`
	Origin  Origin    `json:"origin"`
	Task    Task      `json:"task"`
	Entry   string    `json:"entry"`
	// Entries are all the entries that the run was to test, this one included.
	Entries []string `json:"entries"`
	Result  Result   `json:"result"`
	// Tree is the git tree that the steps left. It is empty if nothing was exported.
	Tree string `json:"tree,omitempty"`
	// SetupPaths are the tracked paths that setup changed before any step.
	SetupPaths []string `json:"setup-paths,omitempty"`
	// Learning marks a run whose allowlist was open. It is never released.
	Learning bool `json:"learning,omitempty"`
}

// Origin binds a parcel to one repository, base and run.
type Origin struct {
	// Repository is for people to read; RepositoryID is what is compared.
	Repository   string `json:"repository"`
	RepositoryID string `json:"repository-id"`
	// Target is the branch that the patch is meant for.
	Target       string `json:"target"`
	Base         string `json:"base"`
	Run          string `json:"run"`
	Attempt      int    `json:"attempt"`
	Requester    string `json:"requester"`
	PolicyDigest string `json:"policy-digest"`
	// Under Actions: the event's name, the issue or pull request that it was about, and the organisation's policy.
	Event     string `json:"event,omitempty"`
	Issue     int    `json:"issue,omitempty"`
	OrgPolicy string `json:"org-policy,omitempty"`
}

// Task identifies what was run and what it was allowed to change.
type Task struct {
	Name      string   `json:"name"`
	Digest    string   `json:"digest"`
	Files     []string `json:"files,omitempty"`
	MayChange []string `json:"may-change,omitempty"`
}
