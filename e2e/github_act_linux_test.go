package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
	"github.com/airlock-action/airlock/internal/testkit/sigstore"
)

// actor runs a forge's workflows with act, which runs the real action.yml.
type actor struct {
	*forge
	action   string
	sigstore *sigstore.Stack
}

// copyAction returns the Action's files with a list of releases.
func copyAction(t *testing.T, releases string) string {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir+"/action", os.DirFS(testkit.ModuleRoot(t)+"/action")))
	definition, err := os.ReadFile(testkit.ModuleRoot(t) + "/action.yml")
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(dir+"/action.yml", definition, 0o644))
	testkit.Must(t, os.WriteFile(dir+"/action/releases.txt", []byte(releases), 0o644))
	return dir
}

// publish serves a release whose program starts the built binary, and returns its lines for releases.txt.
func publish(t *testing.T, hub *fakehub.Hub) (releases string) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(dir+"/airlock", fmt.Appendf(nil, "#!/bin/sh\nexec %q \"$@\"\n", testkit.Binary(t)), 0o755))
	archive := []byte(testkit.Run(t, exec.Command("tar", "-czC", dir, "airlock")).Expect(0).Stdout)
	for _, arch := range []string{"amd64", "arm64"} {
		path := "/releases/airlock_v1_linux_" + arch + ".tar.gz"
		hub.Files[path] = archive
		releases += fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), hub.URL+path)
	}
	return releases
}

func newActor(f *forge) *actor { return &actor{forge: f, action: copyAction(f.t, publish(f.t, f.hub))} }

// act ignores permissions, so the token has those of the workflow's most trusted job.
func (a *actor) act(workflow, job string, event fakehub.Event) testkit.Outcome {
	a.t.Helper()
	a.run++
	home, standIns := a.t.TempDir(), filepath.Join(testkit.ModuleRoot(a.t), "testdata", "actions")
	server := strings.TrimPrefix(a.hub.URL, "http://")
	args := []string{
		event.Name, "-W", ".github/workflows/" + workflow, "-e", event.Path, "-a", event.Sender, "-P", "ubuntu-24.04=-self-hosted",
		"--action-offline-mode", "--no-cache-server", "--no-skip-checkout", "--container-daemon-socket", "-", "--github-instance", server,
		"--artifact-server-addr", "127.0.0.1", "-s", "GITHUB_TOKEN=" + a.token(workflow, job), "-s", "AIRLOCK_MODEL_KEY=made-up-model-key",
		"--local-repository", pinnedAction + "=" + a.action,
		"--local-repository", "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1=" + standIns + "/checkout",
		"--local-repository", "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f=" + standIns + "/upload-artifact",
	}
	env := with{
		"GITHUB_API_URL": a.hub.API, "GITHUB_SERVER_URL": a.hub.URL, "GITHUB_REPOSITORY": a.FullName(), "GITHUB_RUN_ID": fmt.Sprint(a.run),
		"GITHUB_REF": a.ref, "STAND_IN_REPOSITORY": a.Dir, "STAND_IN_UPLOADS": fmt.Sprintf("%s/_artifacts/%s/%d", a.hub.URL, a.Name, a.run),
	}
	if a.sigstore != nil {
		env["ACTIONS_ID_TOKEN_REQUEST_URL"], env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = a.identity(workflow)+"/token?api-version=2.0", "made-up"
	} else if a.keys != "" {
		args = append(args, "-s", "AIRLOCK_SEAL_KEY="+a.key("seal"), "-s", "AIRLOCK_RECEIPT_KEY="+a.key("receipt"))
	}
	for name, value := range env {
		args = append(args, "--env", name+"="+value)
	}
	cmd := exec.Command("act", args...)
	cmd.Dir, cmd.Env = a.work.Dir, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "ACT_DISABLE_VERSION_CHECK=1"}
	return testkit.Run(a.t, cmd)
}

