//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

// exportTask returns a task file whose one step is the script.
func exportTask(script string, more ...string) map[string]string {
	quoted, _ := json.Marshal(script)
	return map[string]string{".github/airlock.yml": fmt.Sprintf("version: 1\n%s\nsteps:\n  - run: %s\n", strings.Join(more, "\n"), quoted)}
}

type exportRun struct {
	Result, Limit, Parcel, Digest string
}

func runForExport(t testing.TB, repo *testkit.Repo, result string, phrases ...string) exportRun {
	t.Helper()
	out := repo.Airlock("run", "--json")
	var doc struct{ Entries []exportRun }
	if json.Unmarshal([]byte(out.Stdout), &doc) != nil || len(doc.Entries) != 1 || doc.Entries[0].Result != result {
		t.Fatalf("want one entry that is %s, got\n%s%s", result, out.Stdout, out.Stderr)
	}
	out.Expect(out.Status, phrases...)
	return doc.Entries[0]
}

func releasedTree(t testing.TB, repo *testkit.Repo, run exportRun) string {
	t.Helper()
	repo.Airlock("approve", run.Digest).Expect(0)
	var release struct{ Branch string }
	testkit.Must(t, json.Unmarshal([]byte(repo.Airlock("release", "--json", run.Digest).Expect(0).Stdout), &release))
	return repo.Git("rev-parse", release.Branch+"^{tree}")
}

func hostScript(t testing.TB, repo *testkit.Repo, script string) string {
	t.Helper()
	return strings.TrimSpace(testkit.Run(t, repo.Command("bash", "-eo", "pipefail", "-c", script)).Expect(0).Stdout)
}

// gitsOwnTree runs the script with no Airlock, in a copy, and asks git for the tree.
func gitsOwnTree(t testing.TB, repo *testkit.Repo, script string) string {
	t.Helper()
	plain := *repo
	plain.Dir = t.TempDir()
	plain.Git("clone", "-q", "-c", "user.name=Test", "-c", "user.email=test@example.com", repo.Dir, ".")
	hostScript(t, &plain, script)
	return hostScript(t, &plain, "git add -A; git write-tree")
}

// expectExactRelease returns the run, which must release what git itself would take.
func expectExactRelease(t testing.TB, repo *testkit.Repo, script string) exportRun {
	t.Helper()
	repo.Commit(exportTask(script))
	want := gitsOwnTree(t, repo, script)
	if want == repo.Git("rev-parse", "HEAD^{tree}") {
		return runForExport(t, repo, "unchanged")
	}
	run := runForExport(t, repo, "changed")
	if got := releasedTree(t, repo, run); got != want {
		t.Fatalf("released the tree %s, and git takes %s, after\n%s", got, want, script)
	}
	return run
}

func exportSample() map[string]string {
	return map[string]string{
		"a.txt": "one\ntwo\n", "b.txt": "b\n", "dir/c.txt": "c\n", "image.png": "\x89PNG\r\n\x1a\n\x00\x01",
		"crlf.txt": "one\r\ntwo\r\nthree\r\n", "bare.txt": "one\ntwo\nthree", ".gitignore": ".env\nnode_modules/\n",
	}
}

func TestPatchesAreExact(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		review []string
	}{
		"binaries":        {`printf '\0\377' >>image.png; touch empty; printf 'caf\351\n' >latin1.txt; cp /bin/true program`, []string{"image.png", "program", "executable"}},
		"modes and links": {`chmod +x a.txt; ln -s ../a.txt dir/near; ln -s nowhere dangling; rm b.txt; mkdir b.txt; echo 1 >b.txt/in`, []string{"dir/near", "dangling", "b.txt/in"}},
		"names":           {`cp a.txt 'copy of a.txt'; echo 1 >résumé.txt; git mv dir moved`, []string{"copy of a.txt", "résumé.txt", "moved/c.txt"}},
		"history": {`git switch -qc work; echo 1 >a.txt; git commit -qam one; git commit -q --amend -m two; git switch -q main
			git merge -q --no-ff --no-edit work; echo 2 >b.txt; git stash -q; git stash pop -q; git add b.txt; git status; git log; echo 3 >dir/c.txt; echo 4 >new.txt`, []string{"a.txt", "b.txt", "dir/c.txt", "new.txt"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := testkit.NewRepo(t, exportSample())
			repo.Airlock("review", expectExactRelease(t, repo, c.script).Digest).Expect(0, c.review...)
		})
	}
}

