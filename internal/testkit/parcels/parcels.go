// Package parcels gives tests real parcels without a sandbox.
package parcels

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/trust/pack"
)

// Input runs a shell script on a copy of HEAD, as a step would run, and returns
// what it left. Every boundary passed. The repository itself is not changed.
func Input(t testing.TB, r *testkit.Repo, script string) pack.Input {
	t.Helper()
	t.Setenv(home.Variable, r.Home)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	repo, err := git.Open(t.Context(), r.Dir)
	testkit.Must(t, err)
	origin, policy, err := pack.Origin(t.Context(), repo)
	testkit.Must(t, err)
	dir := t.TempDir()
	for _, folder := range []string{"objects", "reports", "logs", "work"} {
		testkit.Must(t, os.Mkdir(filepath.Join(dir, folder), 0o755))
	}
	step := r.Command("bash", "-c", `set -e; git read-tree HEAD; git checkout-index -a; bash -ec "$0" >../logs/step-1.log; git add -A; git write-tree`, script)
	step.Dir = filepath.Join(dir, "work")
	step.Env = append(step.Env, "GIT_DIR="+repo.GitDir, "GIT_WORK_TREE="+step.Dir, "GIT_INDEX_FILE="+filepath.Join(dir, "index"),
		"GIT_OBJECT_DIRECTORY="+filepath.Join(dir, "objects"), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(repo.CommonDir, "objects"),
		"AIRLOCK_REPORTS="+filepath.Join(dir, "reports"))
	tree := strings.TrimSpace(testkit.Run(t, step).Expect(0).Stdout)
	const entry = "none.default"
	record := parcel.Record{Task: "task", Entry: entry, Result: parcel.Changed}
	for _, name := range parcel.BoundaryNames() {
		record.Boundaries = append(record.Boundaries, parcel.Boundary{Name: name, Status: parcel.Pass})
	}
	manifest := parcel.Manifest{Origin: origin, Task: parcel.Task{Name: "task", Digest: strings.Repeat("7", 64)}, Entry: entry, Entries: []string{entry}, Tree: tree}
	return pack.Input{Repo: repo, Policy: policy, Manifest: manifest, Record: record, Dir: dir}
}

// Pack writes the parcel, unsealed.
func Pack(t testing.TB, in pack.Input) pack.Packed {
	t.Helper()
	packed, err := pack.Entry(t.Context(), in)
	testkit.Must(t, err)
	return packed
}

// Sealed returns the sealed parcel of a run with one entry, whose step is the script.
func Sealed(t testing.TB, r *testkit.Repo, script string) pack.Packed {
	t.Helper()
	packed := Pack(t, Input(t, r, script))
	testkit.Must(t, pack.Seal(t.Context(), []pack.Packed{packed}))
	return packed
}
