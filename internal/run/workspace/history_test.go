//go:build linux

package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

// lengthenHistory makes a history too large to pack for every run.
const lengthenHistory = `head -c 3M /dev/urandom >large; git add large; git commit -qm large`

func longRepo(t *testing.T) *testkit.Repo {
	repo := testkit.NewRepo(t, sample())
	onHost(t, repo, lengthenHistory)
	return repo
}

// onlyHistory prints the objects that HEAD does not reach, and fails if any that it reaches is missing.
const onlyHistory = `git fsck --no-dangling; comm -3 <(git cat-file --batch-all-objects --batch-check='%(objectname)') <(git rev-list --objects --no-object-names HEAD | sort)`

// sharesAPack reports whether one of the workspace's packs is the very file that a pattern matches.
func (f *fixture) sharesAPack(pattern string) bool {
	others, err := filepath.Glob(pattern)
	testkit.Must(f.t, err)
	for _, path := range others {
		other, _ := os.Stat(path)
		if own, err := os.Stat(filepath.Join(f.packs, filepath.Base(path))); err == nil && os.SameFile(own, other) {
			return true
		}
	}
	return false
}

func TestOnlyAPackOfTheBaseAloneIsShared(t *testing.T) {
	for change, shared := range map[string]bool{
		`true`:                      true,
		`echo SECRET >a; git add a`: true,
		`echo SECRET >a; git stash -q; git repack -q`:   true,
		`echo SECRET >a; git stash -q; git repack -qad`: false,
		`chmod 400 .git/objects/pack/*`:                 false,
	} {
		repo := longRepo(t)
		onHost(t, repo, `git clone -q --depth 1 "file://$PWD" clone; cd clone; git config user.name a; git config user.email a@example.com; git repack -qad; git switch -q --detach; `+change)
		f := open(t, repo.Dir+"/clone")
		if f.sharesAPack(f.hostPacks()+"/*.pack") != shared {
			t.Errorf("after %s, shared should be %v", change, shared)
		}
		onHost(t, repo, `cd clone; echo SECRET-later >b; git stash -q; git gc -q`)
		f.expect(onlyHistory+`; echo 1 >a; git commit -qam work; git gc -q; git fsck`, "")
		f.expectChanges("M a")
	}
}

func TestKeptHistoryServesOnlyItsCommitAndLaterOnes(t *testing.T) {
	repo, store := longRepo(t), t.TempDir()
	onHost(t, repo, `git branch early; echo SECRET >a; git commit -qam secret; git gc -q`)
	for _, run := range []struct {
		change string
		reused bool
	}{
		{`true`, false},
		{`true`, true},
		{`echo 1 >b; git commit -qam later`, true},
		{`git switch -q early; echo 2 >b; git commit -qam aside`, false},
		{`truncate -s -1 "$STORE"/*/*.pack`, false},
		{`true`, true},
		{`git rev-parse HEAD >.git/shallow`, false},
	} {
		// A second name tells a pack that was there from an equal one that was made anew.
		repo.Env = []string{"STORE=" + store, "BEFORE=" + t.TempDir()}
		before := onHost(t, repo, run.change+`; cp -al "$STORE"/. "$BEFORE"; echo "$BEFORE"`)
		f := open(t, repo.Dir, func(c *Config) { c.Histories = store })
		f.expect(onlyHistory, "")
		if f.sharesAPack(before+"/*/*.pack") != run.reused {
			t.Errorf("after %s, reused should be %v", run.change, run.reused)
		}
	}
}

func TestHistoryStoreIsBounded(t *testing.T) {
	store, packs := historyStore{dir: t.TempDir(), repository: "r"}, t.TempDir()
	testkit.Must(t, os.WriteFile(packs+"/pack", []byte("pack"), 0o444))
	for i := range maxHistories + 3 {
		store.save(packs, string(rune('a'+i)))
	}
	if kept := len(store.list()); kept != maxHistories {
		t.Fatalf("%d entries are kept", kept)
	}
}
