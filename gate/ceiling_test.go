package gate_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/gate"
)

func TestACeilingOnlyNarrows(t *testing.T) {
	some := func(t *rapid.T, items ...string) []string {
		return rapid.SliceOfN(rapid.SampledFrom(items), 0, 2).Draw(t, "some")
	}
	roles := rapid.SampledFrom([]gate.Role{gate.Write, gate.Maintain, gate.Admin})
	paths := []string{"docs/a", "src/b", ".github/x", "CODEOWNERS"}
	policies := rapid.Custom(func(t *rapid.T) gate.Policy {
		p := gate.DefaultPolicy()
		p.Approvals = gate.Approvals{Role: roles.Draw(t, "role"), Users: some(t, "ann", "Ann", "max"), ByRequester: rapid.Bool().Draw(t, "solo"), Expire: time.Duration(rapid.IntRange(1, 9).Draw(t, "expire"))}
		p.Paths = gate.Paths{Deny: some(t, paths...), Permit: some(t, paths...)}
		return p
	})
	digest := strings.Repeat("a", 64)
	for seed := range 500 {
		own, ceiling := policies.Example(2*seed), policies.Example(2*seed+1)
		narrowed, err := own.Under(ceiling)
		if err != nil {
			narrowed = gate.Policy{}
		}
		for _, by := range []string{"ann", "max", "zoe"} {
			allows := func(p gate.Policy) bool {
				approval := gate.Approval{Digest: digest, By: by, Person: true, Role: roles.Example(seed), Channel: gate.Comment}
				return gate.Authorise(p, gate.Evidence{Digest: digest, Requester: "ann"}, approval).Allowed
			}
			if allows(narrowed) != (allows(own) && allows(ceiling)) {
				t.Fatalf("%s: %+v under %+v gives %+v", by, own.Approvals, ceiling.Approvals, narrowed.Approvals)
			}
		}
		for _, path := range paths {
			blocks := func(p gate.Policy) bool { return len(gate.Blocking(p.Paths.Judge(path, gate.Scope{}))) > 0 }
			if err == nil && (blocks(narrowed) != (blocks(own) || blocks(ceiling)) || narrowed.Approvals.Expire != min(own.Approvals.Expire, ceiling.Approvals.Expire)) {
				t.Fatalf("%s: %+v under %+v gives %+v", path, own, ceiling, narrowed)
			}
		}
	}
}

func TestACeilingThatListsSignersChoosesTheTrustRootToo(t *testing.T) {
	own, ceiling := gate.DefaultPolicy(), gate.DefaultPolicy()
	own.Sigstore.TrustedRoot, own.Sigstore.PublicLog, own.Waive = ".github/own-root.json", true, []string{"network"}
	ceiling.Signers.Receipt = []gate.Signer{{Workflow: gate.ReceiptWorkflow}}
	narrowed, err := own.Under(ceiling)
	if err != nil || narrowed.Sigstore.TrustedRoot != "" || narrowed.Sigstore.PublicLog || len(narrowed.Waive) > 0 {
		t.Fatalf("%+v; %v", narrowed, err)
	}
	own.Signers.Receipt = []gate.Signer{{Key: "own"}}
	if _, err := own.Under(ceiling); err == nil {
		t.Fatal("a repository brought a signer of its own")
	}
}

func TestTaskRulesMatchWholeDestinations(t *testing.T) {
	policy, err := gate.ParsePolicy("org", []byte("version: 1\ntasks: {allow: [go, '*.Example.com', 'db.test:5432'], agents: [], images: ['ghcr.io/acme/**']}\n"))
	if err != nil {
		t.Fatal(err)
	}
	for use, want := range map[string]bool{
		"allow go": true, "allow npm": false, "allow a.example.com:443": true, "allow *.a.example.com:443": true, "allow example.com:443": false,
		"allow notexample.com:443": false, "allow a.example.com:22": false, "allow *.com:443": false, "allow db.test:5432": true, "allow db.test:443": false,
		"agents codex": false, "images ghcr.io/acme/ci:1": true, "images host": false, "read /srv": true,
	} {
		if key, item, _ := strings.Cut(use, " "); policy.Tasks[0].Permits(key, item) != want {
			t.Errorf("%s: want %v", use, want)
		}
	}
}
