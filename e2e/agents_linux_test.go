package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/ocitest"
)

const (
	modelKey    = "made-up-model-key-5c1d8e0a7b"
	fixGreeting = "echo hello >greeting.txt"
)

func agentStep(preset string, model *scriptedModel, more string) string {
	// With no model named, Gemini first asks another model to pick one.
	name := map[string]string{"claude-code": "claude-sonnet-4-5", "codex": "gpt-5", "gemini": "gemini-2.5-pro"}[preset]
	return fmt.Sprintf("steps:\n  - {agent: %s, model: %s, upstream: %q, %s}\n", preset, name, model.URL, more)
}

func forEachAgent(t *testing.T, test func(t *testing.T, preset, keyVariable string)) {
	for preset, variable := range map[string]string{"claude-code": "ANTHROPIC_API_KEY", "codex": "AIRLOCK_MODEL_KEY", "gemini": "GEMINI_API_KEY"} {
		t.Run(preset, func(t *testing.T) { test(t, preset, variable) })
	}
}

func TestRealAgentsFixAFileWithoutTheKey(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	prompt := "--not-a-flag " + strings.Repeat("Fix \"it\", for $USER's `sake` \\ <ü>.\n", 8500) + "End."
	forEachAgent(t, func(t *testing.T, preset, keyVariable string) {
		model := newScriptedModel(t, fixGreeting+"; "+searchCommand)
		repo := netRepo(t, searchControl(modelKey)+agentStep(preset, model, "prompt-file: fix.md"),
			map[string]string{"greeting.txt": "helo\n", "fix.md": prompt, "search.sh": searchFor(modelKey)})
		repo.Env = append(repo.Env, keyVariable+"="+modelKey)
		run := runToParcel(t, repo, 0)
		if patch := run.members["patch.diff"]; !strings.Contains(patch, "\n+hello\n") || strings.Count(patch, "diff --git") != 1 {
			t.Errorf("the patch is %q", patch)
		}
		if keys := slices.Compact(model.keys); !slices.Equal(keys, []string{modelKey}) || !model.heard(prompt) {
			t.Errorf("the server saw the keys %q; the whole prompt: %v", keys, model.heard(prompt))
		}
		log := run.members["logs/step-1.log"]
		if !strings.Contains(log, fixGreeting) || strings.Contains(log, `"type"`) || run.members["reports/"+preset+"-message.md"] != modelSignOff+"\n" {
			t.Errorf("the log is %q, and the report %q", log, run.members["reports/"+preset+"-message.md"])
		}
		if usage := run.record.Activity.Usage; len(usage) != 1 || usage[0].InputTokens != 200 || usage[0].OutputTokens != 40 {
			t.Errorf("the usage is %+v", usage)
		}
		t.Log(log)
		mustFindNothing(t, run)
		run.mustNotHold(t, modelKey)
		run.mustHaveNoDenial(t)
	})
}

func TestAnAgentsErrorFailsTheStepWithItsReason(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	forEachAgent(t, func(t *testing.T, preset, keyVariable string) {
		model := newScriptedModel(t, fixGreeting)
		repo := netRepo(t, agentStep(preset, model, "prompt: Fix it., max-tokens: 100"), nil)
		repo.Env = append(repo.Env, keyVariable+"="+modelKey)
		if record := runToParcel(t, repo, 1).record; record.Result != "step-failed" || !strings.Contains(record.Reason, "max-tokens is 100") || len(model.keys) != 1 {
			t.Errorf("%s after %d calls: %s", record.Result, len(model.keys), record.Reason)
		}
	})
}

func TestAnAgentsShellCannotUseProviderTools(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	model := newScriptedModel(t, `for call in v1/responses v1/files; do curl -s -d '{"tools":[{"type":"web_search"}]}' codex.model.airlock.internal/$call; done >/reports/tried.txt`)
	repo := netRepo(t, agentStep("codex", model, "prompt: Try., key-env: MY_KEY"), nil)
	repo.Env = append(repo.Env, "MY_KEY="+modelKey, "AIRLOCK_MODEL_KEY=another-made-up-key")
	tried := runToParcel(t, repo, 0).members["reports/tried.txt"]
	if !strings.Contains(tried, "provider-tools: [web]") || !strings.Contains(tried, "no route for POST /v1/files") || !slices.Equal(model.keys, []string{modelKey, modelKey}) {
		t.Fatalf("the server saw %q; the shell saw %s", model.keys, tried)
	}
}

