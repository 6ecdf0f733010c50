package e2e

import (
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
