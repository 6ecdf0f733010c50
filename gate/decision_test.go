package gate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
)

type situation struct {
	policy   gate.Policy
	evidence gate.Evidence
	approval gate.Approval
	now      time.Time
}

func releasable() *situation {
	digest, sealed := strings.Repeat("a", 64), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	boundaries := map[string]string{}
	for _, name := range gate.Boundaries() {
		boundaries[name] = "pass"
	}
	return &situation{
		policy: gate.DefaultPolicy(),
		evidence: gate.Evidence{
			Digest: digest, SealedBy: "key", SealedAt: sealed, Repository: "1", ForRepository: "1", Requester: "ana",
			Result: "changed", Boundaries: boundaries, Inspected: true, Target: "main", BaseOnTarget: true,
			Entries:  []gate.Entry{{Name: "a", Result: "changed", Digest: digest}, {Name: "b", Result: "step-failed"}},
			Findings: []gate.Finding{{Severity: gate.Flag}},
		},
		approval: gate.Approval{Digest: digest, By: "bo", Person: true, Role: gate.Write, Channel: gate.Comment},
		now:      sealed.Add(14*24*time.Hour - time.Second),
	}
}

func TestEachRuleRefusesAlone(t *testing.T) {
	for i, c := range []struct {
		code   string
		change func(s *situation)
	}{
		{"", func(*situation) {}},
		{"unsealed", func(s *situation) { s.evidence.SealedBy = "" }},
		{"bad-seal", func(s *situation) { s.evidence.SealProblem = "unknown key" }},
		{"other-repository", func(s *situation) { s.evidence.ForRepository = "2" }},
		{"other-repository", func(s *situation) { s.evidence.Repository, s.evidence.ForRepository = "", "" }},
		{"learning", func(s *situation) { s.evidence.Learning = true }},
		{"no-steps", func(s *situation) { s.evidence.Result = "passed" }},
		{"failed-run", func(s *situation) { s.evidence.Result = "validation-failed" }},
		{"failed-run", func(s *situation) { s.evidence.Result = "something new" }},
		{"boundary", func(s *situation) { s.evidence.Boundaries["network"] = "untested" }},
		{"", func(s *situation) { s.evidence.Boundaries["network"], s.policy.Waive = "untested", []string{"network"} }},
		{"boundary", func(s *situation) { s.evidence.Boundaries["network"], s.policy.Waive = "fail", []string{"network"} }},
		{"boundary", func(s *situation) { delete(s.evidence.Boundaries, "lifetime") }},
		{"entry-missing", func(s *situation) { s.evidence.Entries[1].Result = "" }},
		{"entry-missing", func(s *situation) { s.evidence.Entries = nil }},
		{"entry-boundary-failed", func(s *situation) { s.evidence.Entries[1].Result = "boundary-failed" }},
		{"uninspected", func(s *situation) { s.evidence.Inspected = false }},
		{"blocked", func(s *situation) { s.evidence.Findings[0].Severity = gate.Block }},
		{"blocked", func(s *situation) { s.evidence.Findings[0].Severity = "" }},
		{"rejected", func(s *situation) { s.evidence.RejectedBy = "cy" }},
		{"bad-receipt", func(s *situation) { s.evidence.ReceiptProblem = "forged" }},
		{"alternative-released", func(s *situation) { s.evidence.Alternative = "b" }},
		{"", func(s *situation) { s.evidence.Alternative, s.evidence.Result = "b", "unchanged" }},
		{"base-rewritten", func(s *situation) { s.evidence.BaseOnTarget = false }},
		{"expired", func(s *situation) { s.now = s.now.Add(time.Second) }},
		{"future-seal", func(s *situation) { s.evidence.SealedAt = s.now.Add(time.Hour) }},
		{"unapproved", func(s *situation) { s.approval = gate.Approval{} }},
		{"wrong-digest", func(s *situation) { s.approval.Digest = s.approval.Digest[:63] }},
		{"wrong-digest", func(s *situation) { s.approval.Digest = strings.Repeat("b", 64) }},
		{"not-a-person", func(s *situation) { s.approval.Person = false }},
		{"role", func(s *situation) { s.approval.Role = "triage" }},
		{"role", func(s *situation) { s.policy.Approvals.Role = gate.Maintain }},
		{"role", func(s *situation) { s.policy.Approvals.Role, s.approval.Role = "", "" }},
		{"", func(s *situation) { s.policy.Approvals.Role, s.approval.Role = gate.Maintain, gate.Admin }},
		{"not-listed", func(s *situation) { s.policy.Approvals.Users = []string{"cy"} }},
		{"", func(s *situation) { s.policy.Approvals.Users = []string{"BO"} }},
		{"requester", func(s *situation) { s.approval.By = "Ana" }},
		{"", func(s *situation) { s.approval.By, s.policy.Approvals.ByRequester = "ana", true }},
		{"", func(s *situation) { s.approval.By, s.approval.Role, s.approval.Channel = "ana", "", gate.Local }},
	} {
		s := releasable()
		c.change(s)
		decision := gate.Decide(s.policy, s.evidence, s.approval, s.now)
		var codes []string
		for _, reason := range decision.Reasons {
			codes = append(codes, reason.Code)
		}
		if strings.Join(codes, " ") != c.code || decision.Allowed != (c.code == "") {
			t.Errorf("case %d: got %+v, want %q", i, decision, c.code)
		}
	}
}

func TestZeroValuesRefuse(t *testing.T) {
	s := releasable()
	for name, decision := range map[string]gate.Decision{
		"decision": {},
		"policy":   gate.Decide(gate.Policy{}, s.evidence, s.approval, s.now),
		"evidence": gate.Decide(s.policy, gate.Evidence{}, s.approval, s.now),
		"time":     gate.Decide(s.policy, s.evidence, s.approval, time.Time{}),
	} {
		if decision.Allowed {
			t.Errorf("the zero %s allows", name)
		}
	}
}

func TestTheRequesterMayRejectButAStrangerMayNot(t *testing.T) {
	s := releasable()
	if s.approval.By = "ana"; !gate.MayReject(s.policy, s.evidence, s.approval).Allowed {
		t.Error("the requester cannot reject")
	}
	if s.approval.Role = "read"; gate.MayReject(s.policy, s.evidence, s.approval).Allowed {
		t.Error("a reader can reject")
	}
}

func TestTheGateDemandsEveryBoundary(t *testing.T) {
	if !slices.Equal(gate.Boundaries(), parcel.BoundaryNames()) {
		t.Fatalf("the gate knows %v, and a record has %v", gate.Boundaries(), parcel.BoundaryNames())
	}
}
