package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Decision is the gate's answer. The zero value refuses.
type Decision struct {
	Allowed bool `json:"allowed"`
	// Reasons holds every cause of a refusal.
	Reasons []Reason `json:"reasons,omitempty"`
}

// Reason is one cause of a refusal.
type Reason struct {
	// Code is a stable name, such as "expired".
	Code    string `json:"code"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Decide answers whether the parcel may be released now.
func Decide(policy Policy, evidence Evidence, approval Approval, now time.Time) Decision {
	return decide(Eligible(policy, evidence, now).Reasons, Authorise(policy, evidence, approval).Reasons)
}

// Eligible answers whether the parcel could be released now, were it approved.
func Eligible(policy Policy, evidence Evidence, now time.Time) Decision {
	return decide(origin(evidence), outcome(evidence), boundaries(policy, evidence), run(evidence), content(evidence), standing(policy, evidence, now))
}

// Authorise answers whether this person may approve this parcel.
func Authorise(policy Policy, evidence Evidence, approval Approval) Decision {
	if approval.By == "" {
		return decide(because("unapproved", "", "the parcel is not approved"))
	}
	own := approval.Channel != Local && strings.EqualFold(approval.By, evidence.Requester)
	if own && !policy.Approvals.ByRequester {
		return decide(MayReject(policy, evidence, approval).Reasons, because("requester",
			"ask another maintainer, or set approvals.by-requester in the gate policy", "%s asked for this run, and so cannot approve it", approval.By))
	}
	return MayReject(policy, evidence, approval)
}

// MayReject answers whether this person may reject this parcel. Its requester may, given the role.
func MayReject(policy Policy, evidence Evidence, word Approval) Decision {
	var reasons []Reason
	if len(word.Digest) != 64 || word.Digest != evidence.Digest {
		reasons = because("wrong-digest", "name the parcel's whole digest", "the answer names %q, and the parcel is %s", word.Digest, evidence.Digest)
	}
	if !word.Person || word.By == "" {
		reasons = append(reasons, because("not-a-person", "", "%q is not a person", word.By)...)
	}
	if word.Channel == Local {
		return decide(reasons)
	}
	rules := policy.Approvals
	if !word.Role.AtLeast(rules.Role) {
		reasons = append(reasons, because("role", "", "%s has the role %q, and the policy needs at least %q", word.By, word.Role, rules.Role)...)
	}
	if len(rules.Users) > 0 && !slices.ContainsFunc(rules.Users, func(user string) bool { return strings.EqualFold(user, word.By) }) {
		reasons = append(reasons, because("not-listed", "", "%s is not among approvals.users: %s", word.By, strings.Join(rules.Users, ", "))...)
	}
	return decide(reasons)
}

// Has reports whether one of the reasons has this code.
func (d Decision) Has(code string) bool {
	return slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code == code })
}

func decide(groups ...[]Reason) Decision {
	reasons := slices.Concat(groups...)
	return Decision{Allowed: len(reasons) == 0, Reasons: reasons}
}

func because(code, fix, format string, args ...any) []Reason {
	return []Reason{{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix}}
}

// Authentic answers only whether a trusted signer sealed the parcel for this repository.
func Authentic(evidence Evidence) Decision { return decide(origin(evidence)) }
