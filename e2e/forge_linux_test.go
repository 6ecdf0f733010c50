package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
)

const pinnedAction = "acme/airlock@0123456789abcdef0123456789abcdef01234567"

// forge is a repository on the fake GitHub that `airlock init` set up. Its jobs
// run as the Action would run them, each with the permissions that init gave it.
type forge struct {
	*fakehub.Repo
	t     *testing.T
	hub   *fakehub.Hub
	work  *testkit.Repo
	issue *fakehub.Thread
	keys  string
	// run, attempt and ref are those of the next job; inputs are added to every job's.
	run     int64
	attempt int
	ref     string
	inputs  map[string]string
}

type with = map[string]string

func newForge(t *testing.T, task string, init ...string) *forge {
	f := &forge{t: t, hub: fakehub.New(t), work: testkit.NewRepo(t, with{"README.md": "hello\n"}), run: 100, attempt: 1, ref: "refs/heads/main", inputs: with{}}
	if !strings.Contains(strings.Join(init, " "), "--public") {
		init = append(init, "--private")
	}
	var written struct{ Keys string }
	testkit.Must(t, json.Unmarshal([]byte(f.work.Airlock(append([]string{"init", "--json", "--action", pinnedAction}, init...)...).Expect(0).Stdout), &written))
	f.work.Commit(with{".github/airlock.yml": "version: 1\nname: fix\n" + task})
	f.keys, f.Repo = written.Keys, f.hub.NewRepo("shop").Init(f.work)
	f.Private = f.keys != ""
	f.Roles = with{"ann": "write", "max": "maintain", "ada": "admin", "tom": "triage"}
	f.issue = f.Open(fakehub.Thread{Title: "The greeting is wrong", Body: "Say goodbye.", Author: "outsider"})
	f.work.Env = []string{"GITHUB_API_URL=" + f.hub.API, "GH_TOKEN=" + f.hub.Token("max")}
	return f
}

func stepsOf(script string) string { return fmt.Sprintf("steps: [{run: %q}]\n", script) }

// push commits files on main.
func (f *forge) push(files with) {
	f.work.Git("checkout", "-q", "main")
	f.work.Commit(files)
	f.work.Git("push", "-q", "origin", "main")
}

// amendPolicy replaces a part of the policy on main or, given no old text, adds to it.
func (f *forge) amendPolicy(old, text string) {
	policy := f.Git("show", "main:.github/airlock-gate.yml") + "\n"
	if old == "" {
		policy += text
	}
	f.push(with{".github/airlock-gate.yml": strings.Replace(policy, old, text, min(len(old), 1))})
}

// onBranch does a person's work on a branch, which starts at main if it is new, and pushes it.
func (f *forge) onBranch(branch string, work func()) {
	start := "main"
	if len(f.Refs("refs/heads/"+branch)) > 0 {
		start = branch
	}
	f.work.Git("fetch", "-q", f.Dir, start)
	f.work.Git("checkout", "-q", "--detach", "FETCH_HEAD")
	work()
	f.work.Git("push", "-q", "-f", "origin", "HEAD:refs/heads/"+branch)
	f.work.Git("checkout", "-q", "main")
}

func (f *forge) token(workflow, job string) string {
	var file struct {
		Jobs map[string]struct{ Permissions map[string]string }
	}
	testkit.Must(f.t, yaml.Unmarshal([]byte(f.Git("show", "main:.github/workflows/"+workflow)), &file))
	permissions := []string{"metadata: read"}
	for scope, level := range file.Jobs[job].Permissions {
		permissions = append(permissions, scope+": "+level)
	}
	return f.hub.Token(fakehub.Bot, permissions...)
}

func (f *forge) key(name string) string {
	key, err := os.ReadFile(filepath.Join(f.keys, name+".key"))
	testkit.Must(f.t, err)
	return string(key)
}

// jobStep is one use of the Action.
type jobStep struct {
	testkit.Outcome
	cmd     *exec.Cmd
	temp    string
	outputs with
	summary string
}

