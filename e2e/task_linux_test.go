package e2e

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

// taskRepo commits a task file beside one file to edit.
func taskRepo(t *testing.T, task string) *testkit.Repo {
	t.Helper()
	return testkit.NewRepo(t, map[string]string{".github/airlock.yml": "version: 1\n" + task, "a.txt": "one\n"})
}

// printedEntry is one entry as `run --json` and `test --json` print it.
type printedEntry struct {
	Name, Reason, Limit, Parcel, Digest string
	Result                              parcel.Result
	Boundaries                          map[string]parcel.Status
}

func printedEntries(t *testing.T, stdout string) []printedEntry {
	t.Helper()
	var document struct{ Entries []printedEntry }
	if err := json.Unmarshal([]byte(stdout), &document); err != nil || len(document.Entries) == 0 {
		t.Fatalf("standard output is not one document with entries: %v\n%s", err, stdout)
	}
	return document.Entries
}

// runEntry runs a task with one entry, which must end with this result.
func runEntry(t *testing.T, repo *testkit.Repo, want parcel.Result) printedEntry {
	t.Helper()
	outcome := repo.Airlock("run", "--json")
	entry := printedEntries(t, outcome.Stdout)[0]
	if entry.Result != want || (outcome.Status == 0) != want.Good() {
		t.Fatalf("the result is %s with status %d, want %s\n%s", entry.Result, outcome.Status, want, outcome.Stderr)
	}
	return entry
}

func (e printedEntry) open(t *testing.T) *parcel.Parcel {
	t.Helper()
	opened, err := parcel.Open(e.Parcel)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// member is empty if the parcel has no such file.
func (e printedEntry) member(t *testing.T, name string) string {
	t.Helper()
	var content strings.Builder
	if member, ok := e.open(t).Member(name); ok {
		testkit.Must(t, member.Copy(&content))
	}
	return content.String()
}

// backgroundRun is `airlock run --json`, still going.
type backgroundRun struct {
	cmd    *exec.Cmd
	stdout bytes.Buffer
	stderr *bufio.Reader
}

func startRun(t *testing.T, repo *testkit.Repo) *backgroundRun {
	t.Helper()
	r := &backgroundRun{cmd: repo.Command(testkit.Binary(t), "run", "--json")}
	r.cmd.Stdout = &r.stdout
	stderr, err := r.cmd.StderrPipe()
	testkit.Must(t, err)
	r.stderr = bufio.NewReader(stderr)
	testkit.Must(t, r.cmd.Start())
	t.Cleanup(func() { _ = r.cmd.Process.Kill() })
	return r
}

// await reads the live view up to a line that holds the phrase.
func (r *backgroundRun) await(t *testing.T, phrase string) {
	t.Helper()
	var seen strings.Builder
	for {
		line, err := r.stderr.ReadString('\n')
		if strings.Contains(line, phrase) {
			return
		}
		if seen.WriteString(line); err != nil {
			t.Fatalf("the run ended before it showed %q\n%s", phrase, seen.String())
		}
	}
}

func (r *backgroundRun) wait() (status int, stderr string) {
	rest, _ := io.ReadAll(r.stderr)
	_ = r.cmd.Wait()
	return r.cmd.ProcessState.ExitCode(), string(rest)
}

// supervisor is the run's one child that plays that role, or 0.
func (r *backgroundRun) supervisor() int {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", r.cmd.Process.Pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			var pid int
			command, _ := os.ReadFile("/proc/" + child + "/cmdline")
			if _, err := fmt.Sscan(child, &pid); err == nil && bytes.Contains(command, []byte("__supervise")) {
				return pid
			}
		}
	}
	return 0
}

// uniqueSleep is a long sleep that processesWith can tell from every other.
func uniqueSleep(t *testing.T) string {
	t.Helper()
	fraction, err := rand.Int(rand.Reader, big.NewInt(1e15))
	testkit.Must(t, err)
	return "sleep 300." + fraction.String()
}

// processesWith lists the /proc folders of the processes whose command line holds the text.
func processesWith(text string) (found []string) {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range commands {
		if command, _ := os.ReadFile(file); strings.Contains(strings.ReplaceAll(string(command), "\x00", " "), text) {
			found = append(found, filepath.Dir(file))
		}
	}
	return found
}

// eventually fails with what is still there at the deadline.
func eventually(t *testing.T, within time.Duration, remaining func() []string) {
	t.Helper()
	for deadline := time.Now().Add(within); ; time.Sleep(20 * time.Millisecond) {
		left := remaining()
		if len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still there after %s: %q", within, left)
		}
	}
}

// leftoversOf lists what is on the machine under a run's id, or under any that matches a pattern.
func leftoversOf(repo *testkit.Repo, id string) (found []string) {
	patterns := []string{"/var/tmp/airlock-run-" + id, "/sys/fs/cgroup/airlock-" + id + "-*", "/sys/fs/cgroup/*/airlock-" + id + "-*"}
	for _, dir := range []string{"/tmp", repo.Dir, repo.Dir + "/.git", filepath.Dir(repo.Dir), repo.Home} {
		patterns = append(patterns, dir+"/.airlock-canary-"+id+"-*")
	}
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		found = append(found, matches...)
	}
	devices, _ := filepath.Glob("/sys/block/loop*/loop/backing_file")
	for _, device := range devices {
		backing, _ := os.ReadFile(device)
		if matched, _ := filepath.Match("/var/tmp/airlock-run-"+id+"/*/*", string(backing)); matched {
			found = append(found, string(backing))
		}
	}
	return found
}
