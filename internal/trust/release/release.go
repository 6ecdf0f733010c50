package release

import (
	"context"
	"errors"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// Order is one request to release a parcel.
type Order struct {
	// Approval may be the zero value if the parcel already has a receipt.
	Approval gate.Approval
	// Signer signs the receipt.
	Signer seal.Signer
	// Reports, if set, is the folder that the parcel's reports are written to.
	Reports string
}

// Release carries out an order on an examined case. A refusal changes nothing,
// and after a failure at any point the same order finishes the work.
func (c *Case) Release(ctx context.Context, order Order) (released Released, err error) {
	approval, err := c.admit(order)
	if err != nil {
		return Released{}, err
	}
	var receipt []byte
	if c.Verdict.Kind != seal.KindReceipt {
		if receipt, err = c.Sign(ctx, seal.KindReceipt, approval, order.Signer); err != nil {
			return Released{}, err
		}
	}
	proposal, hasPatch := Proposal{Case: c, Approval: approval}, c.Seal.Result == parcel.Changed
	released.Tree = c.Seal.Tree
	if hasPatch {
		if released.Commit, err = c.Branches.Commit(ctx, proposal); err != nil {
			return Released{}, err
		}
	}
	if err := c.record(ctx, receipt); err != nil {
		return Released{}, err
	}
	if hasPatch {
		if released, err = c.Branches.Publish(ctx, proposal, released.Commit); err != nil {
			return Released{}, err
		}
	}
	released.Reports, err = c.writeReports(order.Reports)
	return released, err
}

// admit asks the gate, and returns the approval that the release goes by: the receipt's, once there is one.
func (c *Case) admit(order Order) (gate.Approval, error) {
	approval := order.Approval
	if c.Verdict.Kind == seal.KindReceipt {
		if approval.By != "" {
			if err := Refusal(gate.Authorise(c.Policy, c.Evidence, approval)); err != nil {
				return gate.Approval{}, err
			}
		}
		approval = c.Verdict.Word
	}
	if err := Refusal(c.Decide(approval)); err != nil {
		return gate.Approval{}, err
	}
	return approval, c.checkReports(order.Reports)
}

// record stores a new receipt, then asks the gate again: a rejection or another patch may have been first.
func (c *Case) record(ctx context.Context, receipt []byte) error {
	if receipt == nil {
		return nil
	}
	if err := c.store(ctx, receipt); err != nil {
		return err
	}
	return Refusal(c.Eligible())
}

// RefusedError is the gate's refusal as an error.
type RefusedError struct {
	gate.Decision
}

func (r *RefusedError) Error() string {
	messages := make([]string, len(r.Reasons))
	for i, reason := range r.Reasons {
		messages[i] = reason.Message
	}
	return "refused: " + strings.Join(messages, "; ")
}

// Refusal returns nil for a decision that allows, and else a refusal that wraps *RefusedError.
func Refusal(decision gate.Decision) error {
	if decision.Allowed {
		return nil
	}
	refusal := fault.Refusef("%w", &RefusedError{decision})
	for _, reason := range decision.Reasons {
		if reason.Fix != "" {
			return refusal.WithFix("%s", reason.Fix)
		}
	}
	return refusal
}

// OnlyUnapproved reports whether err is a refusal that an approval would lift.
func OnlyUnapproved(err error) bool {
	refused, ok := errors.AsType[*RefusedError](err)
	return ok && len(refused.Reasons) == 1 && refused.Has("unapproved")
}
