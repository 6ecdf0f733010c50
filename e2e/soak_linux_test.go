package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

// TestSoak shares one checkout and one state folder among runs, of which half are struck at a random moment.
func TestSoak(t *testing.T) {
	const atOnce = 8
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("AIRLOCK_SOAK_RUNS"), "24"))
	testkit.Must(t, err)
	sleep := uniqueSleep(t)
	repo := taskRepo(t, "steps: [{run: 'setsid "+sleep+" & echo two >> a.txt; sleep 0.1'}]\n")
	started := time.Now()
	tree := runEntry(t, repo, parcel.Changed).open(t).Manifest.Tree
	// Runs that share the machine take several times as long as the one above.
	span := time.Since(started) * atOnce / 2
	random := rand.New(rand.NewPCG(1, 2))
	var pool errgroup.Group
	pool.SetLimit(atOnce)
	for number := range runs {
		blow, delay := random.IntN(6), time.Duration(random.Int64N(int64(span)))
		pool.Go(func() error {
			t.Run(fmt.Sprint(number), func(t *testing.T) { soakOnce(t, repo, blow, delay, tree) })
			return nil
		})
	}
	testkit.Must(t, pool.Wait())
	eventually(t, 2*time.Second, func() []string { return processesWith(sleep) })
	eventually(t, 30*time.Second, func() []string {
		repo.Airlock("exec", "true").Expect(0)
		return slices.DeleteFunc(leftoversOf(repo, "*"), belongsToALiveRun)
	})
	if changes := repo.Git("status", "--porcelain", "--ignored"); changes != "" {
		t.Errorf("the checkout changed: %s", changes)
	}
}

func soakOnce(t *testing.T, repo *testkit.Repo, blow int, delay time.Duration, tree string) {
	t.Helper()
	if blow >= 3 {
		if got := runEntry(t, repo, parcel.Changed).open(t).Manifest.Tree; got != tree {
			t.Errorf("an unharmed run left the tree %s, want %s", got, tree)
		}
		return
	}
	run := startRun(t, repo)
	time.Sleep(delay)
	switch blow {
	case 0:
		_ = run.cmd.Process.Kill()
	case 1:
		_ = run.cmd.Process.Signal(syscall.SIGTERM)
	default:
		if supervisor := run.supervisor(); supervisor != 0 {
			_ = syscall.Kill(supervisor, syscall.SIGKILL)
		}
	}
	if _, stderr := run.wait(); strings.Contains(stderr, "panic") || strings.Contains(stderr, "boundary-failed") {
		t.Error(stderr)
	}
}

// belongsToALiveRun excuses other tests' runs, which hold the lock on their folder.
func belongsToALiveRun(leftover string) bool {
	id := regexp.MustCompile(`airlock-(?:run-|canary-)?([a-z2-7]{12})`).FindStringSubmatch(leftover)
	if id == nil {
		return true
	}
	dir, err := os.Open("/var/tmp/airlock-run-" + id[1])
	if err != nil {
		return false
	}
	defer dir.Close()
	return syscall.Flock(int(dir.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}
