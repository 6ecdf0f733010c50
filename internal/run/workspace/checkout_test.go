//go:build linux

package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/testkit"
)

func sample() map[string]string {
	return map[string]string{"a": "a\n", "b": "b\n", "c": "c\n", "dir/d": "d\n", "dir/sub/e": "e\n", "empty": "", ".gitignore": ".env\nnode_modules\n*.log\n"}
}

// findSecret searches every file and every git object in the checkout.
const findSecret = `{ grep -rl SECRET . ; find . -name '*SECRET*'; git cat-file --batch-all-objects --batch | grep -a SECRET; } || true`

func TestOnlyTheBaseEnters(t *testing.T) {
	for name, mess := range map[string]string{
		"untracked":        `echo SECRET | tee .env dir/.env new; mkdir SECRET; mkfifo dir/SECRET`,
		"edited":           `echo SECRET | tee a dir/d; rm b; rm -r dir/sub; ln -s /SECRET dir/sub; rm c; mkdir c; echo SECRET >c/x; chmod +x dir/d`,
		"staged":           `echo SECRET | tee dir/d dir/SECRET intended; git add dir; git add -N intended; git rm -q b`,
		"stashed and gc'd": `echo SECRET >a; git stash -q; git gc -q`,
		"other branch":     `git switch -qc other; echo SECRET >a; git commit -qam other; git switch -q main; git gc -q`,
		"dropped commit":   `echo SECRET >a; git commit -qam oops; git gc -q; git reset -q --hard HEAD^`,
		"tagged":           `git tag -am SECRET v1; git gc -q`,
		"config":           `git config http.extraheader SECRET; echo SECRET >.git/hooks/pre-commit`,
		"assumed":          `git update-index --assume-unchanged dir/d; git update-index --skip-worktree dir/sub/e; echo SECRET | tee dir/d dir/sub/e`,
		"split index":      `git update-index --split-index; echo SECRET >dir/d`,
		"index version 4":  `git update-index --index-version 4; echo SECRET >dir/d`,
		"no index":         `rm .git/index; echo SECRET >dir/d`,
		"sparse":           `git sparse-checkout set --sparse-index pad`,
		"other owners":     `chown 5:5 dir/d dir/sub; chmod 700 dir/sub; chmod 400 dir/sub/e`,
		"same size":        `touch -r dir/d .git/then; echo S >dir/d; touch -r .git/then dir/d`,
		"replaced":         `rm -r dir; ln -s pad dir`,
		"mode":             `chmod +x dir/d`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
				onHost(t, repo, mess)
				f := open(t, repo.Dir)
				f.expect(findSecret, "")
				f.expect(`git status --porcelain --ignored; cat a b c dir/d dir/sub/e; git fsck --no-dangling`, "a\nb\nc\nd\ne")
				f.expect(`rm .git/index; git add -Af; git write-tree`, f.Source.Tree)
				f.step(`echo 1 | tee a dir/d dir/sub/e dir/sub/new`)
				f.expectChanges("M a M dir/d M dir/sub/e A dir/sub/new")
			})
		})
	}
}

func TestLargeCheckoutIsNotCopiedOrHashed(t *testing.T) {
	f := open(t, largeRepo(t, sample()).Dir)
	if isFolder(f.files+"/pad") || len(f.Limitations()) != 1 {
		t.Fatalf("copied, with the limitations %v", f.Limitations())
	}
	// Unlike status, diff-files lists each file that the index does not know again.
	f.expect(`git diff-files --name-only`, "")
}

func TestPrivateCopyHasNoOtherBranchAndIgnoresTheHost(t *testing.T) {
	repo := largeRepo(t, sample())
	onHost(t, repo, `git switch -qc other; echo SECRET >a; git commit -qam other; git switch -q main; git gc -q`)
	f := open(t, repo.Dir, private)
	onHost(t, repo, `echo SECRET | tee a .env`)
	f.expect(findSecret+`; git diff-files --name-only`, "")
	f.expectChanges("")
}

func TestExportFailsIfTheHostChangedUnderALargeCheckout(t *testing.T) {
	for _, change := range []string{`echo x >dir/d`, `mv dir elsewhere`, `echo x >dir/.env; rm dir/.env`} {
		repo := largeRepo(t, sample())
		f := open(t, repo.Dir)
		onHost(t, repo, change)
		_, err := f.tryExport()
		expectPhrase(t, err, "changed during the run")
	}
}

