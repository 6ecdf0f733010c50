// Package testkit gives tests the built binary and real repositories.
package testkit

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// ModuleRoot returns the folder that holds go.mod.
func ModuleRoot(t testing.TB) string {
	t.Helper()
	out, err := exec.Command("go", "env", "GOMOD").Output()
	Must(t, err)
	return filepath.Dir(strings.TrimSpace(string(out)))
}

var build sync.Once

// Binary returns bin/airlock, brought up to date once in each test process.
func Binary(t testing.TB) string {
	t.Helper()
	// `make test` builds it as the caller, before it becomes root.
	if built := os.Getenv("AIRLOCK_TEST_BINARY"); built != "" {
		return built
	}
	root := ModuleRoot(t)
	build.Do(func() {
		// Test processes run side by side, and only one may link.
		out, err := exec.Command("flock", root, "make", "-s", "-C", root, "build").CombinedOutput()
		if err != nil {
			t.Fatalf("make build: %v\n%s", err, out)
		}
	})
	return filepath.Join(root, "bin", "airlock")
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Repo is a real git repository on the branch main, with an AIRLOCK_HOME of its own.
type Repo struct {
	t    testing.TB
	Dir  string
	Home string
	// Env is added to the environment of git and airlock.
	Env []string
}

// NewRepo commits the files, given as path and content.
func NewRepo(t testing.TB, files map[string]string) *Repo {
	t.Helper()
	r := &Repo{t: t, Dir: t.TempDir(), Home: t.TempDir()}
	r.Git("init", "-q", "-b", "main")
	r.Git("config", "user.name", "Test")
	r.Git("config", "user.email", "test@example.com")
	r.Commit(files)
	return r
}

// Write puts files in the working tree.
func (r *Repo) Write(files map[string]string) {
	r.t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Dir, name)
		Must(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(r.t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// Commit writes the files and commits the whole working tree.
func (r *Repo) Commit(files map[string]string) {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "-A")
	r.Git("commit", "-q", "--allow-empty", "-m", "Change files")
}

// Command prepares a program in the repository, away from the user's git config and from Actions.
func (r *Repo) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = r.Dir
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GITHUB_") && !strings.HasPrefix(variable, "CI=") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "AIRLOCK_HOME="+r.Home, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	cmd.Env = append(cmd.Env, r.Env...)
	return cmd
}

// Git runs git, which must succeed, and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return strings.TrimSpace(Run(r.t, r.Command("git", args...)).Expect(0).Stdout)
}

// Airlock runs the built binary.
func (r *Repo) Airlock(args ...string) Outcome {
	r.t.Helper()
	return Run(r.t, r.Command(Binary(r.t), args...))
}

// Outcome is how a program ended.
type Outcome struct {
	t              testing.TB
	Status         int
	Stdout, Stderr string
}

// Run waits for a program, which must at least start.
func Run(t testing.TB, cmd *exec.Cmd) Outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Outcome{t: t, Status: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// Expect ends the test unless the program had this status and printed every phrase.
func (o Outcome) Expect(status int, phrases ...string) Outcome {
	o.t.Helper()
	printed := o.Stdout + o.Stderr
	if o.Status != status {
		o.t.Fatalf("exit status %d, want %d\n%s", o.Status, status, printed)
	}
	for _, phrase := range phrases {
		if !strings.Contains(printed, phrase) {
			o.t.Fatalf("the output lacks %q\n%s", phrase, printed)
		}
	}
	return o
}