// identity serves the OIDC token of a workflow's jobs, as the runner does.
func (a *actor) identity(workflow string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("audience") == "sigstore" && r.Header.Get("Authorization") == "Bearer made-up" {
			job := sigstore.Job{Repository: a.FullName(), RepositoryID: fmt.Sprint(a.ID), Workflow: ".github/workflows/" + workflow, Ref: a.ref}
			fmt.Fprintf(w, `{"value": %q}`, a.sigstore.Issuer.Token(job))
		}
	}))
	a.t.Cleanup(server.Close)
	return server.URL
}

func (a *actor) fromIssueToGreenCheck() {
	a.act("airlock.yml", "seal", a.Labeled(a.issue, "ann", "bug")).Expect(0)
	if len(a.Artifacts) > 0 {
		a.t.Fatal("another label started the task")
	}
	a.act("airlock.yml", "seal", a.labeled()).Expect(0)
	_, rest, _ := strings.Cut(a.issue.Last(), "/airlock approve ")
	expectSaid(a.t, a.issue.Last(), "+Say goodbye.", "/airlock approve ")
	a.expectReleases(0, 0, 0)
	a.act("airlock-release.yml", "release", a.Commented(a.issue, "max", "created", "/airlock approve "+rest[:64])).Expect(0)
	a.expectReleases(1, 1, 1)
	checkCases(a.forge, a.Pulls()[0], func(pull *fakehub.Thread) testkit.Outcome {
		return a.act("airlock-gate.yml", "gate", a.Pushed(pull, false))
	})
}

const issueTask = "context: issue\nsteps: [{run: cp /inputs/issue.md README.md}]\n"

func TestActTakesAPrivateRepositoryFromIssueToGreenCheck(t *testing.T) {
	if t.Parallel(); testkit.Offline(t) {
		newActor(newForge(t, issueTask)).fromIssueToGreenCheck()
	}
}

func TestActTakesAPublicRepositoryFromIssueToGreenCheck(t *testing.T) {
	if t.Parallel(); !testkit.Offline(t) {
		return
	}
	a := newActor(newForge(t, issueTask, "--public"))
	a.sigstore = sigstore.Start(t)
	a.push(with{sigstore.RootPath: string(a.sigstore.Root)})
	a.amendPolicy("", a.sigstore.Policy())
	a.fromIssueToGreenCheck()
	expectSaid(t, a.Threads[1].Body, "airlock.yml@refs/heads/main")
}

func TestActRunsInitsOwnTaskThroughAnEnvironment(t *testing.T) {
	if t.Parallel(); !testkit.Offline(t) {
		return
	}
	a, model := newActor(newForge(t, "", "--environment")), newScriptedModel(t, "tail -1 /inputs/issue.md >README.md")
	testkit.Must(t, os.Remove(a.work.Dir+"/.github/airlock.yml"))
	a.work.Airlock("init", "--private").Expect(0, "Wrote .github/airlock.yml", "Kept  .github/airlock-gate.yml")
	task, err := os.ReadFile(a.work.Dir + "/.github/airlock.yml")
	testkit.Must(t, err)
	a.push(with{".github/airlock.yml": string(task) + "    upstream: " + model.URL + "\n"})
	// act does not wait for reviewers, so this one answers when the job looks at the environment.
	a.Environments["airlock-release"] = []string{"max"}
	a.hub.SetFault(func(call string) fakehub.Fault {
		if strings.Contains(call, "/environments/") {
			a.Reviews[a.run] = []fakehub.Review{{Environment: "airlock-release", Login: "max", State: "approved", Comment: a.issue.Last()}}
		}
		return fakehub.NoFault
	})
	a.act("airlock.yml", "release", a.labeled()).Expect(0)
	a.expectReleases(1, 1, 1)
	if released := a.Git("show", "airlock/fix-issue-1:README.md"); released != "Say goodbye." || model.keys[0] != "made-up-model-key" {
		t.Fatalf("released %q, and the model saw the keys %q", released, model.keys)
	}
}

