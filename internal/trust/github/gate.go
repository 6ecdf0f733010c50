package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/strict"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

// Gate is a repository under the policy on its default branch.
type Gate struct {
	Repo
	Facts
	// Head is the commit that the policy was read at.
	Head   string
	Policy gate.Policy
	// OrgPolicy is the OWNER/REPO/PATH@REF of the ceiling, if there is one.
	OrgPolicy string
	// rootIn is the repository and ref that hold the trust root.
	rootIn Location
	// defaulted says that the repository has no policy file.
	defaulted bool
}

// Gate reads the policy, and narrows it by the organisation's. It leaves the trust root to Trust.
func (r Repo) Gate(ctx context.Context, facts Facts, orgPolicy string) (*Gate, error) {
	head, err := r.Tip(ctx, facts.DefaultBranch)
	if err != nil {
		return nil, err
	}
	g := &Gate{Repo: r, Facts: facts, Head: head, OrgPolicy: orgPolicy, rootIn: Location{Repo: r.String(), Ref: head}}
	if g.Policy, err = r.policyAt(ctx, head); err != nil {
		return nil, fmt.Errorf("the gate policy on %s cannot be used: %w", facts.DefaultBranch, err)
	}
	g.defaulted = g.Policy.Digest == gate.DefaultPolicy().Digest
	var rootIn Location
	g.Policy, rootIn, err = r.Narrow(ctx, g.Policy, orgPolicy)
	g.rootIn = cmp.Or(rootIn, g.rootIn)
	return g, err
}

// RefuseMisnamedPolicy keeps the defaults from standing in for a policy that ends in .yaml.
// The check does not ask, as it would then fail the pull request that renames the file.
func (g *Gate) RefuseMisnamedPolicy(ctx context.Context) error {
	if !g.defaulted {
		return nil
	}
	name := strings.TrimSuffix(gate.PolicyPath, ".yml") + ".yaml"
	_, err := g.File(ctx, g.Head, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or[error](err, fault.Misusef("%s is not read: the gate policy has one name", name).WithFix("rename it to %s", gate.PolicyPath))
}

func (r Repo) policyAt(ctx context.Context, commit string) (gate.Policy, error) {
	return ReadPolicy(r.File(ctx, commit, gate.PolicyPath))
}

// ReadPolicy takes what reading the policy's file gave. With no such file, the defaults hold.
func ReadPolicy(data []byte, err error) (gate.Policy, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return gate.DefaultPolicy(), nil
	}
	if err != nil {
		return gate.Policy{}, err
	}
	policy, err := gate.ParsePolicy(gate.PolicyPath, data)
	if err != nil {
		return gate.Policy{}, fault.Misusef("%w", err)
	}
	return policy, nil
}

// Narrow puts a policy under the organisation's, if one is named. One that cannot be read refuses.
// rootIn is set if the trust root is then the organisation's too.
func (c *Client) Narrow(ctx context.Context, own gate.Policy, orgPolicy string) (narrowed gate.Policy, rootIn Location, err error) {
	if orgPolicy == "" {
		return own, rootIn, nil
	}
	at, err := ParseLocation(orgPolicy)
	if err != nil {
		return narrowed, rootIn, err
	}
	data, err := c.read(ctx, at)
	if err != nil {
		return narrowed, rootIn, fault.Refusef("cannot read the organisation's policy, so nothing is allowed: %w", err).
			WithFix("keep %s in a public repository, or give Airlock a token that can read it", orgPolicy)
	}
	ceiling, err := gate.ParsePolicy(orgPolicy, data)
	if err != nil {
		return narrowed, rootIn, fault.Misusef("%w", err)
	}
	if ceiling.FixesSigstore() {
		rootIn = at
	}
	if narrowed, err = own.Under(ceiling); err != nil {
		return narrowed, rootIn, fault.Refusef("%w", err)
	}
	return narrowed, rootIn, nil
}

// Trust returns whose signatures count.
func (g *Gate) Trust(ctx context.Context) (seal.Trust, error) {
	if sigstore := &g.Policy.Sigstore; sigstore.TrustedRoot != "" && sigstore.Root == nil {
		root, err := g.read(ctx, Location{Repo: g.rootIn.Repo, Path: sigstore.TrustedRoot, Ref: g.rootIn.Ref})
		if err != nil {
			return seal.Trust{}, fault.Misusef("cannot read the policy's sigstore.trusted-root: %w", err)
		}
		sigstore.Root = []byte(strict.Text(root))
	}
	return seal.TrustOf(g.Policy, g.ID, g.DefaultBranch), nil
}

// Owns reports whether a parcel's repository id is this repository's.
// A run on a laptop knows it only by its address.
func (g *Gate) Owns(id string) bool {
	page, err := url.Parse(g.URL)
	return id == g.ID || err == nil && id == "origin:"+strings.ToLower(page.Hostname()+page.Path)
}

// Site returns the gate for one parcel, and fetches the parcel's base into the clone.
func (g *Gate) Site(ctx context.Context, clone Clone, p *parcel.Parcel) (release.Site, error) {
	origin := p.Manifest.Origin
	if g.OrgPolicy != "" && origin.OrgPolicy != g.OrgPolicy {
		return release.Site{}, fault.Refusef("the parcel was not made under the organisation's policy").WithFix("give every Airlock step the input org-policy: %s", g.OrgPolicy)
	}
	trust, err := g.Trust(ctx)
	if err != nil {
		return release.Site{}, err
	}
	if g.Owns(origin.RepositoryID) {
		trust.RepositoryID = origin.RepositoryID
	}
	site := release.Site{Repo: clone.Repo, Policy: g.Policy, Trust: trust, Ledger: g, Branches: g}
	if failed := clone.Need(ctx, origin.Base); failed != nil {
		// A base that was rewritten away is for the gate to refuse, with its reason.
		if kept, err := g.OnTarget(ctx, origin.Base, origin.Target); kept || err != nil {
			return release.Site{}, failed
		}
	}
	return site, nil
}

// Examine puts a parcel, with the seal beside it, before the gate. The caller closes the case.
func (g *Gate) Examine(ctx context.Context, clone Clone, stored store.Stored) (*release.Case, error) {
	// The check takes a parcel's word for which ceiling it went under.
	if named := stored.Manifest.Origin.OrgPolicy; named != "" && named != g.OrgPolicy {
		return nil, fault.Refusef("the parcel was made under an organisation's policy that this job is not given").WithFix("give every Airlock step the input org-policy: %s", named)
	}
	bundle, err := seal.ReadFile(stored.Path + seal.Suffix)
	if err != nil {
		return nil, err
	}
	site, err := g.Site(ctx, clone, stored.Parcel)
	if err != nil {
		return nil, err
	}
	return site.Examine(ctx, stored.Parcel, bundle)
}