func (f *forge) prepare(command string, event fakehub.Event, inputs with) *jobStep {
	s := &jobStep{temp: f.t.TempDir(), cmd: f.work.Command(testkit.Binary(f.t), "action")}
	s.cmd.Dir = f.t.TempDir()
	all := with{"command": command}
	switch command {
	case "run", "test":
		f.work.Git("clone", "-q", "--depth=1", "file://"+f.Dir, s.cmd.Dir)
		f.work.Git("-C", s.cmd.Dir, "remote", "set-url", "origin", f.URL())
		all["token"] = f.token("airlock.yml", "run")
	case "plan":
		all["token"] = f.token("airlock.yml", "plan")
	case "seal":
		all["token"], all["signing-key"] = f.token("airlock.yml", "seal"), f.key("seal")
	case "release":
		all["token"], all["signing-key"] = f.token("airlock-release.yml", "release"), f.key("receipt")
	case "check":
		all["token"] = f.token("airlock-gate.yml", "gate")
	}
	maps.Copy(all, f.inputs)
	maps.Copy(all, inputs)
	for name, value := range all {
		s.cmd.Env = append(s.cmd.Env, "INPUT_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	s.cmd.Env = append(s.cmd.Env, "GH_TOKEN=", "GITHUB_ACTIONS=true", "GITHUB_SERVER_URL="+f.hub.URL, "GITHUB_REPOSITORY="+f.FullName(),
		fmt.Sprint("GITHUB_REPOSITORY_ID=", f.ID), fmt.Sprint("GITHUB_RUN_ID=", f.run), fmt.Sprint("GITHUB_RUN_ATTEMPT=", f.attempt),
		"GITHUB_REF="+f.ref, "GITHUB_SHA="+f.Git("rev-parse", "main"), "GITHUB_ACTOR="+event.Sender,
		"GITHUB_EVENT_NAME="+event.Name, "GITHUB_EVENT_PATH="+event.Path, "RUNNER_TEMP="+s.temp, "AIRLOCK_HOME="+f.t.TempDir(),
		"GITHUB_OUTPUT="+s.temp+"/output", "GITHUB_STEP_SUMMARY="+s.temp+"/summary")
	return s
}

// finish runs the step, and uploads what action.yml would.
func (f *forge) finish(s *jobStep) *jobStep {
	f.t.Helper()
	s.Outcome, s.outputs = testkit.Run(f.t, s.cmd), with{}
	written, _ := os.ReadFile(s.temp + "/output")
	for _, match := range regexp.MustCompile(`(?m)^([\w-]+)<<\w+\n(.*)\n\w+$`).FindAllStringSubmatch(string(written), -1) {
		s.outputs[match[1]] = match[2]
	}
	summary, _ := os.ReadFile(s.temp + "/summary")
	s.summary = string(summary)
	if name := s.outputs["artifact-name"]; name != "" {
		f.Upload(f.run, name, filesIn(f.t, s.outputs["artifact-path"]))
	}
	return s
}

func filesIn(t *testing.T, dir string) map[string][]byte {
	listed, err := os.ReadDir(dir)
	testkit.Must(t, err)
	files := map[string][]byte{}
	for _, file := range listed {
		files[file.Name()], err = os.ReadFile(filepath.Join(dir, file.Name()))
		testkit.Must(t, err)
	}
	return files
}

func (f *forge) step(command string, event fakehub.Event, inputs with) *jobStep {
	f.t.Helper()
	return f.finish(f.prepare(command, event, inputs))
}

// propose runs and seals the task in a new run, and returns the digests that wait.
func (f *forge) propose(event fakehub.Event) string {
	f.t.Helper()
	f.run++
	f.step("run", event, nil).Expect(0)
	sealed := f.step("seal", event, nil)
	sealed.Expect(0)
	return sealed.outputs["digest"]
}

func (f *forge) labeled() fakehub.Event { return f.Labeled(f.issue, "ann", "airlock") }

func (f *forge) comment(who, body string) *jobStep {
	f.t.Helper()
	return f.step("release", f.Commented(f.issue, who, "created", body), nil)
}

func (f *forge) approve(digest string) *jobStep {
	f.t.Helper()
	return f.comment("max", "/airlock approve "+digest)
}

func (f *forge) check(pull *fakehub.Thread) *jobStep {
	f.t.Helper()
	return f.step("check", f.Pushed(pull, false), nil)
}

// expectReleases counts Airlock's branches, the receipts and the pull requests.
func (f *forge) expectReleases(branches, receipts, pulls int) {
	f.t.Helper()
	if got, want := [3]int{len(f.Refs("refs/heads/airlock/")), len(f.Refs("refs/airlock/receipts/")), len(f.Pulls())}, [3]int{branches, receipts, pulls}; got != want {
		f.t.Fatalf("branches, receipts and pull requests: %v, want %v", got, want)
	}
}

func expectSaid(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is missing from:\n%s", phrase, text)
		}
	}
}
