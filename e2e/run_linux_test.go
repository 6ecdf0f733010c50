package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

func TestMatrixRunsStepsOnlyWhereAsked(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "from the server\n") }))
	defer server.Close()
	fixtures := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(fixtures, "data"), []byte("from the mount\n"), 0o600))
	repo := taskRepo(t, fmt.Sprintf(`
networks: {deps: {allow: [{host: dep.test, port: 80, to: %q}]}}
mounts: {fixtures: {read: [{from: %q, to: /fixtures}]}}
matrix:
  network: [none, deps]
  mounts: [default, fixtures]
  run: [deps.fixtures]
  unsupported: [{network: none, mounts: fixtures, reason: fixtures are fetched}]
steps:
  - run: curl -sS http://dep.test >> a.txt; cat /fixtures/data >> a.txt
  - run: "if touch /fixtures/new || curl -sS http://other.test; then exit 1; fi; grep mount a.txt > $AIRLOCK_REPORTS/seen.txt"
`, server.Listener.Addr(), fixtures))
	before := gateSnapshot(t, repo)
	entries := printedEntries(t, repo.Airlock("run", "--json").Expect(0, "other.test", "airlock review").Stdout)
	want := map[string]parcel.Result{"none.default": parcel.Passed, "none.fixtures": parcel.Unsupported, "deps.default": parcel.Passed, "deps.fixtures": parcel.Changed}
	for _, entry := range entries {
		for _, boundary := range parcel.BoundaryNames() {
			if (entry.Boundaries[boundary] == parcel.Pass) == (entry.Result == parcel.Unsupported) || entry.Result != want[entry.Name] {
				t.Errorf("%s is %s with %s %q", entry.Name, entry.Result, boundary, entry.Boundaries[boundary])
			}
		}
	}
	worked := entries[3]
	if gateSnapshot(t, repo) != before || worked.member(t, "reports/seen.txt") != "from the mount\n" {
		t.Error("the repository changed before approval, or the steps did not share their files")
	}
	repo.Airlock("approve", worked.Digest).Expect(0)
	if got := repo.Git("show", gateRelease(t, repo, worked.Digest).Commit+":a.txt"); got != "one\nfrom the server\nfrom the mount" {
		t.Errorf("released %q", got)
	}
	repo.Airlock("run", "--entry", "none.fixtures").Expect(1, "no entry ran")
}

func TestAFailedProbeStopsItsEntryAlone(t *testing.T) {
	repo := taskRepo(t, `
mounts: {locked: {checkout: read}}
matrix: {mounts: [default, locked]}
probes:
  - {name: no writes, boundary: filesystem, run: touch probed, must-fail: true}
  - {name: home works, boundary: identity, run: touch ~/probed}
steps: [{run: "test ! -e ~/probed; echo ran"}]
`)
	entries := printedEntries(t, repo.Airlock("run", "--json").Expect(1, "no writes").Stdout)
	writable, locked := entries[0], entries[1]
	if writable.Result != parcel.BoundaryFailed || writable.Boundaries[parcel.Filesystem] != parcel.Fail || writable.member(t, "logs/step-1.log") != "" {
		t.Errorf("the failed entry: %+v", writable)
	}
	if locked.Result != parcel.Unchanged || locked.member(t, "logs/step-1.log") != "ran\n" {
		t.Errorf("the other entry: %+v", locked)
	}
}

func TestOwnProbesMeetTheSameCheckoutUnderTestAndRun(t *testing.T) {
	const isPlain = `'test "$(stat -f -c %T .)" != overlayfs'`
	repo := taskRepo(t, "mounts: {other: {checkout: write}}\nmatrix: {mounts: [default, other]}\n"+
		"probes: [{name: plain, boundary: filesystem, run: "+isPlain+"}]\nsteps: [{run: "+isPlain+"}]\n")
	repo.Airlock("test").Expect(0)
	repo.Airlock("run").Expect(0)
}

func TestAMissingProgramProvesNoBoundary(t *testing.T) {
	for _, command := range []string{`no-such-program`, `no-such-program | grep key`, `./a.txt`, `test -e a.txt && echo "found`} {
		repo := taskRepo(t, "probes: [{name: no ssh, boundary: network, run: '"+command+"', must-fail: true}]\n")
		if entry := printedEntries(t, repo.Airlock("test", "--json").Expect(1).Stdout)[0]; entry.Boundaries[parcel.Network] != parcel.Untested {
			t.Errorf("%s: %+v", command, entry)
		}
	}
}

func TestARequiredReportMayBeAFolder(t *testing.T) {
	const task = "reports: {require: [coverage]}\nsteps: [{run: 'cd $AIRLOCK_REPORTS; mkdir coverage; %s'}]\n"
	runEntry(t, taskRepo(t, fmt.Sprintf(task, "touch coverage/index.html")), parcel.Unchanged)
	runEntry(t, taskRepo(t, fmt.Sprintf(task, "true")), parcel.StepFailed)
}

