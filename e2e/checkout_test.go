//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/supervisor"
	"github.com/airlock-action/airlock/internal/testkit"
)

func cacheUseOf(t *testing.T, run exportRun) parcel.CacheUse {
	t.Helper()
	p, err := parcel.Open(run.Parcel)
	testkit.Must(t, err)
	defer p.Close()
	return *p.Record.Cache
}

func TestNeitherAStepNorDamageReachesTheNextRunThroughTheCache(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t, exportSample())
	const check = `test "$(cat node_modules/dep ~/tools/tool | uniq)" = from-setup`
	repo.Commit(exportTask(check+`; echo from-step | tee node_modules/dep ~/tools/tool`, "validate: "+check, `setup:
  run: mkdir node_modules ~/tools; echo from-setup | tee node_modules/dep ~/tools/tool
  cache: {key: [a.txt], paths: [node_modules, "~/tools"]}`))
	first := cacheUseOf(t, runForExport(t, repo, "unchanged"))
	if second := cacheUseOf(t, runForExport(t, repo, "unchanged")); first.Reused || !second.Reused || second.Digest != first.Digest || second.Writer != first.Writer {
		t.Fatalf("first %+v, then %+v", first, second)
	}
	repo.Env = []string{"CACHE=" + filepath.Join(repo.Home, home.Caches)}
	hostScript(t, repo, `grep -q from-setup "$CACHE"/*; sed -i s/from-setup/from-disk!/ "$CACHE"/*`)
	for _, reused := range []bool{false, true} {
		if use := cacheUseOf(t, runForExport(t, repo, "unchanged")); use.Reused != reused {
			t.Fatalf("after the damage: %+v", use)
		}
	}
}

func TestEntriesOfALargeCheckoutRunSideBySide(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t, exportSample())
	hostScript(t, repo, `mkdir pad; for i in {1..650}; do echo $i >pad/$i; done`)
	repo.Commit(exportTask(`test -z "$(git status --porcelain --ignored | grep -v node_modules)"; git log >/dev/null; test ! -e .env`,
		"mounts: {deps: {include: [node_modules]}, frozen: {checkout: read}}", "matrix: {mounts: [default, deps, frozen]}", "validate: git fsck"))
	repo.Write(map[string]string{".env": "made up", "node_modules/dep": "1"})
	repo.Airlock("run", "--out", "parcels").Expect(0, "none.default", "none.deps", "none.frozen")
}

// fillDiskUnderARun gives a run a small disk of its own, and takes all its room once the step has begun.
const fillDiskUnderARun = `cp "$BUILT" "$OUTSIDE/airlock" # The small disk may hide the binary.
mount -t tmpfs -o size=128m tmpfs "$DISK"
"$OUTSIDE/airlock" run --json 2>&1 | while read -r line; do
	echo "$line"
	if [[ $line == *step-has-begun ]]; then
		head -c 128M /dev/zero >"$DISK/filler" || truncate -s -4M "$DISK/filler"
		echo full >"$OUTSIDE/signal/state"
	fi
done`

func TestFullHostDiskIsAnError(t *testing.T) {
	t.Parallel()
	for script, result := range map[string]string{
		`echo 1 >a.txt`: "changed",
		`head -c 16M /dev/zero >/tmp/large; echo 1 >a.txt`: "error",
		`head -c 16M /dev/zero >large; sync -f /tmp`:       "error",
	} {
		repo, outside := testkit.NewRepo(t, exportSample()), testkit.NewRepo(t, map[string]string{"signal/state": ""}).Dir
		repo.Env = []string{"BUILT=" + testkit.Binary(t), "OUTSIDE=" + outside, "DISK=" + supervisor.Disk}
		repo.Commit(exportTask(`echo step-has-'begun'; until test -s /signal/state; do sleep 0.05; done; `+script, "limits: {time: 2m}",
			fmt.Sprintf("mounts: {signal: {read: [{from: %q, to: /signal}]}}\nmatrix: {mounts: [signal]}", outside+"/signal")))
		out := testkit.Run(t, repo.Command("unshare", "--mount", "bash", "-o", "pipefail", "-c", fillDiskUnderARun))
		if result == "error" {
			out.Expect(3, `"result": "error"`, "the host's disk")
		} else {
			out.Expect(0, `"result": "changed"`)
		}
	}
}