func TestAnAgentRunsInAnImageThatLacksIt(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	registry, model := ocitest.NewRegistry(t), newScriptedModel(t, fixGreeting)
	image := registry.Push("tiny:1", ocitest.Image(t, v1.Config{}, ocitest.Busybox(t)))
	repo := netRepo(t, "image: "+image+"\n"+agentStep("codex", model, "prompt: Fix it."), nil)
	repo.Env = append(repo.Env, "OPENAI_API_KEY="+modelKey, "DOCKER_CONFIG="+registry.DockerConfig)
	if run := runToParcel(t, repo, 0); !strings.Contains(run.members["patch.diff"], "\n+hello\n") {
		t.Fatal(run.Stderr)
	}
}

// The package here is a stand-in, which exits 0 after it has reported an error.
func TestAMissingAgentIsInstalledInASandboxOnce(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	native := "@openai/codex-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	manifests := map[string]string{
		"@openai/codex": `"optionalDependencies":{"` + native + `":"0.177.4"},"scripts":{"postinstall":"exit 1"},`,
		native:          "",
	}
	var requests atomic.Int64
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		requests.Add(1)
		name, isTarball := strings.CutSuffix(request.URL.Path[1:], "/-/package.tgz")
		manifest := fmt.Sprintf(`{%s"name":%q,"version":"0.177.4","dist":{"tarball":"http://%s/%s/-/package.tgz"}}`, manifests[name], name, request.Host, name)
		if isTarball {
			w.Write(tarballOf(map[string]string{
				"package/package.json":       manifest,
				"package/vendor/a/bin/codex": "#!/bin/sh\necho '{\"type\":\"turn.failed\",\"error\":{\"message\":\"out of ideas\"}}'\n",
			}))
		} else {
			fmt.Fprintf(w, `{"name":%q,"versions":{"0.177.4":%s}}`, name, manifest)
		}
	}))
	defer registry.Close()
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, "codex"))
		return err == nil
	})
	repo := netRepo(t, "steps: [{agent: codex, prompt: Fix it.}]\n", nil)
	repo.Env = append(repo.Env, "OPENAI_API_KEY="+modelKey, "npm_config_registry="+registry.URL, "PATH="+strings.Join(path, ":"))
	for _, installs := range []bool{true, false} {
		requests.Store(0)
		if run := runToParcel(t, repo, 1); !strings.Contains(run.record.Reason, "out of ideas") || (requests.Load() > 0) != installs {
			t.Fatalf("after %d requests: %s\n%s", requests.Load(), run.record.Reason, run.Stderr)
		}
	}
}

// The program here is a stand-in for one that is installed as a single file among others.
func TestOnlyTheAgentsOwnFileEntersAndItsReportCannotBeRedirected(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "neighbour"), nil, 0o644))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "agent"), []byte(`#!/bin/sh
ls "${0%/*}" >/reports/seen.txt
ln -s `+dir+`/written /reports/claude-code-message.md
echo '{"type":"result","subtype":"success","result":"Done."}'
`), 0o755))
	bin := t.TempDir()
	testkit.Must(t, os.Symlink(filepath.Join(dir, "agent"), filepath.Join(bin, "claude")))
	repo := netRepo(t, "steps: [{agent: claude-code, prompt: Look., upstream: 'http://127.0.0.1:9'}, {run: 'rm /reports/*.md'}]\n", nil)
	repo.Env = append(repo.Env, "ANTHROPIC_API_KEY="+modelKey, "PATH="+bin+":"+os.Getenv("PATH"))
	run := runToParcel(t, repo, 0)
	if _, err := os.Stat(filepath.Join(dir, "written")); err == nil || run.members["reports/seen.txt"] != "agent\n" {
		t.Fatalf("the link was followed (%v), or the agent saw %q", err, run.members["reports/seen.txt"])
	}
}
