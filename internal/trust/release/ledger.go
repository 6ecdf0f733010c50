package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// readLedger learns what has been decided about this parcel and the other patches of its run.
func (c *Case) readLedger(ctx context.Context) (err error) {
	if c.Verdict, err = c.verdictOn(ctx, c.Parcel.Digest); err != nil {
		return err
	}
	if c.Verdict.Kind == seal.KindRejection {
		c.Evidence.RejectedBy = cmp.Or(c.Verdict.Word.By, c.Verdict.Signer)
	}
	for _, entry := range c.Seal.Entries {
		if entry.Digest == c.Parcel.Digest || entry.Result != string(parcel.Changed) || !parcel.IsDigest(entry.Digest) {
			continue
		}
		other, err := c.verdictOn(ctx, entry.Digest)
		if err != nil {
			return err
		}
		if other.Kind == seal.KindReceipt {
			c.Evidence.Alternative = entry.Digest
		}
	}
	return nil
}

func (c *Case) verdictOn(ctx context.Context, digest string) (seal.Verified, error) {
	bundle, err := c.Ledger.Receipt(ctx, digest)
	if err != nil || bundle == nil {
		return seal.Verified{}, err
	}
	verdict, err := c.Trust.Verify(bundle, digest, seal.KindReceipt, seal.KindRejection)
	if invalid, ok := errors.AsType[*seal.InvalidError](err); ok {
		c.Evidence.ReceiptProblem = fmt.Sprintf("what is stored at %s does not count: %s", ReceiptRef(digest), invalid.Detail)
		return seal.Verified{}, nil
	}
	return verdict, err
}

// Sign signs a person's word on the parcel, and checks that the signature will count before anybody relies on it.
func (c *Case) Sign(ctx context.Context, kind seal.Kind, word gate.Approval, signer seal.Signer) ([]byte, error) {
	predicate := seal.Predicate{Binding: c.Seal.Binding, Signed: time.Now(), Word: word}
	bundle, err := seal.Statement{Kind: kind, Digest: c.Parcel.Digest, Predicate: predicate}.Sign(ctx, signer)
	if err != nil {
		return nil, err
	}
	signed, err := c.Trust.Verify(bundle, c.Parcel.Digest, kind)
	if _, invalid := errors.AsType[*seal.InvalidError](err); invalid {
		return nil, fault.Refusef("this signer's receipt would not count: %w", err).WithFix("list the signer under signers.receipt in %s", gate.PolicyPath)
	}
	if err == nil && signed.Signer == c.Seal.Signer {
		return nil, fault.Refusef("%s sealed this parcel, and so cannot sign its receipt", signed.Signer).WithFix("use one key or workflow to seal and another to release")
	}
	return bundle, err
}

// store writes to the ledger and reads it back: the answer may have been lost, or another process first.
func (c *Case) store(ctx context.Context, bundle []byte) error {
	failed := c.Ledger.StoreReceipt(ctx, c.Parcel.Digest, bundle)
	if err := c.readLedger(ctx); err != nil || c.Verdict.Kind != "" {
		return err
	}
	return cmp.Or(failed, fmt.Errorf("the receipt was stored at %s, and is not there when read back", ReceiptRef(c.Parcel.Digest)))
}

// Reject signs and stores a rejection, which is final. Rejecting twice changes nothing.
func (c *Case) Reject(ctx context.Context, word gate.Approval, signer seal.Signer) error {
	if err := cmp.Or(Refusal(gate.Authentic(c.Evidence)), Refusal(gate.MayReject(c.Policy, c.Evidence, word))); err != nil {
		return err
	}
	if err := c.readLedger(ctx); err != nil {
		return err
	}
	if c.Verdict.Kind == "" {
		bundle, err := c.Sign(ctx, seal.KindRejection, word, signer)
		if err != nil {
			return err
		}
		if err := c.store(ctx, bundle); err != nil {
			return err
		}
	}
	if c.Verdict.Kind == seal.KindReceipt {
		return fault.Refusef("the parcel is already released, with the approval of %s", c.Verdict.Word.By).WithFix("a receipt cannot be taken back; to drop the change, close its pull request or leave its branch unmerged")
	}
	return nil
}