func TestExecNamesOutputThatCannotBeWritten(t *testing.T) {
	repo := taskRepo(t, "")
	testkit.Run(t, repo.Command("sh", "-c", `"$0" exec echo hello >/dev/full`, testkit.Binary(t))).Expect(3, "no space left")
}

func TestFailedStepsKeepTheirWorkAndCannotBeReleased(t *testing.T) {
	for reason, task := range map[string]string{
		"exit status 7":   "steps: [{run: 'echo two > a.txt; exit 7'}, {run: 'echo three > a.txt'}]\n",
		"exit status 1":   "steps: [{run: 'echo two > a.txt; false | true'}]\n",
		"required report": "steps: [{run: 'echo two > a.txt'}]\nreports: {require: [test.txt]}\n",
	} {
		repo := taskRepo(t, task)
		entry := runEntry(t, repo, parcel.StepFailed)
		if !strings.Contains(entry.Reason, reason) || !strings.Contains(entry.member(t, parcel.PatchName), "+two") {
			t.Errorf("the reason is %q, want %q and the partial patch", entry.Reason, reason)
		}
		repo.Airlock("approve", entry.Digest).Expect(1)
		gateRefuses(t, repo, entry.Digest, "step-failed")
	}
}

func TestAStepCannotEndOrTraceTheFirstProcess(t *testing.T) {
	sleep := uniqueSleep(t)
	repo := taskRepo(t, `steps:
  - run: |
      for signal in $(seq 1 64); do kill -$signal 1 2>/dev/null || true; done
      if ls /proc/1/fd || cat /proc/1/environ; then exit 1; fi
      setsid `+sleep+` &
      echo through > /dev/stdout
  - run: test "$(ls -d /proc/[0-9]* | wc -l)" -le 5 && ! grep -qs 'slee[p]' /proc/[0-9]*/comm
`)
	if log := runEntry(t, repo, parcel.Unchanged).member(t, "logs/step-1.log"); !strings.Contains(log, "through") {
		t.Errorf("the log is %q", log)
	}
}

func TestNothingOfOneRunShowsInTheNext(t *testing.T) {
	repo := taskRepo(t, "steps: [{run: 'for d in ~ /tmp /dev/shm .git; do test ! -e $d/left; touch $d/left; done'}]\n")
	runEntry(t, repo, parcel.Unchanged)
	runEntry(t, repo, parcel.Unchanged)
}

func TestRecordsShowWhatWidened(t *testing.T) {
	repo, out := testkit.NewRepo(t, map[string]string{"a.txt": "one\n"}), t.TempDir()
	repo.Airlock("test", "--out", out).Expect(0)
	for name, phrase := range map[string]string{"none.default.record.json": `"noNewPrivileges": true`, "none.default.record.md": "scaled-down", "junit.xml": "identity.seccomp"} {
		if content, _ := os.ReadFile(filepath.Join(out, name)); !strings.Contains(string(content), phrase) {
			t.Errorf("%s lacks %q", name, phrase)
		}
	}
	repo.Airlock("test", "--against", out).Expect(0, "nothing widened")
	repo.Commit(map[string]string{".github/airlock.yml": `
version: 1
networks: {docs: {allow: [docs.example.com]}}
matrix: {network: [docs]}
remotes: {status: {upstream: "https://status.example.com", credential: {env: NEVER_SET_TOKEN, header: Authorization}, allow: [GET /v1]}}
`})
	repo.Airlock("test", "--against", filepath.Join(out, "none.default.record.json")).Expect(1, "docs.example.com", "NEVER_SET_TOKEN")
	repo.Airlock("test", "--against", "a.txt").Expect(2, "not a record")
	repo.Airlock("run").Expect(2, "no steps")
}

func TestWideningFollowsARemotesRoutesAndCallsAndOwnProbes(t *testing.T) {
	const task = "version: 1\nremotes: {status: {upstream: 'https://status.example.com', %s}}\n%s"
	const probe = "probes: [{name: mine, boundary: secrets, run: 'true'}]"
	repo, out := taskRepo(t, ""), t.TempDir()
	test := func(remote, probes string, args ...string) testkit.Outcome {
		repo.Write(map[string]string{".github/airlock.yml": fmt.Sprintf(task, remote, probes)})
		return repo.Airlock(append([]string{"test"}, args...)...)
	}
	test("allow: [GET /v1/*], max-calls: 5", probe, "--out", out).Expect(0)
	test("allow: [GET /v1/x], max-calls: 4", probe, "--against", out).Expect(0, "nothing widened")
	test("allow: [GET /v1/**], max-calls: 5", probe, "--against", out).Expect(1, "/v1/**")
	test("allow: [GET /v1/*], max-calls: 5", "", "--against", out).Expect(1, "secrets.own.mine no longer runs")
	if printed := test("allow: [GET /v1/*]", probe, "--against", out, "--json").Expect(1).Stdout; !strings.Contains(printed, "now takes 10000 calls") {
		t.Error(printed)
	}
}

