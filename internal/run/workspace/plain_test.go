//go:build linux

package workspace

import (
	"strings"
	"syscall"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

const (
	showFilesystem = `stat -f -c %T .`
	plainFolder    = "tmpfs"
	anOverlay      = "overlayfs"
)

func doing(work Work) func(*Config) { return func(c *Config) { c.Work = work } }

func TestCheckoutIsAPlainFolderWhereCopyingIsCheap(t *testing.T) {
	small, large := testkit.NewRepo(t, sample()), largeRepo(t, sample())
	open(t, small.Dir).expect(showFilesystem, plainFolder)
	open(t, large.Dir, doing(LongWork)).expect(showFilesystem, plainFolder)
	open(t, large.Dir).expect(showFilesystem, anOverlay)
	open(t, small.Dir, doing(NoWork)).expect(showFilesystem, anOverlay)

	open(t, small.Dir, private, including("node_modules")).expect(showFilesystem, anOverlay)

	onHost(t, small, `head -c 9M /dev/urandom >once; git add once; git commit -qm 1; git rm -q once; git commit -qm 2`)
	open(t, small.Dir).expect(showFilesystem, anOverlay)
	open(t, small.Dir, doing(LongWork)).expect(showFilesystem+`; git fsck --no-progress`, plainFolder)
}

func TestPlainCheckoutTakesAtMostATenthOfTheStorage(t *testing.T) {
	heavy := testkit.NewRepo(t, map[string]string{"zeros": string(make([]byte, 1<<20))})
	deep := testkit.NewRepo(t, map[string]string{strings.Repeat("d/", 200) + "f": ""})
	for _, c := range []struct {
		repo         *testkit.Repo
		volume, want string
	}{
		{heavy, "size=8m", anOverlay}, {heavy, "size=32m", plainFolder},
		{deep, "size=4m", anOverlay}, {deep, "nr_inodes=1000", anOverlay}, {deep, "size=32m,nr_inodes=4000", plainFolder},
	} {
		resize := func(config *Config) {
			testkit.Must(t, syscall.Mount("", config.Volume, "", syscall.MS_REMOUNT, c.volume))
		}
		open(t, c.repo.Dir, resize).expect(showFilesystem, c.want)
	}
}

func TestGitKnowsAPlainCheckoutWithoutReadingIt(t *testing.T) {
	// Unlike `git status`, this lists each file whose stat is not the index's.
	open(t, testkit.NewRepo(t, sample()).Dir).expect(`git diff-files --name-only`, "")
}

func TestChangesThatKeepSizeAndTimeAreExported(t *testing.T) {
	eachKind(t, map[string]string{"x/f": "1", "y/f": "2", "a": "3", "b": "4"}, func(t *testing.T, repo *testkit.Repo) {
		for script, want := range map[string]string{
			`touch -r a ~/then; printf 5 | dd of=a conv=notrunc status=none; touch -r ~/then a`: "M a",
			`mv x z; mv y x; mv z y`:    "M x/f M y/f",
			`mv a z; mv b a; mv z b`:    "M a M b",
			`ln a z; printf 5 >z; rm z`: "M a",
		} {
			f := open(t, repo.Dir)
			f.step(script)
			f.expectChanges(want)
		}
	})
}
