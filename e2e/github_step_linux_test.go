package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
)

func TestAPlainRunStepChecksItsStarter(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	plain := func(event fakehub.Event, token string) *jobStep {
		s := f.prepare("run", event, nil)
		s.cmd.Args = append(s.cmd.Args[:1], "run")
		s.cmd.Env = append(s.cmd.Env, "GITHUB_TOKEN="+token, "STATUS_TOKEN=made-up-for-this-test")
		return f.finish(s)
	}
	token := f.token("airlock.yml", "run")
	plain(f.Labeled(f.issue, "tom", "airlock"), token).Expect(1, "takes write access")
	if s := plain(f.labeled(), token); strings.Contains(s.Expect(0, "changed").Stdout, "::warning") {
		t.Fatalf("a checked run warned:\n%s", s.Stdout)
	}

	stranger := f.Commented(f.issue, "outsider", "created", "/airlock run")
	payload, err := os.ReadFile(stranger.Path)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(stranger.Path, []byte(strings.ReplaceAll(string(payload), `"OWNER"`, `"NONE"`)), 0o600))
	plain(stranger, "").Expect(0, "::warning", "changed")
	f.push(with{".github/airlock.yml": "version: 1\n" + stepsOf(goodbye) +
		"remotes: {status: {upstream: 'https://status.test', credential: {env: STATUS_TOKEN, header: X-Key}, allow: [GET /]}}\n"})
	plain(stranger, "").Expect(1, "shows outsider as an outsider")
	plain(f.labeled(), "").Expect(0, "::warning", "changed")
}

func TestARunWithFewOfTheRunnersVariables(t *testing.T) {
	t.Parallel()
	repo := taskRepo(t, stepsOf("echo two > a.txt"))
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("Airlock called %s", r.URL) }))
	defer api.Close()
	repo.Env = []string{"GITHUB_ACTIONS=true", "GITHUB_API_URL=" + api.URL, "GH_TOKEN=made-up-for-this-test"}
	entry := printedEntries(t, repo.Airlock("run", "--json").Expect(0, "does not seal").Stdout)[0]
	repo.Airlock("approve", entry.Digest).Expect(1, "unsealed")
	for _, command := range []string{"seal", "approve", "release"} {
		repo.Airlock(command, entry.Digest).Expect(0)
	}

	repo.Write(map[string]string{"new.yml": "version: 1\n" + stepsOf("true")})
	repo.Airlock("run", "--config", "new.yml").Expect(2, "read from the workflow's commit")
	repo.Env = append(repo.Env, "GITHUB_EVENT_NAME=issues")
	repo.Airlock("run").Expect(2, "$GITHUB_ACTOR")
}