func TestOneEditedLineIsAOneLineDiff(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t, exportSample())
	repo.Commit(exportTask(`sed -i s/two/2/ crlf.txt bare.txt`))
	tree := releasedTree(t, repo, runForExport(t, repo, "changed"))
	if got := repo.Git("diff", "--numstat", "HEAD", tree); got != "1\t1\tbare.txt\n1\t1\tcrlf.txt" {
		t.Fatal(got)
	}
}

func TestRestoredFileIsUnchangedAndTheRepositoryUntouched(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t, exportSample())
	repo.Commit(exportTask(`echo 1 >a.txt; git commit -qam edit; git revert --no-edit HEAD; git gc -q`))
	const fingerprint = `find . -type f -printf '%p %C@ %s\n' -o -print | sort`
	before := hostScript(t, repo, fingerprint)
	runForExport(t, repo, "unchanged")
	if after := hostScript(t, repo, fingerprint); after != before {
		t.Fatalf("the repository was\n%s\nand is\n%s", before, after)
	}
}

func TestIgnoredFilesNeitherEnterNorLeave(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t, exportSample())
	repo.Write(map[string]string{".env": "TOKEN=made-up\n"})
	run := expectExactRelease(t, repo, `test ! -e .env; mkdir -p node_modules/x; touch node_modules/x/{1..500}; echo 1 >a.txt`)
	repo.Airlock("review", run.Digest).Expect(0, "node_modules")
}

func TestManyFilesAndALongLine(t *testing.T) {
	t.Parallel()
	const script = `mkdir many; for i in {1..3000}; do echo $i >many/$i; done; head -c 5000000 /dev/zero | tr '\0' x >line.txt`
	repo := testkit.NewRepo(t, exportSample())
	repo.Commit(exportTask(script, "limits: {output: 1MiB}"))
	if run := runForExport(t, repo, "limit-hit", "output"); run.Limit != "output" {
		t.Fatalf("hit the limit %q", run.Limit)
	}
	repo.Commit(exportTask(script))
	runForExport(t, repo, "blocked", "max-files")
	repo.Commit(map[string]string{".github/airlock-gate.yml": "version: 1\npatch: {max-files: 4000}\n"})
	expectExactRelease(t, repo, script)
}

func TestLFSAndSubmodulesAreCarriedOrRefusedByName(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t, exportSample())
	repo.Env = []string{"MODULE=" + testkit.NewRepo(t, map[string]string{"inner": "1"}).Dir}
	hostScript(t, repo, `git lfs install --local --skip-repo; echo '*.bin filter=lfs diff=lfs merge=lfs -text' >.gitattributes; echo content >large.bin
		git -c protocol.file.allow=always submodule add -q "$MODULE" vendored`)
	for script, name := range map[string]string{`echo 1 >>large.bin`: "large.bin", `echo 1 >vendored/inner`: "vendored", `git mv vendored elsewhere`: "elsewhere", `git init -q nested`: "nested"} {
		repo.Commit(exportTask(script))
		runForExport(t, repo, "step-failed", `"`+name+`"`)
	}
	repo.Commit(exportTask(`grep -q git-lfs large.bin; touch large.bin; echo 1 >a.txt`))
	if got := repo.Git("diff", "--name-only", "HEAD", releasedTree(t, repo, runForExport(t, repo, "changed"))); got != "a.txt" {
		t.Fatalf("released changes to %q", got)
	}
}

func TestGofmtRewriteOfNetHTTPIsReleasedExactly(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t, nil)
	testkit.Must(t, os.CopyFS(repo.Dir, os.DirFS(filepath.Join(hostScript(t, repo, "go env GOROOT"), "src", "net", "http"))))
	expectExactRelease(t, repo, `"$(go env GOROOT)/bin/gofmt" -w -r 'a == nil -> nil == a' .`)
	if changed := strings.Fields(hostScript(t, repo, `git diff --name-only HEAD $(git branch --no-merged)`)); len(changed) < 30 {
		t.Fatalf("the rewrite changed only %q", changed)
	}
}
