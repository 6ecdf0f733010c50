package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/testkit"
)

func TestCleanFreesTheStoresAndNothingElse(t *testing.T) {
	repo := testkit.NewRepo(t, nil)
	stores := []string{home.Images + "/a", home.Caches + "/b/c", home.Agents + "/d", home.Histories + "/e"}
	kept := []string{"keys/seal", "approvals/x", "rejections/y"}
	outside := filepath.Join(t.TempDir(), "marker")
	testkit.Must(t, os.WriteFile(outside, nil, 0o644))
	for _, name := range append(append(stores, kept...), "parcels/p") {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(repo.Home, name)), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(repo.Home, name), make([]byte, 2048), 0o600))
	}
	testkit.Must(t, os.Symlink(filepath.Dir(outside), filepath.Join(repo.Home, home.Caches, "link")))
	expect := func(present bool, names ...string) {
		t.Helper()
		for _, name := range names {
			if _, err := os.Stat(filepath.Join(repo.Home, name)); (err == nil) != present {
				t.Errorf("%s: present should be %v, got %v", name, present, err)
			}
		}
	}

	repo.Airlock("clean", "--dry-run").Expect(0, "images    would free 2KiB")
	repo.Airlock("clean", "keys").Expect(2, "invalid argument")
	t.Setenv(home.Variable, repo.Home)
	release := home.Hold(t.Context())
	repo.Airlock("clean").Expect(1, "a run is using")
	release()
	expect(true, stores...)

	repo.Airlock("clean", "--json").Expect(0, `"agents": 2048`)
	expect(false, stores...)
	expect(true, "parcels/p")
	repo.Airlock("clean", "parcels").Expect(0, "freed 2KiB")
	expect(false, "parcels/p")
	expect(true, kept...)
	_, err := os.Stat(outside)
	testkit.Must(t, err)
}

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	repo := testkit.NewRepo(t, nil)
	repo.Airlock("--version").Expect(0, "airlock ")
	repo.Airlock("completion", "bash").Expect(0, "__start_airlock")
	offered := repo.Airlock("__complete", "").Expect(0, "clean").Stdout
	for line := range strings.Lines(offered) {
		if command, _, ok := strings.Cut(line, "\t"); ok {
			repo.Airlock(command, "--help").Expect(0, "Examples:", "airlock "+command)
		}
	}
}
