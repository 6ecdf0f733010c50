package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// Answers are kept under the user's state, so that the repository holds nothing of a parcel until its release.
const (
	approvalsDir  = "approvals"
	rejectionsDir = "rejections"
)

// Site returns the gate of this repository for a parcel of that origin.
// The policy's signers count here, and so do this machine's keys.
func (r Repository) Site(ctx context.Context, origin parcel.Origin) (release.Site, error) {
	id := r.ID
	// A parcel from before the repository had an origin, or was moved, is still its own.
	if r.wasAt(ctx, origin) {
		id = origin.RepositoryID
	}
	trust, err := seal.TrustOf(r.Policy, id, r.DefaultBranch).WithLocalKeys()
	return release.Site{Repo: r.Repo, Policy: r.Policy, Trust: trust, Ledger: r, Branches: r}, err
}

// Word returns the answer of the person at this machine.
func (r Repository) Word(digest, comment string) gate.Approval {
	return gate.Approval{Digest: digest, By: r.User, At: time.Now().UTC(), Person: true, Channel: gate.Local, Comment: comment}
}

// Approve signs an approval with the reviewer key and keeps it, if the gate would release the parcel.
func Approve(ctx context.Context, c *release.Case, word gate.Approval) error {
	if err := release.Refusal(c.Decide(word)); err != nil {
		return err
	}
	reviewer, err := reviewerOf(c)
	if err != nil {
		return err
	}
	bundle, err := c.Sign(ctx, seal.KindApproval, word, reviewer)
	if err != nil {
		return err
	}
	dir, err := home.Make(approvalsDir)
	if err != nil {
		return err
	}
	return home.Replace(filepath.Join(dir, c.Parcel.Digest+seal.Suffix), bundle, 0o600)
}

// Approval returns the approval that is kept for the parcel, or the zero value.
func Approval(c *release.Case) (gate.Approval, error) {
	bundle, err := readAnswer(approvalsDir, c.Parcel.Digest)
	if err != nil || bundle == nil {
		return gate.Approval{}, err
	}
	approval, err := c.Trust.Verify(bundle, c.Parcel.Digest, seal.KindApproval)
	if _, invalid := errors.AsType[*seal.InvalidError](err); invalid {
		return gate.Approval{}, fault.Refusef("the stored approval does not count: %w", err).WithFix("airlock approve %s", c.Parcel.Digest)
	}
	return approval.Word, err
}

// Reject signs a rejection with the reviewer key and keeps it.
func (r Repository) Reject(ctx context.Context, c *release.Case, word gate.Approval) error {
	reviewer, err := reviewerOf(c)
	if err != nil {
		return err
	}
	c.Ledger = rejections{r}
	if err := c.Reject(ctx, word, reviewer); err != nil {
		return err
	}
	return r.shareRejection(c.Parcel.Digest)
}

// shareRejection copies a rejection into the repository's own folder, where it binds every user and every home.
func (r Repository) shareRejection(digest string) error {
	bundle, err := readAnswer(rejectionsDir, digest)
	if err != nil || bundle == nil {
		return err
	}
	path := r.sharedRejection(digest)
	if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
		err = home.Replace(path, bundle, 0o644)
	}
	if err != nil {
		return fault.Failf("the parcel is rejected for you, but not for this repository's other users: %w", err).WithFix("make that folder writable, and reject again")
	}
	return nil
}

func (r Repository) sharedRejection(digest string) string {
	return filepath.Join(r.CommonDir, "airlock", rejectionsDir, digest+seal.Suffix)
}

// Rejection returns, unchecked, the rejection that this home or this repository keeps, or nil.
func (r Repository) Rejection(digest string) ([]byte, error) {
	if bundle, err := readAnswer(rejectionsDir, digest); err != nil || bundle != nil {
		return bundle, err
	}
	return seal.ReadFile(r.sharedRejection(digest))
}

// reviewerOf returns the reviewer key and has the case trust it, as the key may be made just now.
func reviewerOf(c *release.Case) (*seal.Key, error) {
	key, err := seal.LocalKey(seal.Reviewer)
	if err != nil {
		return nil, err
	}
	c.Trust, err = c.Trust.WithLocalKeys()
	return key, err
}

// rejections is the repository's ledger, but what it stores goes under the user's state, and into no ref.
type rejections struct {
	Repository
}

// StoreReceipt implements release.Ledger.
func (rejections) StoreReceipt(_ context.Context, digest string, bundle []byte) error {
	dir, err := home.Make(rejectionsDir)
	if err != nil {
		return err
	}
	return home.Create(filepath.Join(dir, digest+seal.Suffix), bundle)
}

func readAnswer(kind, digest string) ([]byte, error) {
	dir, err := home.Dir()
	if err != nil {
		return nil, err
	}
	return seal.ReadFile(filepath.Join(dir, kind, digest+seal.Suffix))
}
