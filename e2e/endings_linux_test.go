package e2e

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

// stubborn ignores TERM, leaves a detached child and never stops printing.
func stubborn(sleep string) string {
	return fmt.Sprintf(`"trap '' TERM INT; echo two > a.txt; setsid %s & while :; do echo noise; sleep 0.01; done"`, sleep)
}

func expectCancelled(t *testing.T, run *backgroundRun, signal syscall.Signal) printedEntry {
	t.Helper()
	sent := time.Now()
	testkit.Must(t, run.cmd.Process.Signal(signal))
	status, stderr := run.wait()
	entry := printedEntries(t, run.stdout.String())[0]
	if took := time.Since(sent); status != 1 || entry.Result != parcel.Cancelled || took > 7*time.Second {
		t.Fatalf("after %s the result is %s with status %d\n%s", took, entry.Result, status, stderr)
	}
	if entry.open(t).Record.Result != parcel.Cancelled {
		t.Error("the parcel does not say so")
	}
	return entry
}

func TestASignalInEachPhaseCancels(t *testing.T) {
	// SLEEP holds the run, so a signal that is a moment late still lands in it.
	for name, c := range map[string]struct{ phase, task string }{
		"preparing":      {"▸ preparing", "steps: [{run: SLEEP}]"},
		"boundary tests": {"▸ boundary tests", "steps: [{run: SLEEP}]"},
		"an own probe":   {"▸ own probes", "probes: [{name: slow, boundary: network, run: SLEEP}]\nsteps: [{run: 'true'}]"},
		"setup":          {"▸ setup", "setup: {run: SLEEP}\nsteps: [{run: 'true'}]"},
		"a service":      {"▸ waiting for db", "services: {db: {image: host, run: SLEEP, port: 5432}}\nsteps: [{run: 'true'}]"},
		"a step":         {"▸ step 1", "steps: [{run: SLEEP}]"},
		"export":         {"▸ export", "steps: [{run: 'seq 3000 | split -l 1 -a 4'}]\nvalidate: SLEEP"},
		"validation":     {"▸ validation", "steps: [{run: 'true'}]\nvalidate: SLEEP"},
	} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			t.Run(name+"/"+signal.String(), func(t *testing.T) {
				t.Parallel()
				sleep := uniqueSleep(t)
				run := startRun(t, taskRepo(t, strings.ReplaceAll(c.task, "SLEEP", sleep)))
				run.await(t, c.phase)
				expectCancelled(t, run, signal)
				eventually(t, 0, func() []string { return processesWith(sleep) })
			})
		}
	}
}

func TestASignalDuringAStalledPullCancels(t *testing.T) {
	registry, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer registry.Close()
	run := startRun(t, taskRepo(t, fmt.Sprintf("image: %s/stalled:1\nsteps: [{run: 'true'}]\n", registry.Addr())))
	silent, err := registry.Accept()
	testkit.Must(t, err)
	defer silent.Close()
	expectCancelled(t, run, syscall.SIGTERM)
}

func TestCancellationSaysWhatItStopped(t *testing.T) {
	sleep := uniqueSleep(t)
	repo := taskRepo(t, "mounts: {other: {checkout: write}}\nmatrix: {mounts: [default, other]}\nsteps: [{name: stubborn, run: "+stubborn(sleep)+"}]\n")
	run := startRun(t, repo)
	run.await(t, "noise")
	id := runID(t, sleep)
	entry := expectCancelled(t, run, syscall.SIGINT)
	if !strings.Contains(entry.Reason, "stubborn") || !strings.Contains(entry.Reason, "sleep") || !strings.Contains(entry.member(t, parcel.PatchName), "+two") {
		t.Errorf("the reason is %q, or the partial work is gone", entry.Reason)
	}
	if next := printedEntries(t, run.stdout.String())[1]; next.Result != parcel.Cancelled || next.Boundaries[parcel.Network] != parcel.Untested {
		t.Errorf("the next entry was dispatched: %+v", next)
	}
	eventually(t, 0, func() []string { return append(processesWith(sleep), leftoversOf(repo, id)...) })
	gateRefuses(t, repo, entry.Digest, "cancelled")
}

// runID reads a run's id from the cgroup of one of its processes.
func runID(t *testing.T, sleep string) string {
	t.Helper()
	for _, process := range processesWith(sleep) {
		groups, _ := os.ReadFile(process + "/cgroup")
		if match := regexp.MustCompile(`/airlock-(\w+)-\d+/`).FindSubmatch(groups); match != nil {
			return string(match[1])
		}
	}
	t.Fatalf("no sandbox runs %q", sleep)
	return ""
}

func TestAKillLeavesNoProcessAndTheNextRunSweeps(t *testing.T) {
	for name, c := range map[string]struct {
		caller, supervisor bool
		status             int
	}{"the caller": {true, false, -1}, "the supervisor": {false, true, 3}, "both": {true, true, -1}} {
		t.Run(name, func(t *testing.T) {
			sleep := uniqueSleep(t)
			// During setup the canaries are planted too, so there is the most to leave behind.
			repo := taskRepo(t, "setup: {run: "+stubborn(sleep)+"}\nsteps: [{run: 'true'}]\n")
			run := startRun(t, repo)
			run.await(t, "noise")
			id, supervisor := runID(t, sleep), run.supervisor()
			if supervisor == 0 || len(leftoversOf(repo, id)) < 5 {
				t.Fatalf("the test cannot see the run: supervisor %d, %q", supervisor, leftoversOf(repo, id))
			}
			if c.caller {
				testkit.Must(t, run.cmd.Process.Kill())
			}
			if c.supervisor {
				testkit.Must(t, syscall.Kill(supervisor, syscall.SIGKILL))
			}
			eventually(t, 2*time.Second, func() []string { return processesWith(sleep) })
			if status, stderr := run.wait(); status != c.status {
				t.Errorf("status %d, want %d\n%s", status, c.status, stderr)
			}
			eventually(t, 10*time.Second, func() []string {
				repo.Airlock("exec", "--bare", "true").Expect(0)
				return leftoversOf(repo, id)
			})
		})
	}
}

func TestAnEditUnderALargeCheckoutStopsTheCommand(t *testing.T) {
	repo := taskRepo(t, "steps: [{run: 'expr 6 \\* 7000; "+uniqueSleep(t)+"'}]\n")
	hostScript(t, repo, `mkdir pad; for i in {1..650}; do echo $i >pad/$i; done`)
	repo.Commit(nil)
	run := startRun(t, repo)
	run.await(t, "42000")
	repo.Write(map[string]string{"pad/.env": "made up"})
	if status, stderr := run.wait(); status != 3 || !strings.Contains(stderr, "changed during the run") {
		t.Errorf("status %d\n%s", status, stderr)
	}
	if steps := printedEntries(t, run.stdout.String())[0].open(t).Record.Steps; steps[0].ExitCode == 0 {
		t.Errorf("the step ran to its end: %+v", steps)
	}
}
