package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

func TestJSONIsOneDocumentHoweverACommandEnds(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t, map[string]string{"a.txt": "not a parcel"})
	for _, c := range []struct {
		line, key string
		status    int
	}{
		{"--json --version", "version", 0},
		{"--json bogus", "error", 2},
		{"run --bogus --json", "error", 2},
		{"run --json", "error", 2},
		{"plan --json --config missing.yml", "error", 2},
		{"review --json", "error", 2},
		{"release --json missing.tar", "error", 2},
		{"check --json 1", "error", 2},
		{"verify --json a.txt", "reasons", 1},
		{"doctor --json --config missing.yml", "checks", 1},
		{"exec --json -- cat a.txt", "status", 0},
		{"exec --json -- grep absent a.txt", "status", 1},
	} {
		out := repo.Airlock(strings.Fields(c.line)...).Expect(c.status)
		var document map[string]json.RawMessage
		if err := json.Unmarshal([]byte(out.Stdout), &document); err != nil || document[c.key] == nil {
			t.Errorf("%s printed no single document with %q: %v\n%s", c.line, c.key, err, out.Stdout)
		}
	}
	if out := repo.Airlock("exec", "--bogus", "--", "ls", "--json").Expect(2); out.Stdout != "" {
		t.Errorf("the command's own --json was taken for Airlock's: %s", out.Stdout)
	}
}
