package config_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/testkit"
)

func reader(files map[string]string) func(string) ([]byte, error) {
	return func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}
}

func load(text string, o config.Options) (config.Plan, error) {
	return config.Load("", reader(map[string]string{config.DefaultFile: text, ".github/fix.md": "Fix it.\r\n", "empty.md": " \n"}), o)
}

func example(t testing.TB) string {
	data, err := os.ReadFile("testdata/every-key.yml")
	testkit.Must(t, err)
	return string(data)
}

func expectMisuse(t *testing.T, err error, phrase string) {
	t.Helper()
	if status, _ := fault.Classify(err); status != fault.Misuse || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want a misuse with %q", err, phrase)
	}
}

func TestTheFullExampleResolves(t *testing.T) {
	got, err := load(example(t), config.Options{})
	testkit.Must(t, err)
	none := config.Network{Name: "none"}
	deps := config.Network{Name: "deps", Presets: []string{"go"}, Hosts: []config.Host{
		{Name: "docs.example.com", Port: 443}, {Name: "dep.test", Port: 80, To: "127.0.0.1:8080"}}}
	plain := config.Mounts{Name: "default"}
	fixtures := config.Mounts{Name: "fixtures", Include: []string{"node_modules"}, Read: []config.ReadMount{{From: "/srv/fixtures", To: "/fixtures"}}}
	want := config.Plan{
		Name: "fix-issue", Source: config.DefaultFile, Digest: got.Digest, Files: []string{config.DefaultFile, ".github/fix.md"},
		Image: "host", Env: map[string]string{"CI": "true"}, Limits: config.DefaultLimits(),
		Entries: []config.Entry{
			{Name: "none.default", Network: none, Mounts: plain},
			{Name: "none.fixtures", Network: none, Mounts: fixtures, Unsupported: "fixtures are fetched"},
			{Name: "deps.default", Network: deps, Mounts: plain, RunsSteps: true},
			{Name: "deps.fixtures", Network: deps, Mounts: fixtures},
		},
		Remotes: []config.Remote{{Name: "status", Upstream: "https://status.example.com", Allow: []string{"GET /v1/services/*"}, MaxCalls: 100,
			Credential: &config.Credential{Env: "STATUS_TOKEN", Header: "Authorization", Prefix: "Bearer "}}},
		Services: []config.Service{{Name: "db", Image: "postgres:17", Port: 5432, Env: map[string]string{"POSTGRES_PASSWORD": "throwaway"}, Ready: "pg_isready"}},
		Setup:    &config.Setup{Run: "npm ci", Network: deps, CacheKey: []string{"package-lock.json"}, CachePaths: []string{"node_modules"}},
		Context:  "issue",
		Steps: []config.Step{
			{Name: "claude-code", Agent: &config.Agent{Preset: "claude-code", Prompt: []byte("Fix it.\r\n")}},
			{Name: "step 2", Run: `npm test > "$AIRLOCK_REPORTS/test.txt"`},
		},
		Validate: "npm test", MayChange: []string{"src/**"}, RequiredReports: []string{"test.txt"},
	}
	if !reflect.DeepEqual(got, want) || len(got.Digest) != 64 {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func TestOnlyTheDefaultFileMayBeMissing(t *testing.T) {
	plan, err := config.Load(config.DefaultFile, reader(nil), config.Options{})
	testkit.Must(t, err)
	if !slices.Equal(plan.EntryNames(), []string{"none.default"}) || plan.Source != "" || plan.Limits != (config.Limits{}) {
		t.Errorf("default plan: %+v", plan)
	}
	expectMisuse(t, plan.Runnable(), "no steps")
	_, err = config.Load("nightly.yml", reader(nil), config.Options{})
	expectMisuse(t, err, "nightly.yml does not exist")
	_, err = config.Load("", reader(map[string]string{".github/airlock.yaml": "version: 1"}), config.Options{})
	expectMisuse(t, err, "is named .github/airlock.yaml")
	_, err = load("", config.Options{})
	expectMisuse(t, err, "version: this key is required")
}

func TestEachMistakeIsNamedAlone(t *testing.T) {
	allow := func(rule string) string { return "matrix: {network: [n]}\nnetworks: {n: {allow: [" + rule + "]}}\n" }
	mounts := func(body string) string { return "matrix: {mounts: [m]}\nmounts: {m: {" + body + "}}" }
	remote := func(upstream, more string) string {
		return "remotes: {r: {upstream: '" + upstream + "', allow: [GET /x], " + more + "}}"
	}
	const token = "credential: {env: T, header: Authorization}"
	for _, c := range [][2]string{
		{"name: fix the bug", `as in "fix-the-bug"`},
		{"image: Node 22", "is not an image"},
		{"env: {AIRLOCK_REPORTS: x}", "Airlock's own"},
		{"env: {PATH: /x}", "sets PATH itself"},
		{"env: {A-B: x}", "not a variable's name"},
		{"env: {T: '${{ secrets.T }}'}", "not expanded"},
		{"limits: {cpus: 0}", "too small"},
		{"limits: {memory: 4MiB}", "limits.memory: a sandbox needs at least 8MiB"},
		{"limits: {processes: 4}", "limits.processes: a sandbox needs at least 10"},
		{"limits: {storage: 1MiB}", "limits.storage: a sandbox needs at least 4MiB"},
		{"networks: {deps: {allow: [go]}}", "networks.deps: nothing uses it"},
		{"mounts: {ro: {checkout: read}}", "mounts.ro: nothing uses it"},
		{"networks: {deps: {}}\nmatrix: {network: [dpes]}", `3:20: matrix.network[0]: "dpes" is not a key of networks; did you mean "deps"?`},
		{"networks: {deps: {}}\nsetup: {run: x, network: dep}", `did you mean "deps"?`},
		{"networks: {none: {allow: [go]}}", "built in"},
		{"networks: {a.b: {}}\nmatrix: {network: [a.b]}", `as in "a-b"`},
		{"matrix: {network: [none, none]}", "listed twice"},
		{"matrix: {network: []}", "list is empty"},
		{"matrix: {run: []}", "list is empty"},
		{"matrix: {run: [none]}", `"none.default"`},
		{"matrix: {run: [none.default], unsupported: [{network: none, mounts: default, reason: x}]}", "declared unsupported"},
		{"matrix: {unsupported: [{network: none, mounts: default}]}", "reason: this key is required"},
		{allow("nmp"), `did you mean "npm"?`},
		{allow("'https://example.com/'"), "is not a host"},
		{allow("'*'"), "wildcard"},
		{allow("'*.com'"), "wildcard"},
		{allow("'a.*.com'"), "wildcard"},
		{allow("'example.com:0'"), "want a port"},
		{allow("10.0.0.1"), `to: "10.0.0.1:443"`},
		{allow("'localhost:80'"), `to: "127.0.0.1:80"`},
		{allow("169.254.169.254"), "never be allowed"},
		{allow("{host: a.test, to: '169.254.169.254:80'}"), "never be allowed"},
		{allow("{host: a.test, to: '[::ffff:169.254.169.254]:80'}"), "never be allowed"},
		{allow("{host: a.test, to: '[fd00:ec2::254]:80'}"), "never be allowed"},
		{allow("{host: a.test, to: 127.0.0.1}"), "want HOST:PORT"},
		{allow("{hots: a.test}"), `did you mean "host"?`},
		{allow("a.test, {host: a.test, to: '127.0.0.1:1'}"), "already listed"},
		{allow("r.airlock.internal"), "kept for remotes"},
		{allow("API.example.com.") + remote("https://api.example.com", ""), "would bypass"},
		{allow("'*.example.com'") + remote("https://a.b.Example.com/v1", ""), "would bypass"},
		{allow("{host: a.test, to: '127.0.0.1:81'}") + remote("http://127.0.0.1:81", ""), "would bypass"},
		{allow("{host: a.test, to: 'localhost:81'}") + remote("http://127.0.0.1:81", ""), "would bypass"},
		{"remotes: {r: {upstream: 'https://a.test', allow: ['GET /items/{id}']}}", "write * in its place"},
		{allow("'*.anthropic.com'") + "steps: [{agent: claude-code}]", "would bypass"},
		{allow("gw.example.com") + "steps: [{agent: codex, upstream: 'https://gw.example.com'}]", "would bypass"},
		{remote("http://169.254.169.254", ""), "never be allowed"},
		{remote("http://api.example.com", token), "unencrypted"},
		{remote("api.example.com", ""), "want a URL"},
		{remote("https://u:hunter2@example.com", ""), "may not hold a login"},
		{remote("https://example.com", "credential: {env: sk-hunter2, header: A}"), "never the secret itself"},
		{remote("https://example.com", "credential: {env: T, header: host}"), "cannot carry"},
		{"remotes: {r: {upstream: 'https://example.com', allow: [/x]}}", "remotes.r.allow[0]"},
		{mounts("include: [../x]"), "not a path inside"},
		{mounts("include: [a/../..]"), "not a path inside"},
		{mounts("include: [.]"), "not a path inside"},
		{mounts("include: [a/.GIT/config]"), "is in .git"},
		{mounts("read: [{from: ~/x, to: /x}]"), "absolute path"},
		{mounts("read: [{from: /srv, to: /x/../usr/bin}]"), "overlaps /usr"},
		{mounts("read: [{from: /srv, to: /}]"), "overlaps"},
		{mounts("read: [{from: /srv, to: /x}, {from: /opt, to: /x/y}]"), "overlaps /x"},
		{"services: {db: {port: 1}}", "needs an image"},
		{"services: {DB: {port: 1, run: x}}", `as in "db"`},
		{"setup: {run: x, cache: {paths: [~/../x]}}", "inside the home folder"},
		{"steps: [{name: x}]", "needs run or agent"},
		{"steps: [{rnu: x}]", `did you mean "run"?`},
		{"steps: [{run: x, agent: codex}]", "either run or agent"},
		{"steps: [{run: x, model: y}]", "only an agent step"},
		{"steps: [{run: ' '}]", "is empty"},
		{"steps: [{agent: claude}]", `did you mean "claude-code"?`},
		{"steps: [{agent: codex, prompt: a, prompt-file: b}]", "keep one"},
		{"steps: [{agent: codex, prompt-file: gone.md}]", "does not exist"},
		{"steps: [{agent: codex, prompt-file: empty.md}]", "is empty"},
		{"steps: [{agent: codex, prompt-file: /etc/hostname}]", "not a path inside"},
		{"probes: [{name: a, boundary: netwrk, run: x}]", `did you mean "network"?`},
		{"may-change: []", "list is empty"},
		{"may-change: ['!src']", "not a pattern"},
		{"may-change: ['src/[']", "not a pattern"},
		{"reports: {require: [../x]}", "not a path inside"},
	} {
		t.Run(c[0], func(t *testing.T) {
			_, err := load("version: 1\n"+c[0], config.Options{})
			expectMisuse(t, err, c[1])
			if err != nil && (strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter2")) {
				t.Errorf("want one mistake and no secret, got %v", err)
			}
		})
	}
}

func TestASchemeWithoutItsSpaceGetsOne(t *testing.T) {
	for written, want := range map[string]string{"Bearer": "Bearer ", "'Bearer '": "Bearer ", "key=": "key="} {
		plan, err := load("version: 1\nremotes: {r: {upstream: 'https://a.test', allow: [GET /], credential: {env: T, header: Authorization, prefix: "+written+"}}}", config.Options{})
		if err != nil || plan.Remotes[0].Credential.Prefix != want {
			t.Errorf("%s gave %+v, %v", written, plan.Remotes, err)
		}
	}
}

func TestSelectSuggestsTheNearestEntry(t *testing.T) {
	plan, err := load(example(t), config.Options{})
	testkit.Must(t, err)
	some, err := plan.Select([]string{"deps.default", "none.default", "deps.default"})
	testkit.Must(t, err)
	if !slices.Equal(some.EntryNames(), []string{"none.default", "deps.default"}) || len(plan.Entries) != 4 {
		t.Errorf("selected %v of %v", some.EntryNames(), plan.EntryNames())
	}
	_, err = plan.Select([]string{"deps.defualt"})
	expectMisuse(t, err, `did you mean "deps.default"?`)
}

func TestAPassedPromptReachesTheRightAgent(t *testing.T) {
	passed := config.Options{Prompt: []byte("-new $x")}
	plan, err := load("version: 1\nsteps: [{agent: codex, prompt: old}]", passed)
	if err != nil || string(plan.Steps[0].Agent.Prompt) != "-new $x" {
		t.Errorf("lone agent: %+v, %v", plan, err)
	}
	const two = "version: 1\nsteps: [{agent: codex, prompt: own}, {agent: gemini%s}]"
	plan, err = load(fmt.Sprintf(two, ""), passed)
	if err != nil || string(plan.Steps[0].Agent.Prompt) != "own" || string(plan.Steps[1].Agent.Prompt) != "-new $x" {
		t.Errorf("two agents: %+v, %v", plan, err)
	}
	_, err = load(fmt.Sprintf(two, ", prompt: too"), passed)
	expectMisuse(t, err, "every agent has its own")
	plan, err = load(fmt.Sprintf(two, ""), config.Options{})
	testkit.Must(t, err)
	expectMisuse(t, plan.Runnable(), "step 2 (gemini) has no prompt")
}

func TestInlineTasksKeepTheirTextAndPassTheSameChecks(t *testing.T) {
	texts := rapid.String().Filter(func(s string) bool { return strings.TrimSpace(s) != "" && !strings.Contains(s, "\x00") })
	for seed := range 1000 {
		text := []string{"", "“", "! ", "null", "\u2028", "a \u2029 \u202e", "\u0085\ufeff"}[seed%7] + texts.Example(seed)
		plan, err := config.Load("", reader(nil), config.Options{Inline: config.Inline{Run: text, Agent: "codex", Prompt: text, Allow: "go, a.test\nnpm"}})
		if err != nil || string(plan.Steps[0].Agent.Prompt) != text || plan.Steps[1].Run != text || len(plan.Entries[0].Network.Presets) != 2 {
			t.Fatalf("%q: %+v, %v", text, plan, err)
		}
	}
	_, err := config.Load("", reader(nil), config.Options{Inline: config.Inline{Run: "x", Allow: "nmp"}})
	expectMisuse(t, err, `the Action's inputs: allow[0]: "nmp"`)
	_, err = load("version: 1", config.Options{Inline: config.Inline{Allow: "go"}})
	expectMisuse(t, err, "for a task with no file")
}

func FuzzLoad(f *testing.F) {
	f.Add(example(f))
	f.Add("version: 1\nprobes: [{name: a, boundary: network, run: x, must-fail: true}]\nsteps: [{agent: codex, upstream: 'http://gw:1/a', args: [b]}]")
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := load(text, config.Options{})
		if err != nil {
			expectMisuse(t, err, config.DefaultFile)
			return
		}
		if _, err := json.Marshal(plan); err != nil || len(plan.Entries) == 0 || plan.Limits.Time > 100*366*24*time.Hour {
			t.Fatalf("accepted %+v, %v", plan, err)
		}
		for _, entry := range plan.Entries {
			if entry.Name != entry.Network.Name+"."+entry.Mounts.Name || strings.Count(entry.Name, ".") != 1 || strings.ContainsAny(entry.Name, "/ \n") {
				t.Fatalf("accepted the entry %+v", entry)
			}
		}
	})
}
