package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
)

// Each load is a child of the step, and asks for a few times its limit and no more.
const (
	eatMemory  = `dd if=/dev/zero of=/dev/null bs=256M count=1`
	eatTasks   = `sh -c 'for i in $(seq 100); do sleep 5 & done'`
	eatStorage = `dd if=/dev/zero of=/tmp/big bs=1M count=100`
)

func limitedTask(key, setting, script string) string {
	return fmt.Sprintf("limits: {%s: %s}\nsteps:\n  - run: |\n      echo two > a.txt\n      %s\n", key, setting, script)
}

func TestEachHardLimitEndsTheEntryByName(t *testing.T) {
	for _, c := range []struct{ name, key, setting, script string }{
		{"time", "time", "1s", "sleep 60"},
		{"memory", "memory", "64MiB", "exec " + eatMemory},
		{"memory of a child", "memory", "64MiB", eatMemory + " || exit 3"},
		{"processes", "processes", "32", eatTasks + " || exit 3"},
		{"storage", "storage", "32MiB", eatStorage + " || exit 3"},
		{"storage in shared memory", "storage", "32MiB", strings.Replace(eatStorage, "/tmp", "/dev/shm", 1)},
		{"output", "output", "64KiB", "head -c 10000000 /dev/zero | tr '\\0' x | fold; sleep 60"},
		{"output of a child", "output", "64KiB", "seq 100000 || exit 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			repo := taskRepo(t, limitedTask(c.key, c.setting, c.script))
			entry := runEntry(t, repo, parcel.LimitHit)
			if entry.Limit != c.key || !strings.Contains(entry.Reason, fmt.Sprintf("limits.%s (%s)", c.key, c.setting)) {
				t.Errorf("the limit is %q, and the reason %q", entry.Limit, entry.Reason)
			}
			if !strings.Contains(entry.member(t, parcel.PatchName), "+two") || len(entry.member(t, "logs/step-1.log")) > 64<<10 {
				t.Error("the partial work is gone, or the log is over the limit")
			}
			gateRefuses(t, repo, entry.Digest, "limit-hit")
		})
	}
}

func TestTheOutputLimitCoversThePatch(t *testing.T) {
	if entry := runEntry(t, taskRepo(t, limitedTask("output", "64KiB", "seq 100000 > big.txt")), parcel.LimitHit); entry.Limit != "output" {
		t.Errorf("%+v", entry)
	}
}

func TestASurvivedHitIsShown(t *testing.T) {
	for _, c := range []struct{ key, setting, script string }{
		{"memory", "64MiB", eatMemory + " || true"},
		{"processes", "32", eatTasks + " || true"},
		{"storage", "32MiB", eatStorage + " || rm /tmp/big"},
	} {
		t.Run(c.key, func(t *testing.T) {
			t.Parallel()
			repo := taskRepo(t, limitedTask(c.key, c.setting, c.script))
			entry := runEntry(t, repo, parcel.Changed)
			if hits := entry.open(t).Record.Hits; !slices.Equal(hits, []parcel.Hit{{Limit: c.key, Setting: c.setting, Survived: true}}) {
				t.Errorf("the hits are %+v", hits)
			}
			repo.Airlock("review", entry.Digest).Expect(0, c.key, c.setting)
		})
	}
}

func TestAFailureWithNoHitBlamesNoLimit(t *testing.T) {
	if entry := runEntry(t, taskRepo(t, limitedTask("memory", "64MiB", "kill -KILL $$")), parcel.StepFailed); len(entry.open(t).Record.Hits) > 0 {
		t.Errorf("%+v", entry.open(t).Record.Hits)
	}
}

func TestALimitThatCannotFitIsAnError(t *testing.T) {
	for key, setting := range map[string]string{"memory": "900TiB", "cpus": "999"} {
		taskRepo(t, limitedTask(key, setting, "true")).Airlock("run").Expect(2, key)
	}
}

func TestFullFixturesMeetTheConfiguredLimits(t *testing.T) {
	repo, out := taskRepo(t, "limits: {time: 1s, memory: 64MiB, cpus: 0.5, processes: 64, storage: 32MiB, output: 1MiB}\n"), t.TempDir()
	repo.Airlock("test", "--full", "--out", out).Expect(0)
	record, _ := os.ReadFile(filepath.Join(out, "none.default.record.json"))
	for _, phrase := range []string{"limit of 1s", "limit of 64MiB", "limit of 0.5 CPUs", "limit of 64", "limit of 32MiB", "limit of 1MiB"} {
		if !strings.Contains(string(record), "the configured "+phrase) || strings.Contains(string(record), "scaled-down") {
			t.Errorf("the record does not say that a fixture met the configured %s", phrase)
		}
	}
}

func TestToolchainsSeeTheCPULimit(t *testing.T) {
	const script = "cd /sys/fs/cgroup; cat cpu.max || cat cpu/cpu.cfs_quota_us"
	repo := taskRepo(t, limitedTask("cpus", "0.5", script))
	repo.Airlock("run").Expect(0, "50000")
	repo.Airlock("exec", "sh", "-c", script).Expect(0, "50000")
}