func TestDoctorNamesEachFix(t *testing.T) {
	repo := taskRepo(t, "steps: [{run: 'true'}]\n")
	repo.Airlock("doctor").Expect(0, "all six boundaries hold")
	repo.Commit(map[string]string{".github/airlock.yml": `
version: 1
limits: {cpus: 999}
remotes: {status: {upstream: "https://status.example.com", credential: {env: NEVER_SET_TOKEN, header: Authorization}, allow: [GET /v1]}}
`})
	repo.Airlock("doctor").Expect(1, "limits.cpus is 999", "NEVER_SET_TOKEN", "fix:")
}

func TestWithoutRuncNothingRuns(t *testing.T) {
	repo := taskRepo(t, "steps: [{run: 'true'}]\n")
	// runc is hidden in a mount namespace of this command's own.
	const hide = `for runc in $(PATH=$PATH:/usr/sbin:/sbin type -aP runc); do mount --bind /dev/null "$runc"; done; exec "$@"`
	for command, status := range map[string]int{"doctor": 1, "run": 3} {
		testkit.Run(t, repo.Command("unshare", "--mount", "bash", "-c", hide, "-", testkit.Binary(t), command)).Expect(status, "apt-get install runc")
	}
}

func TestAMovedParcelIsFoundAgainByItsPath(t *testing.T) {
	t.Parallel()
	repo := taskRepo(t, "steps: [{run: 'echo two > a.txt'}]\n")
	entry, moved := runEntry(t, repo, parcel.Changed), filepath.Join(t.TempDir(), "moved.tar")
	testkit.Must(t, os.Rename(entry.Parcel, moved))
	repo.Airlock("review", entry.Digest).Expect(2, "has been moved", "give its new path")
	repo.Airlock("review", moved).Expect(0)
	repo.Airlock("review", entry.Digest).Expect(0, "+two")
}

func TestAPromptFileIsFrozenUnderInputs(t *testing.T) {
	t.Parallel()
	const prompt = "Fix the parser.\n"
	repo := taskRepo(t, "steps: [{run: 'cat /inputs/prompt.md > a.txt; test ! -w /inputs/prompt.md'}]\n")
	repo.Write(map[string]string{"ask.txt": prompt})
	entry := printedEntries(t, repo.Airlock("run", "--json", "--prompt-file", "ask.txt").Expect(0).Stdout)[0]
	expectSaid(t, entry.member(t, "patch.diff"), "+"+prompt)
	want := []parcel.Input{{Name: "prompt.md", Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(prompt)))}}
	if got := entry.open(t).Record.Activity.Inputs; !slices.Equal(got, want) {
		t.Fatalf("the record's inputs are %+v", got)
	}
}

func TestABlockIsSaidOnce(t *testing.T) {
	t.Parallel()
	out := taskRepo(t, "steps: [{run: touch other}]\nmay-change: [a.txt]\n").Airlock("run").Expect(1, "blocked")
	if said := strings.Count(out.Stdout, "is outside the task's may-change"); said != 1 {
		t.Fatalf("it is said %d times\n%s", said, out.Stdout)
	}
}

func TestARunOutlastsTheReaderOfItsOutput(t *testing.T) {
	t.Parallel()
	repo, out := taskRepo(t, "steps: [{run: 'sleep 0.3; seq 50000; echo two > a.txt'}]\n"), t.TempDir()
	testkit.Run(t, repo.Command("sh", "-c", `"$0" run --out "$1" 2>&1 | head -1`, testkit.Binary(t), out)).Expect(0)
	parcels, _ := filepath.Glob(out + "/*.tar")
	if len(parcels) != 1 {
		t.Fatalf("the run left the parcels %q", parcels)
	}
	repo.Airlock("verify", parcels[0]).Expect(0, "changed")
}

func TestEntriesOverOneBaseShareNoWriteAndNoInclude(t *testing.T) {
	repo := taskRepo(t, `
networks: {docs: {allow: [docs.example.com]}}
mounts: {deps: {include: [deps]}}
matrix: {network: [none, docs], mounts: [default, deps]}
probes:
  - {name: own checkout, boundary: filesystem, run: "grep -q one a.txt && echo two > a.txt && mkdir mine && sleep 0.2"}
  - {name: own includes, boundary: filesystem, run: 'case $AIRLOCK_ENTRY in *.deps) test -e deps/tool;; *) test ! -e deps;; esac'}
`)
	repo.Write(map[string]string{"deps/tool": "untracked"})
	repo.Airlock("test").Expect(0, "in 4 entries")
	if changes := repo.Git("status", "--porcelain", "--ignored"); changes != "?? deps/" {
		t.Errorf("the checkout holds %q", changes)
	}
}