func TestTopFolderOfALargeCheckoutIgnoresTheHost(t *testing.T) {
	repo := largeRepo(t, map[string]string{"a": "a", topFolder + "/deep/f": "f", strings.Repeat("n", 255) + "/f": "f"})
	f := open(t, repo.Dir)
	onHost(t, repo, `mkdir SECRET; echo SECRET | tee a .env`)
	f.expect(findSecret+`; git status --porcelain; mv top/deep moved`, "")
	f.expectChanges("A moved/f D top/deep/f")
}

func TestGitWorksInsideAndTheHostIsUntouched(t *testing.T) {
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		repo.Commit(map[string]string{"second": "2"})
		const fingerprint = `find . -printf '%p %C@ %s\n' | sort | sha256sum`
		before := onHost(t, repo, fingerprint)
		f := open(t, repo.Dir)
		f.expect(`echo 1 >a; git stash -q; git stash pop -q; git mv dir moved; git commit -qam work; git gc -q; git branch --show-current; git log --oneline | wc -l`, "main\n3")
		f.expectChanges("M a D dir/d D dir/sub/e A moved/d A moved/sub/e")
		if onHost(t, repo, fingerprint) != before {
			t.Fatal("the host's repository changed")
		}
	})
}

func TestUncommittedEditsAreNoted(t *testing.T) {
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		onHost(t, repo, `echo x >a; touch b; rm c`)
		expectPhrase(t, open(t, repo.Dir).Notes(), `[The checkout lacks your uncommitted edits to "a", "c".]`)
	})
}

func TestIncludesEnterAndAreNeverExported(t *testing.T) {
	for _, copied := range []bool{false, true} {
		repo := testkit.NewRepo(t, sample())
		onHost(t, repo, `mkdir -p deps/x/{,deep/clone/}.git far/in; echo 1 >deps/x/f; echo 2 >dir/u; echo 3 | tee far/in/f lone; echo SECRET | tee far/out .env deps/x/{,deep/clone/}.git/config dir/d; ln -s .. link`)
		f := open(t, repo.Dir, including("deps/x/", "dir", "far/in", "lone", "link/.env"), func(c *Config) { c.Private = copied })
		f.expect(findSecret+`; git status --porcelain; cat deps/x/f dir/u far/in/f lone dir/d`, "1\n2\n3\n3\nd")
		expectPhrase(t, f.Notes(), `"link/.env"`)
		f.step(`echo 4 | tee deps/x/f dir/u dir/new dir/d; rm -r far; echo '!*' >.gitignore; git add -Af`)
		f.expectChanges("M .gitignore M dir/d")
		expectPhrase(t, f.Notes(), `lacks "dir/new", "dir/u", because`)
	}
	for _, name := range []string{".git", "x/../.git/config", "..", "/etc", "."} {
		_, err := tryOpen(t, testkit.NewRepo(t, nil).Dir, including(name))
		expectPhrase(t, err, "include cannot hold")
	}
}

func TestIncludeOnAnotherFilesystemEnters(t *testing.T) {
	repo := testkit.NewRepo(t, sample())
	onHost(t, repo, `mkdir -p deps/volume; mount -t tmpfs tmpfs deps/volume; echo 1 >deps/volume/f`)
	defer overlay.Unmount(repo.Dir + "/deps/volume")
	for _, name := range []string{"deps", "deps/volume", "deps/volume/f"} {
		open(t, repo.Dir, including(name)).expect(`cat deps/volume/f`, "1")
	}
}

func TestEveryKindOfClone(t *testing.T) {
	for name, clone := range map[string]string{
		"worktree":  `git worktree add -qb side "$TO"`,
		"detached":  `git clone -q . "$TO"; git -C "$TO" switch -q --detach`,
		"shallow":   `git clone -q --depth 1 "file://$PWD" "$TO"`,
		"blobless":  `git clone -q --filter=blob:none "file://$PWD" "$TO"`,
		"treeless":  `git clone -q --filter=tree:0 "file://$PWD" "$TO"`,
		"borrowing": `git clone -q --shared . "$TO"`,
		"umask 077": `umask 077; git clone -q --no-local . "$TO"`,
		"sha256":    `git init -q -b main --object-format=sha256 "$TO"; git fast-export main | git -C "$TO" fast-import --quiet; git -C "$TO" reset -q --hard`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
				if isFolder(repo.Dir + "/pad") {
					onHost(t, repo, lengthenHistory)
				}
				repo.Commit(map[string]string{"a": "newer\n"})
				to := filepath.Join(t.TempDir(), `a "b": c,d`)
				repo.Env = []string{"TO=" + to}
				onHost(t, repo, `git config uploadpack.allowfilter true; `+clone)
				f := open(t, to)
				f.expect(`git status --porcelain; git log >/dev/null; cat a; echo 1 >b; git commit -qam work`, "newer")
				f.expectChanges("M b")
			})
		})
	}
}

