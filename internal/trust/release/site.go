// Package release takes a parcel out of quarantine: verify, decide, commit,
// receipt, publish. Local and GitHub approvals differ only in their Site.
package release

import (
	"context"
	"fmt"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

const (
	// BranchPrefix starts the name of every branch that Airlock makes.
	BranchPrefix = "airlock/"
	// Trailer, in a released commit's message, is followed by ": sha256:" and the parcel's digest.
	Trailer = "Airlock-Parcel"
	// ReceiptFile is the one file in the commit that a ReceiptRef points to.
	ReceiptFile = "receipt.sigstore.json"
)

// ReceiptRef is where a repository stores a parcel's receipt. Only the signature in it is authority.
func ReceiptRef(digest string) string { return "refs/airlock/receipts/" + digest }

// Site is one repository's gate: its rules, and where releases go.
type Site struct {
	// Repo holds the parcel's base. Nothing is written to it but by Ledger and Branches.
	Repo   git.Repo
	Policy gate.Policy
	// Trust holds the repository's id too.
	Trust    seal.Trust
	Ledger   Ledger
	Branches Branches
}

// Ledger keeps one signed statement for each parcel: its receipt or its rejection.
type Ledger interface {
	// Receipt returns the stored bundle unchecked, or nil if there is none.
	Receipt(ctx context.Context, digest string) ([]byte, error)
	// StoreReceipt never replaces a bundle. Whatever it answers, the caller reads back.
	StoreReceipt(ctx context.Context, digest string, bundle []byte) error
}

// Branches is where approved patches go. Every method is safe to repeat.
type Branches interface {
	// OnTarget reports whether base is the target branch's tip or one of its ancestors.
	OnTarget(ctx context.Context, base, target string) (bool, error)
	// Commit stores the objects and a commit with the sealed base as its parent and the sealed tree. It moves no ref.
	Commit(ctx context.Context, p Proposal) (commit string, err error)
	// Publish puts the commit on a branch, and proposes it. It never overwrites a person's commit.
	Publish(ctx context.Context, p Proposal, commit string) (Released, error)
}

// Proposal is an approved patch. Its Store can read the base, the tree and all of its Changes.
type Proposal struct {
	*Case
	Approval gate.Approval
}

// Released is what a release made. A parcel with reports alone has no branch and no commit.
type Released struct {
	Branch      string `json:"branch"`
	Commit      string `json:"commit"`
	Tree        string `json:"tree"`
	PullRequest string `json:"pull-request,omitempty"`
	// Reports are the files that were written.
	Reports []string `json:"reports,omitempty"`
}

// Slug returns the task's name as it is safe in a branch's name and a commit's message.
func (c *Case) Slug() string {
	words := strings.FieldsFunc(strings.ToLower(c.Parcel.Manifest.Task.Name), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_'
	})
	if len(words) == 0 {
		return "task"
	}
	return fmt.Sprintf("%.60s", strings.Join(words, "-"))
}

// Branch returns a branch name that is this parcel's alone.
func (c *Case) Branch() string {
	return BranchPrefix + c.Slug() + "-" + c.Parcel.Digest[:store.ShortDigest]
}

// Message returns the commit's message. No text from the sandbox is in it.
func (p Proposal) Message() string {
	return fmt.Sprintf("Apply the approved patch of %s\n\n%s: sha256:%s\nAirlock-Approved-By: %s\n",
		p.Slug(), Trailer, p.Parcel.Digest, strings.Join(strings.Fields(p.Approval.By), " "))
}
