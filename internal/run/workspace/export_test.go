//go:build linux

package workspace

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/testkit"
)

// withOddities adds a submodule, an LFS pointer, a link and a tracked file that is ignored.
func withOddities(t *testing.T, repo *testkit.Repo) {
	onHost(t, repo, `mkdir module; echo SECRET >module/file; ln -s a link; echo 1 >kept.log
		printf '*.bin filter=lfs -text\n*.bat text eol=crlf\n' >.gitattributes; echo pointer >big.bin; printf 'x\r\n' >run.bat
		git add -f link kept.log .gitattributes big.bin run.bat
		git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm oddities`)
}

func TestExportIsWhatGitWouldTake(t *testing.T) {
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		withOddities(t, repo)
		for name, script := range map[string]string{
			"nothing":            `true`,
			"touch all":          `find . -path ./.git -prune -o -exec touch -h {} +`,
			"edit and restore":   `echo 1 >a; git checkout -q a`,
			"forged times":       `touch -r a ~/then; echo x >a; touch -r ~/then a; git update-index --really-refresh || true`,
			"modes and links":    `chmod +x a; ln -sf nowhere link; ln -s ../a dir/up; ln -s /etc/passwd out; ln b hard`,
			"file to folder":     `rm a; mkdir a; echo 1 >a/x`,
			"folder to file":     `rm -r dir; echo 1 >dir`,
			"folder to ignored":  `rm -r dir; echo 1 >dir; echo dir >>.gitignore`,
			"folder to link":     `rm -r dir; ln -s /etc dir`,
			"folder made anew":   `rm -r dir; mkdir -p dir/sub; echo 1 >dir/sub/other`,
			"folders swapped":    `mv dir/sub x; mv dir x/sub; mv x dir`,
			"into ignored":       `mv dir node_modules`,
			"odd names":          `touch -- ':(top)x' ':' '*' -rf 'a b' $'new\nline' $'\xe9' é '"q"' 'back\slash'`,
			"ignore rules":       `echo 2 >kept.log; echo 1 | tee x.log dir/y.log dir/z; printf '!y.log\nz\nd\n' >dir/.gitignore`,
			"ignore removed":     `echo 1 >x.log; rm .gitignore`,
			"forced and dropped": `echo 1 >x.log; git add -f x.log; git rm -q --cached kept.log a`,
			"line ends":          `printf 'y\r\n' | tee run.bat new.bat a`,
			"history":            `git switch -qc x; echo 1 >a; git commit -qam 1; git switch -q main; git merge -q x; echo 2 >b; git add b; echo 3 >b`,
			"conflict":           `git switch -qc x; echo 1 >a; git commit -qam 1; git switch -q main; echo 2 >a; git commit -qam 2; git merge x || true`,
			"index version 4":    `git update-index --index-version 4; echo 1 >x.log; git add -fN x.log`,
			"pointer moved":      `git mv big.bin other.bin`,
			"ignored repository": `git init -q node_modules/x; touch node_modules/x/f`,
			"pipes":              `mkfifo pipe; mkdir -p hollow/deep`,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := open(t, repo.Dir)
				f.step(script)
				tree := f.export().Tree
				f.expect(`git add -A; git write-tree`, tree)
				_, err := f.Rebuild(t.Context(), f.into, Export{Tree: tree})
				testkit.Must(t, err)
				f.expect(`git add -Af; git write-tree`, tree)
			})
		}
	})
}

func TestExportSurvivesWhatWouldStopGit(t *testing.T) {
	repo := testkit.NewRepo(t, sample())
	for script, want := range map[string]string{
		`echo 1 | tee a dir/d; mkdir x; touch x/y; chmod 0 a dir x/y x .`: "M a M dir/d A x/y",
		`mkfifo dir/.gitignore .gitattributes; touch dir/new`:             "A dir/new",
		`rm -rf .git; echo 1 >a`:                                          "M a",
		`rm -rf .git; ln -s /etc .git; echo 1 >a`:                         "M a",
		`mkdir node_modules; truncate -s 1T node_modules/hole`:            "",
	} {
		f := open(t, repo.Dir)
		f.step(script)
		f.expectChanges(want)
	}
}

func TestWorkThatIsOnlyInGitIsNamed(t *testing.T) {
	const onABranch = `git switch -qc fix; echo 1 >a; git commit -qam 1; `
	repo := testkit.NewRepo(t, sample())
	for script, want := range map[string]string{
		onABranch + `git switch -q main`:                                                       `"refs/heads/fix"`,
		onABranch + `git switch -q main; git pack-refs --all`:                                  `"refs/heads/fix"`,
		`echo 1 >a; git stash -q`:                                                              `"refs/stash"`,
		`git worktree add -qd node_modules; cd node_modules; git commit -q --allow-empty -m 1`: `"worktrees/node_modules/HEAD"`,
		onABranch + `git tag v1`:                                                               "",
		onABranch + `git switch -q main; git merge -q fix`:                                     "",
		`echo 1 >a; git stash -q; git stash pop -q`:                                            "",
		`rm -r .git/refs .git/HEAD; ln -s /etc .git/refs; mkfifo .git/HEAD .git/packed-refs`:   "",
	} {
		f := open(t, repo.Dir)
		f.step(script)
		f.export()
		if notes := strings.Join(f.Notes(), " "); (notes == "") != (want == "") || !strings.Contains(notes, want) {
			t.Errorf("%s: the notes are %q", script, notes)
		}
	}
}

