package e2e

import (
	"testing"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/testkit/parcels"
)

func TestTheNewerOfTheLocalAndTheFetchedPolicyCounts(t *testing.T) {
	upstream := gateRepo(t)
	clone := *upstream
	clone.Dir = t.TempDir()
	upstream.Git("clone", "-q", "-c", "user.name=T", "-c", "user.email=t@example.com", ".", clone.Dir)
	clone.Commit(map[string]string{"b.txt": "not pushed\n"})
	p := parcels.Sealed(t, &clone, gateEdit)

	upstream.Commit(map[string]string{gate.PolicyPath: "version: 1\npaths: {deny: [a.txt]}\n"})
	clone.Git("fetch", "-q")
	clone.Airlock("approve", p.Digest).Expect(1, "paths.deny")

	clone.Commit(map[string]string{gate.PolicyPath: "version: 1\n"})
	clone.Airlock("approve", p.Digest).Expect(2, "different gate policies", "origin/main")

	clone.Git("merge", "-q", "-s", "ours", "origin/main")
	clone.Airlock("approve", p.Digest).Expect(0)
}

func TestAFetchedChangeToTheTrustRootCounts(t *testing.T) {
	upstream := gateRepo(t)
	upstream.Commit(map[string]string{gate.PolicyPath: "version: 1\nsigstore: {trusted-root: .github/root.json}\n", ".github/root.json": "{}"})
	clone := *upstream
	clone.Dir = t.TempDir()
	upstream.Git("clone", "-q", ".", clone.Dir)
	p := parcels.Sealed(t, &clone, gateEdit)
	upstream.Git("rm", "-q", ".github/root.json")
	upstream.Commit(nil)
	clone.Git("fetch", "-q")
	clone.Airlock("approve", p.Digest).Expect(2, `no file ".github/root.json"`, "origin/main")
}

func TestATaskFileOutsideASparseCheckoutIsNotTakenForNone(t *testing.T) {
	r := gateRepo(t)
	r.Commit(map[string]string{".github/airlock.yml": "version: 1\nname: mine\n"})
	r.Git("sparse-checkout", "set", "src")
	r.Airlock("plan").Expect(2, "git sparse-checkout add .github")
	r.Git("sparse-checkout", "add", ".github")
	r.Airlock("plan").Expect(0, "mine")
}