func TestActRunsAMatrixAndATaskWithNoFile(t *testing.T) {
	if t.Parallel(); !testkit.Offline(t) {
		return
	}
	a := newActor(newForge(t, "networks: {docs: {allow: [docs.example.com]}}\nmounts: {other: {checkout: read}}\n"+
		"matrix: {network: [none, docs], mounts: [default, other], run: [none.default], unsupported: [{network: docs, mounts: other, reason: unused}]}\n"+stepsOf(goodbye)))
	a.act("airlock.yml", "seal", a.labeled()).Expect(0, "none.default", "none.other", "docs.default")
	if expectSaid(t, a.issue.Last(), "+goodbye", "/airlock approve"); len(a.Artifacts) != 4 {
		t.Fatalf("%d artifacts, want one for each of three entries and the sealed one", len(a.Artifacts))
	}

	a.push(with{".github/workflows/inline.yml": fmt.Sprintf(`on: workflow_dispatch
jobs:
  run:
    runs-on: ubuntu-24.04
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1
      - {id: task, uses: %s, with: {run: "echo '$(x)' >new", binary-path: %q}}
      - run: echo "outputs ${{ steps.task.outputs.result }} ${{ steps.task.outputs.artifact-id != '' }} ${{ steps.task.outputs.digest != '' }}"
`, pinnedAction, testkit.Binary(t))})
	a.act("inline.yml", "run", a.Dispatched("ann", nil)).Expect(0, "outputs changed true true")
}

func TestTheActionRunsNoBinaryThatFailsItsChecksum(t *testing.T) {
	t.Parallel()
	hub := fakehub.New(t)
	action := copyAction(t, publish(t, hub))
	find := func() testkit.Outcome {
		cmd := exec.Command("bash", action+"/action/binary.sh")
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "RUNNER_TEMP=" + t.TempDir()}
		return testkit.Run(t, cmd)
	}
	testkit.Run(t, exec.Command(strings.TrimSpace(find().Expect(0).Stdout), "--version")).Expect(0, "airlock")
	for path, archive := range hub.Files {
		hub.Files[path] = append(archive, 0)
	}
	if printed := find().Expect(3, "does not match the checksum").Stdout; printed != "" {
		t.Fatalf("it named the binary %q", printed)
	}
}

func TestCancellingTheActionsShellLeavesAParcelInTime(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf("trap '' TERM INT; echo started; sleep 600"))
	s := f.prepare("run", f.labeled(), with{"binary-path": testkit.Binary(t)})
	definition, err := os.ReadFile(testkit.ModuleRoot(t) + "/action.yml")
	testkit.Must(t, err)
	_, script, _ := strings.Cut(string(definition), "      run: |\n")
	script, _, _ = strings.Cut(script, "\n\n")
	testkit.Must(t, os.WriteFile(s.temp+"/step.sh", []byte(script), 0o600))
	log, err := os.Create(s.temp + "/log")
	testkit.Must(t, err)
	shell := exec.Command("bash", "-eo", "pipefail", s.temp+"/step.sh")
	shell.Dir, shell.Env, shell.Stdout = s.cmd.Dir, s.cmd.Env, log
	shell.Env = append(shell.Env, "GITHUB_ACTION_PATH="+testkit.ModuleRoot(t))
	testkit.Must(t, shell.Start())
	defer time.AfterFunc(time.Minute, func() { _ = shell.Process.Kill() }).Stop()
	for said, deadline := []byte{}, time.Now().Add(time.Minute); !strings.Contains(string(said), "started\n") && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		said, _ = os.ReadFile(log.Name())
	}
	testkit.Must(t, shell.Process.Signal(syscall.SIGINT))
	signalled := time.Now()
	_ = shell.Wait()
	outputs, _ := os.ReadFile(s.temp + "/output")
	if expectSaid(t, string(outputs), "\ncancelled\n", "\nairlock-run-"); time.Since(signalled) > 7500*time.Millisecond {
		t.Fatalf("it took %s, and the runner allows 7.5 s", time.Since(signalled))
	}
}
