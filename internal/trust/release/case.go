package release

import (
	"context"
	"errors"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/inspect"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// Case is a parcel before a site's gate, with all that has been established about it.
type Case struct {
	Site
	Parcel *parcel.Parcel
	// Seal is the zero value unless the parcel's seal counts.
	Seal seal.Verified
	// Verdict is the parcel's receipt or rejection, or the zero value.
	Verdict  seal.Verified
	Evidence gate.Evidence
	// Store holds the tree that git built, and Changes says how it differs from the base.
	Store   *quarantine.Store
	Changes []quarantine.Change
}

// Authenticate checks only the seal, which may be nil. It refuses a parcel that
// no trusted signer sealed for this repository.
func (s Site) Authenticate(p *parcel.Parcel, bundle []byte) (*Case, error) {
	c, err := s.open(p, bundle)
	if err != nil {
		return nil, err
	}
	return c, Refusal(gate.Authentic(c.Evidence))
}

// Examine authenticates a parcel, then builds and inspects its tree and reads
// the ledger. It changes nothing. The caller closes the case.
func (s Site) Examine(ctx context.Context, p *parcel.Parcel, bundle []byte) (*Case, error) {
	c, err := s.Authenticate(p, bundle)
	if err != nil {
		return nil, err
	}
	return c.examine(ctx)
}

// Preview is Examine for a reviewer, who may also look at a parcel whose seal does not count.
func (s Site) Preview(ctx context.Context, p *parcel.Parcel, bundle []byte) (*Case, error) {
	c, err := s.open(p, bundle)
	if err != nil {
		return nil, err
	}
	return c.examine(ctx)
}

// Close removes the tree that was built.
func (c *Case) Close() error {
	if c.Store == nil {
		return nil
	}
	return c.Store.Close()
}

// Eligible answers whether the parcel could be released, were it approved.
func (c *Case) Eligible() gate.Decision { return gate.Eligible(c.Policy, c.Evidence, c.clock()) }

// Decide answers whether the parcel may be released with this approval.
func (c *Case) Decide(approval gate.Approval) gate.Decision {
	return gate.Decide(c.Policy, c.Evidence, approval, c.clock())
}

// clock stops at the receipt, so that a release that began in time can be finished.
func (c *Case) clock() time.Time {
	if c.Verdict.Kind == seal.KindReceipt {
		return c.Verdict.Signed
	}
	return time.Now()
}

func (s Site) open(p *parcel.Parcel, bundle []byte) (*Case, error) {
	m := p.Manifest
	c := &Case{Site: s, Parcel: p, Evidence: gate.Evidence{
		Digest: p.Digest, Repository: s.Trust.RepositoryID, ForRepository: m.Origin.RepositoryID,
		Requester: m.Origin.Requester, Target: m.Origin.Target, Learning: m.Learning,
		Result: string(m.Result), Reason: p.Record.Reason, Boundaries: boundaries(p.Record),
	}}
	if bundle == nil {
		return c, nil
	}
	verified, err := s.Trust.Verify(bundle, p.Digest, seal.KindSeal)
	switch invalid, isInvalid := errors.AsType[*seal.InvalidError](err); {
	case isInvalid:
		c.Evidence.SealProblem = invalid.Detail
	case err != nil:
		return nil, err
	case verified.Binding != seal.Bind(m):
		c.Evidence.SealProblem = "it binds another repository, base, tree or run than the parcel names"
	default:
		c.Seal = verified
		c.Evidence.SealedBy, c.Evidence.SealedAt, c.Evidence.Entries = verified.Signer, verified.Signed, verified.Entries
	}
	return c, nil
}

// boundaries takes a boundary that is listed twice for failed.
func boundaries(record parcel.Record) map[string]string {
	statuses := map[string]string{}
	for _, boundary := range record.Boundaries {
		if _, twice := statuses[boundary.Name]; twice {
			boundary.Status = parcel.Fail
		}
		statuses[boundary.Name] = string(boundary.Status)
	}
	return statuses
}

func (c *Case) examine(ctx context.Context) (_ *Case, err error) {
	if err := c.readLedger(ctx); err != nil {
		return nil, err
	}
	if m := c.Parcel.Manifest; m.Result == parcel.Changed {
		if c.Evidence.BaseOnTarget, err = c.Branches.OnTarget(ctx, m.Origin.Base, m.Origin.Target); err != nil {
			return nil, err
		}
	}
	err = c.inspect(ctx)
	if unfit, ok := errors.AsType[*quarantine.UnfitError](err); ok {
		c.Evidence.Findings = append(c.Evidence.Findings, unfit.Finding)
	} else if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	inspect.Order(c.Evidence.Findings)
	return c, nil
}

func (c *Case) inspect(ctx context.Context) (err error) {
	for _, member := range append(c.Parcel.Under(parcel.ReportsDir), c.Parcel.Under(parcel.LogsDir)...) {
		findings, err := inspect.Attachment(parcel.Source{Name: member.Name, Size: member.Size, Copy: member.Copy}, inspect.Secrets{})
		if err != nil {
			return err
		}
		c.Evidence.Findings = append(c.Evidence.Findings, findings...)
	}
	if err := c.build(ctx); err != nil {
		return err
	}
	findings, err := inspect.Patch{Store: c.Store, Manifest: c.Parcel.Manifest, Changes: c.Changes, Paths: c.Policy.Paths}.Inspect(ctx)
	c.Evidence.Findings, c.Evidence.Inspected = append(findings, c.Evidence.Findings...), err == nil
	return err
}

func (c *Case) build(ctx context.Context) (err error) {
	if c.Parcel.Manifest.Tree == "" {
		return nil
	}
	if c.Store, err = quarantine.Open(c.Repo); err != nil {
		return err
	}
	c.Changes, err = c.Store.Build(ctx, c.Parcel, c.Policy.Patch)
	return err
}