func TestAnotherUsersPrivateCheckout(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	testkit.Must(t, os.WriteFile(os.Getenv("GIT_CONFIG_GLOBAL"), []byte("[safe]\ndirectory = *\n"), 0o644))
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		repo.Env = []string{"GIT_CONFIG_GLOBAL=" + os.Getenv("GIT_CONFIG_GLOBAL")}
		onHost(t, repo, `chown -R 1234:1235 .; chmod -R go= .; sleep 0.02; git update-index --really-refresh`)
		f := open(t, repo.Dir)
		f.step(`echo 1 >>dir/d; git commit -qam work; git fsck`)
		f.expectChanges("M dir/d")
	})
}

func TestPartialCloneWithoutTheBaseNamesTheFix(t *testing.T) {
	repo := testkit.NewRepo(t, sample())
	onHost(t, repo, `git config uploadpack.allowfilter true; git clone -q --sparse --filter=blob:none "file://$PWD" clone`)
	_, err := tryOpen(t, repo.Dir+"/clone")
	_, fix := fault.Classify(err)
	expectPhrase(t, fix, "sparse-checkout disable")
}

func TestCheckoutOnAnOverlayIsCopied(t *testing.T) {
	shown := mountedTemp(t)
	testkit.Must(t, overlay.Show(largeRepo(t, sample()).Dir, shown, overlay.Options{}))
	defer overlay.Unmount(shown)
	f := open(t, shown)
	f.step(`echo 1 >a; git commit -qam work`)
	f.expectChanges("M a")
}

func TestFilteredFilesEnterAsGitStoresThem(t *testing.T) {
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		onHost(t, repo, `git config filter.crypt.clean 'tr A-Z B-ZA'; echo '*.key filter=crypt' >.gitattributes; echo SECRET >dir/x.key; sleep 0.01; git add -A; git commit -qm key`)
		f := open(t, repo.Dir)
		f.expect(findSecret+`; cat dir/x.key; mv dir/x.key y.key`, "TFDSFU")
		f.expectChanges("D dir/x.key A y.key")
		f.step(`echo plain >y.key`)
		_, err := f.tryExport()
		expectPhrase(t, err, `"y.key", which git stores through the filter "crypt"`)
	})
}

func TestOnlyFilteredFilesOfALargeCheckoutAreCopied(t *testing.T) {
	repo := largeRepo(t, sample())
	onHost(t, repo, `git config filter.crypt.clean 'tr A-Z B-ZA'; echo '*.key filter=crypt' >.git/info/attributes
		echo SECRET >dir/x.key; sleep 0.02; git add -A; git commit -qm key`)
	f := open(t, repo.Dir)
	f.expect(findSecret+`; cat dir/x.key; git status --porcelain`, "TFDSFU")
	if isFolder(f.files + "/pad") {
		t.Fatal("the whole checkout was copied")
	}
}

func TestWhatAFilterOnceWroteStaysOut(t *testing.T) {
	repo := largeRepo(t, sample())
	onHost(t, repo, `git config filter.crypt.clean base64; echo '*.key filter=crypt' >.gitattributes; echo SECRET >dir/x.key; touch -d yesterday dir/x.key
		sleep 0.02; git add -A; git commit -qm key; git rm -q .gitattributes; git commit -qm 'no filter'`)
	open(t, repo.Dir).expect(findSecret+`; cat dir/x.key`, "U0VDUkVUCg==")
}

func TestUsersOwnSettingsApply(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_GLOBAL", home+"/config")
	for name, content := range map[string]string{"config": "[core]\nautocrlf\nexcludesFile = ~/ignore\n", "ignore": "\ufeff*.swp\r\n*.bak"} {
		testkit.Must(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o644))
	}
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		onHost(t, repo, `echo '!keep.bak' >>.git/info/exclude`)
		f := open(t, repo.Dir)
		f.expect(`od -An -c a | tr -d ' '; touch a x.swp x.bak keep.bak; printf 'x\r\n' >b; git status --porcelain`, strings.Join([]string{`a\r\n`, " M b", "?? keep.bak"}, "\n"))
		f.expectChanges("M b A keep.bak")
	})
}
