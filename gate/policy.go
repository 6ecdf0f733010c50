// Package gate decides whether a parcel may be released.
//
// It is pure: policy + evidence + approval → decision with reasons. It reads no
// file, clock or network, and the zero value of every type refuses.
package gate

import (
	"slices"
	"time"
)

// Where a repository keeps its policy, and the two workflows that sign by default.
const (
	PolicyPath      = ".github/airlock-gate.yml"
	SealWorkflow    = ".github/workflows/airlock.yml"
	ReceiptWorkflow = ".github/workflows/airlock-release.yml"
)

// Policy is what a repository demands of a parcel and of its approval.
type Policy struct {
	// Digest is the SHA-256, in hex, of the policy file's bytes: of no bytes if there is no file.
	Digest    string      `json:"digest"`
	Approvals Approvals   `json:"approvals"`
	Paths     Paths       `json:"paths"`
	Patch     PatchLimits `json:"patch"`
	// Waive lists the boundaries that may be untested.
	Waive    []string `json:"waive,omitempty"`
	Signers  Signers  `json:"signers"`
	Sigstore Sigstore `json:"sigstore"`
	// AgentAccounts are the accounts whose commits need a receipt.
	AgentAccounts []string `json:"agent-accounts,omitempty"`
	// Tasks bound what a task file may ask for. All of them hold.
	Tasks []TaskRules `json:"tasks,omitempty"`
}

// Approvals says who may approve, and for how long.
type Approvals struct {
	// Role is the least role that an approver must hold.
	Role Role `json:"role"`
	// Users, unless empty, are the only people who may approve. They need the role too.
	Users       []string `json:"users,omitempty"`
	ByRequester bool     `json:"by-requester"`
	// Expire counts from sealing.
	Expire time.Duration `json:"expire"`
}

// Role is a person's role in a repository.
type Role string

// The roles that can approve, from least to most.
const (
	Write    Role = "write"
	Maintain Role = "maintain"
	Admin    Role = "admin"
)

// AtLeast reports whether r has the rights of other. It is false if either cannot approve.
func (r Role) AtLeast(other Role) bool {
	order := []Role{Write, Maintain, Admin}
	needed := slices.Index(order, other)
	return needed >= 0 && slices.Index(order, r) >= needed
}

// PatchLimits caps one patch.
type PatchLimits struct {
	MaxFiles int   `json:"max-files"`
	MaxSize  int64 `json:"max-size"`
}

// Signers lists who may sign what. An empty list means the default workflow.
type Signers struct {
	Seal    []Signer `json:"seal,omitempty"`
	Receipt []Signer `json:"receipt,omitempty"`
}

// Signer is a key, or a workflow of this repository on its default branch.
type Signer struct {
	// Key is a public key in PEM.
	Key string `json:"key,omitempty"`
	// Workflow is a path such as SealWorkflow.
	Workflow string `json:"workflow,omitempty"`
	// Environment, if set, is where the workflow's job must have run.
	Environment string `json:"environment,omitempty"`
}

// ForSeal returns who may seal a parcel.
func (s Signers) ForSeal() []Signer { return orWorkflow(s.Seal, SealWorkflow) }

// ForReceipt returns who may sign a receipt or a rejection.
func (s Signers) ForReceipt() []Signer { return orWorkflow(s.Receipt, ReceiptWorkflow) }

func orWorkflow(listed []Signer, workflow string) []Signer {
	if len(listed) == 0 {
		return []Signer{{Workflow: workflow}}
	}
	return slices.Clone(listed)
}

// GitHubIssuer issues the identity tokens of jobs on github.com.
const GitHubIssuer = "https://token.actions.githubusercontent.com"

// Sigstore says which instance keyless signers use. With no Fulcio it is the public one.
type Sigstore struct {
	Issuer string `json:"issuer"`
	// TrustedRoot is the path, in the repository, of the pinned trust root.
	TrustedRoot string `json:"trusted-root,omitempty"`
	// Root is that file's content.
	Root      []byte `json:"-"`
	Fulcio    string `json:"fulcio,omitempty"`
	Timestamp string `json:"timestamp,omitempty"`
	Rekor     string `json:"rekor,omitempty"`
	// PublicLog lets a private repository use the public instance, which publishes its name.
	PublicLog bool `json:"public-log,omitempty"`
}

// DefaultPolicy returns the policy of a repository that has no policy file.
func DefaultPolicy() Policy {
	return Policy{
		Digest:    digestOf(nil),
		Approvals: Approvals{Role: Write, Expire: 14 * 24 * time.Hour},
		Patch:     PatchLimits{MaxFiles: 1000, MaxSize: 20 << 20},
		Sigstore:  Sigstore{Issuer: GitHubIssuer},
	}
}