func TestExportRunsNothingThatStepsConfigured(t *testing.T) {
	f := open(t, testkit.NewRepo(t, sample()).Dir)
	f.step(`echo '* filter=x' >.gitattributes; echo 1 >a
		git config filter.x.clean 'touch ran; cat'; git config core.fsmonitor 'touch ran'
		printf '#!/bin/sh\ntouch ran\n' >.git/hooks/post-index-change; chmod +x .git/hooks/*`)
	f.expectChanges("A .gitattributes M a")
	f.step(`test ! -e ran; git add a; test -e ran`)
}

func TestExportRefusesByName(t *testing.T) {
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		withOddities(t, repo)
		for script, phrase := range map[string]string{
			`echo 1 >big.bin`:                        `"big.bin"`,
			`echo 1 >dir/new.bin`:                    `"dir/new.bin"`,
			`echo 1 >module/x`:                       `"module"`,
			`mv module elsewhere`:                    `"module"`,
			`git rm -q --cached module`:              `"module"`,
			`git init -q dir`:                        `"dir" is a git repository`,
			`git init -q new`:                        `"new" is a git repository`,
			`mkdir .GIT; >.GIT/x`:                    `".GIT/x"`,
			`ln -s a .gitmodules`:                    `".gitmodules"`,
			`rm a; mkfifo a`:                         `"a" became a pipe`,
			`echo junk >.git/index`:                  `.git/index`,
			`rm .git/index; mkfifo .git/index`:       `.git/index`,
			`git sparse-checkout set pad`:            `hides "dir/d"`,
			`truncate -s 1T .gitignore`:              `".gitignore" is larger`,
			`ln -s /etc/passwd "$AIRLOCK_REPORTS/r"`: `report "r"`,
			`mkfifo "$AIRLOCK_REPORTS/r"`:            `report "r"`,
			`n=$(printf %0250d 0); for i in {1..20}; do mkdir $n; cd $n; done`: `too long`,
			`git update-index --cacheinfo 160000,$(git rev-parse HEAD),module`: `"module"`,
			`echo 'u working-tree-encoding=UTF-16' >.gitattributes; echo 1 >u`: `'u'`,
		} {
			t.Run(phrase, func(t *testing.T) {
				t.Parallel()
				f := open(t, repo.Dir)
				f.step(script)
				_, err := f.tryExport()
				if status, _ := fault.Classify(err); status != fault.Refused {
					t.Fatalf("%s gave %v", script, err)
				}
				expectPhrase(t, err, phrase)
			})
		}
	})
}

func TestOutputLimitCountsNewContentAndReports(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{"large": string(make([]byte, 9<<20))})
	for script, largest := range map[string]string{
		`touch large`:                           "",
		`mv large moved`:                        "",
		`echo 1 >>large`:                        "large",
		`truncate -s 1P hole`:                   "hole",
		`truncate -s 5M x "$AIRLOCK_REPORTS/r"`: "x",
		`truncate -s 1P "$AIRLOCK_REPORTS/r"`:   "r",
	} {
		f := open(t, repo.Dir)
		f.step(script)
		_, err := f.tryExport()
		if large, ok := errors.AsType[*TooLargeError](err); ok != (largest != "") || ok && *large != (TooLargeError{8 << 20, largest}) || !ok && err != nil {
			t.Errorf("%s gave %v", script, err)
		}
	}
}

func TestReportsAndIgnoredFilesAreAccountedFor(t *testing.T) {
	f := open(t, testkit.NewRepo(t, sample()).Dir)
	f.step(`mkdir -p node_modules/x "$AIRLOCK_REPORTS/sub"; echo 123 | tee node_modules/x/{1,2} dir/x.log "$AIRLOCK_REPORTS/sub/r"; chmod 0 "$AIRLOCK_REPORTS/sub"`)
	e := f.export()
	if e.Ignored.Files != 3 || e.Ignored.Bytes != 12 || !slices.Equal(e.Ignored.Paths, []string{"dir/x.log", "node_modules"}) || e.Bytes != 4 {
		t.Errorf("got %+v", e)
	}
	if report, err := os.ReadFile(f.into + "/reports/sub/r"); string(report) != "123\n" {
		t.Errorf("the report holds %q, %v", report, err)
	}
}

func FuzzIndex(f *testing.F) {
	repo := testkit.NewRepo(f, sample())
	for _, version := range []string{"2", "4"} {
		repo.Git("update-index", "--index-version", version)
		data, err := os.ReadFile(repo.Dir + "/.git/index")
		testkit.Must(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		x, err := parseIndex(string(data), objectHash("sha1"))
		if err != nil {
			return
		}
		x.cachedTrees()
		again, err := parseIndex(string(x.encode()), x.hash)
		if err != nil || !slices.Equal(x.entries.appendPaths(nil), again.entries.appendPaths(nil)) {
			t.Fatalf("the index changed when written: %v", err)
		}
	})
}
