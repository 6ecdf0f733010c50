package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/parcels"
)

func TestVerifyAsksThePolicyAboutAnotherMachinesSeal(t *testing.T) {
	r := gateRepo(t)
	p := parcels.Sealed(t, r, gateEdit)
	keyFile := filepath.Join(r.Home, "keys", "seal.pub")
	key, err := os.ReadFile(keyFile)
	testkit.Must(t, err)
	elsewhere := *r
	elsewhere.Home = t.TempDir()

	elsewhere.Airlock("verify", p.Path).Expect(1, "unknown key")
	elsewhere.Airlock("verify", p.Path, "--key", keyFile).Expect(0, "Verified")
	r.Commit(map[string]string{gate.PolicyPath: "version: 1\nsigners:\n  seal:\n    - key: |\n        " + strings.ReplaceAll(string(key), "\n", "\n        ")})
	elsewhere.Airlock("verify", p.Path).Expect(0, "Verified")

	r.Commit(map[string]string{gate.PolicyPath: "version: 1\npath: {}\n"})
	elsewhere.Airlock("verify", p.Path).Expect(2, gate.PolicyPath)
	r.Airlock("verify", p.Path).Expect(0, "Verified")
	r.Airlock("approve", p.Path).Expect(2, gate.PolicyPath)
}

func TestVerifyRefusesThisMachinesSealInAnotherRepository(t *testing.T) {
	r := gateRepo(t)
	r.Git("remote", "add", "origin", "https://git.example.com/team/one.git")
	p := parcels.Sealed(t, r, gateEdit)
	r.Airlock("verify", p.Path).Expect(0, "Verified")
	r.Airlock("verify", p.Path, "--repository-id", "7").Expect(1, "is for the repository")
	r.Git("remote", "set-url", "origin", "https://git.example.com/team/two.git")
	r.Airlock("verify", p.Path).Expect(1, "is for the repository")
	r.Git("remote", "remove", "origin")
	r.Airlock("verify", p.Path).Expect(1, "is for the repository")
}
