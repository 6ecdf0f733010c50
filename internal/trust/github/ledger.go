package github

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/trust/quarantine"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// rejectedRefs, followed by PATCH/DIGEST, lead from a patch to the rejections of parcels that held it.
const rejectedRefs = "refs/airlock/rejected/"

// Receipt implements release.Ledger.
func (r Repo) Receipt(ctx context.Context, digest string) ([]byte, error) {
	commit, err := r.ref(ctx, release.ReceiptRef(digest))
	if err != nil || commit == "" {
		return nil, err
	}
	bundle, err := r.File(ctx, commit, release.ReceiptFile)
	if errors.Is(err, fs.ErrNotExist) {
		// Something holds the ref's place, and it will not verify.
		return []byte{}, nil
	}
	return bundle, err
}

// StoreReceipt implements release.Ledger.
func (r Repo) StoreReceipt(ctx context.Context, digest string, bundle []byte) error {
	file := &gh.TreeEntry{Path: new(release.ReceiptFile), Mode: new(quarantine.File), Type: new("blob"), Content: new(string(bundle))}
	tree, err := r.createTree(ctx, "", []*gh.TreeEntry{file})
	if err != nil {
		return err
	}
	commit, err := r.createCommit(ctx, "Receipt for "+digest, tree)
	if err != nil {
		return err
	}
	return r.createRef(ctx, release.ReceiptRef(digest), commit)
}

// PatchID is the same for two parcels that make the same change, whatever their bases.
func PatchID(c *release.Case) string {
	sum := sha256.New()
	for _, change := range c.Changes {
		fmt.Fprintf(sum, "%q %s %s %s\n", change.Path, change.Old.Object, change.New.Mode, change.New.Object)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// NoteRejection makes a stored rejection findable by its patch.
func (r Repo) NoteRejection(ctx context.Context, c *release.Case) error {
	commit, err := r.ref(ctx, release.ReceiptRef(c.Parcel.Digest))
	if err != nil || len(c.Changes) == 0 {
		return err
	}
	name := rejectedRefs + PatchID(c) + "/" + c.Parcel.Digest
	failed := r.createRef(ctx, name, commit)
	if failed == nil {
		return nil
	}
	if noted, err := r.ref(ctx, name); err != nil || noted != "" {
		return err
	}
	return failed
}

// RejectedBefore returns who rejected another parcel with the same patch, or "".
func (r Repo) RejectedBefore(ctx context.Context, c *release.Case) (string, error) {
	if len(c.Changes) == 0 {
		return "", nil
	}
	refs, err := r.refsUnder(ctx, rejectedRefs+PatchID(c)+"/")
	for name := range refs {
		bundle, err := r.Receipt(ctx, path.Base(name))
		if err != nil {
			return "", err
		}
		if rejection, err := c.Trust.Verify(bundle, path.Base(name), seal.KindRejection); err == nil {
			return rejection.Word.By, nil
		}
	}
	return "", err
}
