package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

func TestARealRunThatWritesACredentialIsBlocked(t *testing.T) {
	const credential = "made-up-value-4471"
	for name, step := range map[string]string{
		"text":   `echo "made-up-$(echo value)-4471" >a.txt`,
		"binary": `printf '\0made-up-%s-4471\0' value >a.bin`,
		"report": `printf 'made-up-%s-4471' value | base64 >"$AIRLOCK_REPORTS/a"`,
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.NewRepo(t, map[string]string{".github/airlock.yml": `version: 1
remotes:
  status:
    upstream: https://status.invalid
    credential: {env: STATUS_TOKEN, header: Authorization}
    allow: ["GET /"]
steps:
  - run: |
      ` + step + "\n"})
			r.Env = []string{"STATUS_TOKEN=" + credential}
			var run struct {
				Entries []struct{ Result, Parcel string }
			}
			testkit.Must(t, json.Unmarshal([]byte(r.Airlock("run", "--json").Expect(1).Stdout), &run))
			data, err := os.ReadFile(run.Entries[0].Parcel)
			if testkit.Must(t, err); run.Entries[0].Result != "blocked" || bytes.Contains(data, []byte(credential)) || bytes.Contains(data, []byte("diff --git")) {
				t.Fatalf("got %+v", run)
			}
			gateRefuses(t, r, run.Entries[0].Parcel, "holds the value of a credential")
		})
	}
}
