package gate

import (
	"slices"
	"time"
)

const (
	runAgain = "run the task again"
	// maxBlocksNamed keeps a refusal readable; the review lists every finding.
	maxBlocksNamed = 5
	// clockSkew is how far ahead of this machine's clock a signer's may be.
	clockSkew = 10 * time.Minute
)

func origin(e Evidence) []Reason {
	switch {
	case e.SealProblem != "":
		return because("bad-seal", "if you trust its signer, list it under signers.seal in the gate policy", "the seal does not count: %s", e.SealProblem)
	case e.SealedBy == "":
		return because("unsealed", "keep the seal beside the parcel, as PARCEL.sigstore.json", "the parcel is unsealed")
	case e.Repository == "" || e.Repository != e.ForRepository:
		return because("other-repository", "run this in the repository that the parcel was made in",
			"the parcel is for the repository %q, and this is %q", e.ForRepository, e.Repository)
	}
	return nil
}

func outcome(e Evidence) []Reason {
	switch {
	case e.Learning:
		return because("learning", runAgain+" with an allowlist", "the run was learning its allowlist, with the network open")
	case e.Result == "changed" || e.Result == "unchanged":
		return nil
	case e.Result == "passed" || e.Result == "unsupported":
		return because("no-steps", "choose an entry that ran the steps", "the entry ran no steps (%s), so there is nothing to release", e.Result)
	case e.Reason != "":
		return because("failed-run", runAgain, "the entry ended as %s: %s", e.Result, e.Reason)
	}
	return because("failed-run", runAgain, "the entry ended as %q", e.Result)
}

func boundaries(p Policy, e Evidence) (reasons []Reason) {
	if len(outcome(e)) > 0 {
		return nil
	}
	for _, name := range Boundaries() {
		switch status := e.Boundaries[name]; {
		case status == "pass", status == "untested" && slices.Contains(p.Waive, name):
		case status == "untested":
			reasons = append(reasons, because("boundary", "run where it can be tested, or list it under waive in the gate policy", "the %s boundary is untested", name)...)
		default:
			reasons = append(reasons, because("boundary", runAgain, "the %s boundary did not pass", name)...)
		}
	}
	return reasons
}

func run(e Evidence) (reasons []Reason) {
	if e.SealedBy == "" {
		return nil
	}
	if !slices.ContainsFunc(e.Entries, func(entry Entry) bool { return entry.Digest == e.Digest }) {
		reasons = because("entry-missing", runAgain, "the seal does not list this parcel among the run's entries")
	}
	for _, entry := range e.Entries {
		switch entry.Result {
		case "":
			reasons = append(reasons, because("entry-missing", "seal all parcels of the run together, or "+runAgain, "the run's entry %q has no parcel", entry.Name)...)
		case "boundary-failed":
			reasons = append(reasons, because("entry-boundary-failed", runAgain, "the run's entry %q failed a boundary test", entry.Name)...)
		}
	}
	return reasons
}

func content(e Evidence) (reasons []Reason) {
	blocks := Blocking(e.Findings)
	if !e.Inspected && len(blocks) == 0 {
		return because("uninspected", "", "the patch could not be inspected")
	}
	for _, finding := range blocks[:min(len(blocks), maxBlocksNamed)] {
		reasons = append(reasons, because("blocked", "", "%s", finding)...)
	}
	if more := len(blocks) - maxBlocksNamed; more > 0 {
		reasons = append(reasons, because("blocked", "", "%d more findings block the parcel", more)...)
	}
	return reasons
}

func standing(p Policy, e Evidence, now time.Time) (reasons []Reason) {
	if e.RejectedBy != "" {
		reasons = because("rejected", runAgain, "%s rejected this parcel, and a rejection is final", e.RejectedBy)
	}
	if e.ReceiptProblem != "" {
		reasons = append(reasons, because("bad-receipt", "if you trust its signer, list it under signers.receipt in the gate policy", "%s", e.ReceiptProblem)...)
	}
	if e.Alternative != "" && e.Result == "changed" {
		reasons = append(reasons, because("alternative-released", "", "a run releases at most one patch, and this run released %s", e.Alternative)...)
	}
	if !e.BaseOnTarget && e.Result == "changed" {
		reasons = append(reasons, because("base-rewritten", runAgain+"; the parcel is kept", "the parcel's base is not in the history of %q: the branch was rewritten or removed", e.Target)...)
	}
	if e.SealedBy == "" {
		return reasons
	}
	if expiry := p.Expiry(e.SealedAt); !now.Before(expiry) {
		reasons = append(reasons, because("expired", runAgain, "the parcel expired at %s", expiry.UTC().Format(time.RFC3339))...)
	}
	if e.SealedAt.After(now.Add(clockSkew)) {
		reasons = append(reasons, because("future-seal", "check the clocks", "the seal is dated %s, in the future", e.SealedAt.UTC().Format(time.RFC3339))...)
	}
	return reasons
}

// Expiry returns when a parcel that was sealed at that time can no longer be released.
func (p Policy) Expiry(sealed time.Time) time.Time { return sealed.Add(p.Approvals.Expire) }
