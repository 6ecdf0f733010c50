//go:build linux

package workspace

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/testkit"
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Setenv("XDG_CONFIG_HOME", os.DevNull)
	testkit.InMountNamespace(m)
}

const stepID = 61234

// mountedTemp is a folder in memory that the steps' user can pass through.
func mountedTemp(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "airlock: a,b") //nolint:usetesting // Only its owner can pass through a TempDir.
	testkit.Must(t, err)
	testkit.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=0711"))
	t.Cleanup(func() {
		testkit.Must(t, syscall.Unmount(dir, syscall.MNT_DETACH))
		testkit.Must(t, os.Remove(dir))
	})
	return dir
}

// eachKind runs a test on a repository that is copied, and on one so large that it is shown through.
func eachKind(t *testing.T, files map[string]string, test func(t *testing.T, repo *testkit.Repo)) {
	t.Run("small", func(t *testing.T) { test(t, testkit.NewRepo(t, files)) })
	t.Run("large", func(t *testing.T) { test(t, largeRepo(t, files)) })
}

func largeRepo(t testing.TB, files map[string]string) *testkit.Repo {
	all := map[string]string{}
	for i := range cheapLooseObjects + 1 {
		all[fmt.Sprintf("pad/%d/%d", i%7, i)] = fmt.Sprint(i)
	}
	maps.Copy(all, files)
	repo := testkit.NewRepo(t, all)
	// No file is then as new as the index.
	later := time.Now().Add(time.Millisecond)
	testkit.Must(t, os.Chtimes(repo.Dir+"/.git/index", later, later))
	time.Sleep(5 * time.Millisecond)
	return repo
}

type fixture struct {
	*Workspace
	t    testing.TB
	into string
}

func tryOpen(t testing.TB, dir string, options ...func(*Config)) (*fixture, error) {
	t.Helper()
	repo, err := git.Open(t.Context(), dir)
	testkit.Must(t, err)
	source, err := Describe(t.Context(), repo, "HEAD")
	testkit.Must(t, err)
	c := Config{Source: source, Volume: mountedTemp(t), Scratch: mountedTemp(t), State: t.TempDir(), UID: stepID, GID: stepID, Work: ShortWork}
	for _, option := range options {
		option(&c)
	}
	w, err := Open(t.Context(), c)
	if err == nil {
		t.Cleanup(func() { testkit.Must(t, w.Close()) })
	}
	return &fixture{Workspace: w, t: t}, err
}

func open(t testing.TB, dir string, options ...func(*Config)) *fixture {
	t.Helper()
	f, err := tryOpen(t, dir, options...)
	testkit.Must(t, err)
	return f
}

func private(c *Config) { c.Private = true }

func including(paths ...string) func(*Config) {
	return func(c *Config) { c.Mounts.Include = paths }
}

// step runs a script in the checkout as the steps' user, and returns its trimmed output.
func (f *fixture) step(script string) string {
	f.t.Helper()
	home, err := f.bind(f.Places().Home)
	testkit.Must(f.t, err)
	reports, err := f.bind(f.Places().Reports)
	testkit.Must(f.t, err)
	defer syscall.Unmount(home, syscall.MNT_DETACH)
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = f.Places().Checkout, []string{"PATH=/usr/bin:/bin", "HOME=" + home, "AIRLOCK_REPORTS=" + reports, "GIT_CONFIG_NOSYSTEM=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: stepID, Gid: stepID}}
	return strings.TrimSpace(testkit.Run(f.t, cmd).Expect(0).Stdout)
}

func (f *fixture) expect(script, want string) {
	f.t.Helper()
	if got := f.step(script); got != want {
		f.t.Fatalf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

func (f *fixture) tryExport() (Export, error) {
	f.into = f.t.TempDir()
	return f.Export(f.t.Context(), f.into, 8<<20)
}

// export also checks that the repository and the new objects hold the whole tree.
func (f *fixture) export() Export {
	f.t.Helper()
	e, err := f.tryExport()
	testkit.Must(f.t, err)
	f.read("archive", "-o", os.DevNull, e.Tree)
	return e
}

// read runs git on the host's repository and the exported objects.
func (f *fixture) read(args ...string) string {
	f.t.Helper()
	out, err := f.Source.Repo.Git().With("GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(f.into, "objects")).Text(f.t.Context(), args...)
	testkit.Must(f.t, err)
	return out
}

func (f *fixture) expectChanges(want string) {
	f.t.Helper()
	tree := f.export().Tree
	if got := strings.Join(strings.Fields(f.read("diff-tree", "-r", "--name-status", "HEAD", tree)), " "); got != want {
		f.t.Fatalf("exported %q, want %q", got, want)
	}
}

func onHost(t testing.TB, repo *testkit.Repo, script string) string {
	t.Helper()
	return strings.TrimSpace(testkit.Run(t, repo.Command("bash", "-eo", "pipefail", "-c", script)).Expect(0).Stdout)
}

func expectPhrase(t testing.TB, text any, phrase string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(text), phrase) {
		t.Fatalf("%v lacks %q", text, phrase)
	}
}
