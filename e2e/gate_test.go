package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/parcels"
	"github.com/airlock-action/airlock/internal/trust/pack"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

const gateEdit = "echo changed >a.txt"

func gateRepo(t *testing.T) *testkit.Repo {
	return testkit.NewRepo(t, map[string]string{"a.txt": "first\n", "b.txt": "first\n"})
}

// gateSnapshot digests every file of the repository, .git included.
func gateSnapshot(t *testing.T, r *testkit.Repo) string {
	t.Helper()
	return testkit.Run(t, r.Command("sh", "-c", "find . -type f | sort | xargs sha256sum")).Expect(0).Stdout
}

func gateRefuses(t *testing.T, r *testkit.Repo, name, reason string) {
	t.Helper()
	before, reports := gateSnapshot(t, r), filepath.Join(r.Dir, "reports")
	r.Airlock("release", name, "--reports", reports).Expect(1, reason)
	if _, err := os.Stat(reports); err == nil || gateSnapshot(t, r) != before {
		t.Fatal("a refused release changed the repository")
	}
}

func gateRelease(t *testing.T, r *testkit.Repo, args ...string) (released release.Released) {
	t.Helper()
	out := r.Airlock(append([]string{"release", "--json"}, args...)...).Expect(0)
	testkit.Must(t, json.Unmarshal([]byte(out.Stdout), &released))
	return released
}

// gateRun packs and seals one run with an entry for each result.
func gateRun(t *testing.T, r *testkit.Repo, expected []string, results ...parcel.Result) (run []pack.Packed) {
	t.Helper()
	in := parcels.Input(t, r, gateEdit)
	for i, result := range results {
		in.Manifest.Entries, in.Manifest.Entry, in.Record.Result = expected, expected[i], result
		run = append(run, parcels.Pack(t, in))
	}
	testkit.Must(t, pack.Seal(t.Context(), run))
	return run
}

func TestReviewApproveRelease(t *testing.T) {
	r := gateRepo(t)
	p := parcels.Sealed(t, r, gateEdit+"; mkdir $AIRLOCK_REPORTS/deep; echo passed >$AIRLOCK_REPORTS/deep/test.txt")
	r.Write(map[string]string{"a.txt": "staged\n"})
	r.Git("add", "a.txt")
	r.Write(map[string]string{"a.txt": "unstaged\n"})
	before, index := gateSnapshot(t, r), r.Git("hash-object", ".git/index", "a.txt")

	r.Airlock("verify", p.Path).Expect(0, "Verified "+p.Digest, "airlock review")
	r.Airlock("review", p.Digest[:12]).Expect(0, "+changed", "passed", "airlock approve "+p.Digest)
	r.Airlock("approve", p.Digest[:12]).Expect(1, "whole digest")
	r.Airlock("approve", "SHA256:"+strings.ToUpper(p.Digest)).Expect(0, "airlock release "+p.Digest)
	if gateSnapshot(t, r) != before {
		t.Fatal("something reached the repository before the release")
	}
	reports := filepath.Join(t.TempDir(), "new")
	released := gateRelease(t, r, p.Digest, "--reports", reports)
	if r.Git("rev-parse", released.Branch, released.Branch+"^", released.Branch+"^{tree}") != released.Commit+"\n"+p.Manifest.Origin.Base+"\n"+p.Manifest.Tree {
		t.Fatalf("released %+v", released)
	}
	if report, _ := os.ReadFile(filepath.Join(reports, "deep", "test.txt")); string(report) != "passed\n" {
		t.Fatalf("the report holds %q", report)
	}
	if r.Git("hash-object", ".git/index", "a.txt") != index || r.Git("branch", "--show-current") != "main" {
		t.Fatal("the release touched the working tree or the index")
	}
	r.Git("fsck", "--strict")
	r.Git("cat-file", "-e", release.ReceiptRef(p.Digest)+":"+release.ReceiptFile)
	r.Airlock("reject", p.Digest).Expect(1, "already released")
}

func TestReleaseRefusesAndChangesNothing(t *testing.T) {
	approved := func(t *testing.T, r *testkit.Repo) pack.Packed {
		p := parcels.Sealed(t, r, gateEdit)
		r.Airlock("approve", p.Digest).Expect(0)
		return p
	}
	cases := map[string]func(t *testing.T, r *testkit.Repo) (name, reason string){
		"unapproved": func(t *testing.T, r *testkit.Repo) (string, string) {
			return parcels.Sealed(t, r, gateEdit).Path, "not approved"
		},
		"rejected": func(t *testing.T, r *testkit.Repo) (string, string) {
			p := approved(t, r)
			r.Airlock("reject", p.Path).Expect(0)
			r.Airlock("approve", p.Path).Expect(1, "final")
			return p.Path, "rejected"
		},
		"unsealed": func(t *testing.T, r *testkit.Repo) (string, string) {
			p := approved(t, r)
			testkit.Must(t, os.Remove(p.Path+seal.Suffix))
			return p.Path, "unsealed"
		},
		"sealed by an unknown key": func(t *testing.T, r *testkit.Repo) (string, string) {
			p, stranger := approved(t, r), *r
			stranger.Home = t.TempDir()
			testkit.Must(t, os.Remove(p.Path+seal.Suffix))
			stranger.Airlock("seal", p.Path).Expect(0)
			return p.Path, "unknown key"
		},
		"from a failed run": func(t *testing.T, r *testkit.Repo) (string, string) {
			p := gateRun(t, r, []string{"a"}, parcel.ValidationFailed)[0]
			r.Airlock("approve", p.Path).Expect(1, "validation-failed")
			return p.Path, "validation-failed"
		},
		"changed by one byte": func(t *testing.T, r *testkit.Repo) (string, string) {
			p := approved(t, r)
			data, err := os.ReadFile(p.Path)
			testkit.Must(t, err)
			testkit.Must(t, os.WriteFile(p.Path, []byte(strings.Replace(string(data), "+changed", "+chanGed", 1)), 0o644))
			gateRefuses(t, r, p.Digest, "changed or replaced")
			r.Airlock("seal", p.Path).Expect(1, "changed since it was sealed")
			return p.Path, "changed or replaced"
		},
		"approved as another parcel": func(t *testing.T, r *testkit.Repo) (string, string) {
			a, b := approved(t, r), parcels.Sealed(t, r, gateEdit)
			gateRefuses(t, r, b.Path, "not approved")
			approvals := filepath.Join(r.Home, "approvals")
			testkit.Must(t, os.Link(filepath.Join(approvals, a.Digest+seal.Suffix), filepath.Join(approvals, b.Digest+seal.Suffix)))
			return b.Path, "approval does not count"
		},
		"with an entry missing": func(t *testing.T, r *testkit.Repo) (string, string) {
			return gateRun(t, r, []string{"a", "b"}, parcel.Changed)[0].Path, `"b" has no parcel`
		},
		"beside a failed boundary": func(t *testing.T, r *testkit.Repo) (string, string) {
			return gateRun(t, r, []string{"a", "b"}, parcel.Changed, parcel.BoundaryFailed)[0].Path, `"b" failed a boundary test`
		},
		"the second patch of a run": func(t *testing.T, r *testkit.Repo) (string, string) {
			run := gateRun(t, r, []string{"a", "b"}, parcel.Changed, parcel.Changed)
			r.Airlock("approve", run[0].Path).Expect(0)
			r.Airlock("approve", run[1].Path).Expect(0)
			gateRelease(t, r, run[0].Path)
			return run[1].Path, "at most one patch"
		},
		"on a rewritten base": func(t *testing.T, r *testkit.Repo) (string, string) {
			p := approved(t, r)
			r.Git("commit", "-q", "--amend", "-m", "Rewrite")
			r.Airlock("review", p.Path).Expect(0, "+changed")
			return p.Path, "rewritten"
		},
		"from a detached HEAD, on a rewritten base": func(t *testing.T, r *testkit.Repo) (string, string) {
			r.Git("switch", "-q", "--detach")
			p := approved(t, r)
			r.Git("branch", "-f", "main", r.Git("commit-tree", "-m", "Rewrite", "HEAD^{tree}"))
			return p.Path, `history of "main"`
		},
		"from a commit that was dropped": func(t *testing.T, r *testkit.Repo) (string, string) {
			r.Git("switch", "-q", "--detach")
			r.Commit(nil)
			p := approved(t, r)
			r.Git("switch", "-q", "main")
			r.Git("tag", "kept", p.Manifest.Origin.Base)
			r.Airlock("approve", p.Path).Expect(0)
			r.Git("tag", "-d", "kept")
			return p.Path, "rewritten"
		},
		"rejected in another home": func(t *testing.T, r *testkit.Repo) (string, string) {
			p, other := approved(t, r), *r
			other.Home = t.TempDir()
			testkit.Must(t, os.CopyFS(other.Home, os.DirFS(r.Home)))
			other.Airlock("reject", p.Path).Expect(0)
			return p.Path, "rejected"
		},
		"denied by the policy of today": func(t *testing.T, r *testkit.Repo) (string, string) {
			p := approved(t, r)
			r.Commit(map[string]string{gate.PolicyPath: "version: 1\npaths: {deny: [a.txt]}\n"})
			r.Git("checkout", "-q", "-b", "topic", "HEAD^")
			return p.Path, "paths.deny"
		},
		"expired": func(t *testing.T, r *testkit.Repo) (string, string) {
			p := approved(t, r)
			r.Commit(map[string]string{gate.PolicyPath: "version: 1\napprovals: {expire: 1s}\n"})
			time.Sleep(time.Second)
			r.Airlock("seal", p.Path).Expect(0)
			r.Airlock("approve", p.Path).Expect(1, "expired")
			return p.Path, "expired"
		},
		"for another repository": func(t *testing.T, r *testkit.Repo) (string, string) {
			r.Git("remote", "add", "origin", "https://example.com/one/app.git")
			p := approved(t, r)
			r.Git("remote", "set-url", "origin", "git@example.com:one/app")
			r.Airlock("verify", p.Path).Expect(0)
			r.Git("remote", "set-url", "origin", "git@example.com:other/app")
			return p.Path, "is for the repository"
		},
	}
	for name, arrange := range cases {
		t.Run(name, func(t *testing.T) {
			r := gateRepo(t)
			parcel, reason := arrange(t, r)
			gateRefuses(t, r, parcel, reason)
		})
	}
}

func TestReleaseStaysOnItsBaseWhenTheBranchMovesOn(t *testing.T) {
	for file, mergeStatus := range map[string]int{"b.txt": 0, "a.txt": 1} {
		r := gateRepo(t)
		p := parcels.Sealed(t, r, gateEdit)
		r.Commit(map[string]string{file: "moved on\n"})
		r.Airlock("approve", p.Digest).Expect(0)
		released := gateRelease(t, r, p.Digest)
		if parent := r.Git("rev-parse", released.Branch+"^"); parent != p.Manifest.Origin.Base {
			t.Fatalf("the release was rebased onto %s", parent)
		}
		testkit.Run(t, r.Command("git", "merge", released.Branch)).Expect(mergeStatus)
	}
}

func TestReleasingAgainMakesNothingNewAndKeepsAPersonsCommit(t *testing.T) {
	r := gateRepo(t)
	p := parcels.Sealed(t, r, gateEdit)
	r.Airlock("approve", p.Digest).Expect(0)
	var together sync.WaitGroup
	for range 4 {
		together.Go(func() {
			if out, err := r.Command(testkit.Binary(t), "release", p.Digest).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	together.Wait()
	first := gateRelease(t, r, p.Digest)
	r.Git("checkout", "-q", first.Branch)
	r.Commit(map[string]string{"mine": "x"})
	refs := r.Git("for-each-ref")
	if again := gateRelease(t, r, p.Digest); again.Commit != first.Commit || r.Git("for-each-ref") != refs || strings.Count(refs, "\n") != 2 {
		t.Fatalf("released %+v, with the refs\n%s", again, r.Git("for-each-ref"))
	}
	r.Git("reset", "-q", "--hard", "main")
	r.Airlock("release", p.Digest).Expect(1, "does not hold the approved commit")
}

func TestReportsAloneGetAReceiptAndNoBranch(t *testing.T) {
	r, dir := gateRepo(t), t.TempDir()
	p := parcels.Sealed(t, r, "echo x >a.txt; echo first >a.txt; echo found >$AIRLOCK_REPORTS/audit.sh; chmod +x $AIRLOCK_REPORTS/audit.sh")
	r.Airlock("approve", p.Digest).Expect(0, "--reports")
	report := filepath.Join(dir, "audit.sh")
	testkit.Must(t, os.Symlink(filepath.Join(r.Dir, "a.txt"), report))
	r.Airlock("release", p.Digest, "--reports", dir).Expect(1, "replaces nothing")
	testkit.Must(t, os.Remove(report))
	gateRelease(t, r, p.Digest, "--reports", dir)
	released := gateRelease(t, r, p.Digest, "--reports", dir)
	if refs := r.Git("for-each-ref", "--format=%(refname)"); released.Branch != "" || refs != release.ReceiptRef(p.Digest)+"\nrefs/heads/main" {
		t.Fatalf("released %+v, with the refs\n%s", released, refs)
	}
	if info, err := os.Lstat(report); err != nil || info.Mode()&^0o644 != 0 {
		t.Fatalf("the report: %v, %v", info, err)
	}
}

func TestSealFindsTheRunsOtherParcels(t *testing.T) {
	r := gateRepo(t)
	in := parcels.Input(t, r, gateEdit)
	in.Out, in.Manifest.Entries = t.TempDir(), []string{"none.default", "deps.default"}
	p := parcels.Pack(t, in)
	r.Airlock("review", p.Digest).Expect(0, "unsealed", "+changed")
	r.Airlock("seal", p.Digest).Expect(0, "deps.default", "cannot be released")
	in.Manifest.Entry, in.Manifest.Tree, in.Record.Result = "deps.default", "", parcel.Passed
	parcels.Pack(t, in)
	r.Airlock("seal", p.Digest).Expect(0)
	r.Airlock("approve", p.Digest).Expect(0)
}

func TestADigestFollowsAMovedParcelButNotACopy(t *testing.T) {
	r, dir := gateRepo(t), t.TempDir()
	p := parcels.Sealed(t, r, gateEdit)
	elsewhere := filepath.Join(dir, "elsewhere.tar")
	testkit.Must(t, os.Link(p.Path, elsewhere))
	r.Airlock("verify", elsewhere).Expect(1, "unsealed")
	r.Airlock("verify", p.Digest).Expect(0)
	testkit.Must(t, os.Remove(p.Path))
	testkit.Must(t, os.Rename(p.Path+seal.Suffix, elsewhere+seal.Suffix))
	r.Airlock("verify", elsewhere).Expect(0)
	r.Airlock("verify", p.Digest).Expect(0)
}

func TestRefusalsUnderJSONAreOneDocument(t *testing.T) {
	r := gateRepo(t)
	p := parcels.Sealed(t, r, gateEdit)
	for name, code := range map[string]string{p.Path: "unapproved", "a.txt": "malformed"} {
		var decision gate.Decision
		testkit.Must(t, json.Unmarshal([]byte(r.Airlock("release", "--json", name).Expect(1).Stdout), &decision))
		if !decision.Has(code) {
			t.Errorf("got %+v, want %s", decision, code)
		}
	}
	r.Airlock("release", "nowhere.tar").Expect(2, "no such parcel")
	r.Airlock("release", strings.Repeat("0", 64)).Expect(2, "no such parcel")
}

func TestAPolicyThatIsNotReadIsNeverSilent(t *testing.T) {
	r := gateRepo(t)
	p := parcels.Sealed(t, r, gateEdit)
	r.Commit(map[string]string{".github/airlock-gate.yaml": "version: 1\n"})
	r.Airlock("approve", p.Path).Expect(2, "git mv")
	r.Git("rm", "-q", ".github/airlock-gate.yaml")
	r.Commit(nil)
	r.Write(map[string]string{gate.PolicyPath: "version: 1\npath: {}\n"})
	r.Airlock("review", p.Path).Expect(0, "only that one counts")
	r.Commit(nil)
	r.Airlock("approve", p.Path).Expect(2, "airlock-gate.yml:2:1")
}

func TestParcelsFollowAMovedRepositoryButNotACopy(t *testing.T) {
	r := gateRepo(t)
	p := parcels.Sealed(t, r, gateEdit)
	moved, unrelated := *r, testkit.NewRepo(t, map[string]string{"other": "x"})
	moved.Dir, unrelated.Home = t.TempDir(), r.Home
	r.Git("clone", "-q", ".", moved.Dir)
	moved.Airlock("verify", p.Digest).Expect(1, "is for the repository")
	testkit.Must(t, errors.Join(os.RemoveAll(moved.Dir), os.Rename(r.Dir, moved.Dir)))
	unrelated.Airlock("verify", p.Digest).Expect(1, "is for the repository")
	moved.Git("remote", "add", "origin", "https://example.com/one/app.git")
	moved.Airlock("approve", p.Digest).Expect(0)
	gateRelease(t, &moved, p.Digest)
}

func TestThePolicyIsNeverReadThroughALink(t *testing.T) {
	r := gateRepo(t)
	p := parcels.Sealed(t, r, gateEdit)
	r.Write(map[string]string{"policy.yml": "version: 1\n", ".github/other": ""})
	testkit.Must(t, os.Symlink("../policy.yml", filepath.Join(r.Dir, gate.PolicyPath)))
	r.Commit(nil)
	r.Airlock("approve", p.Digest).Expect(2, "not a plain file")
}

func TestAReaderThatQuitsLeavesNoCopyOfThePatch(t *testing.T) {
	r, temp := gateRepo(t), t.TempDir()
	p := parcels.Sealed(t, r, "seq 100000 >a.txt")
	r.Env = append(r.Env, "TMPDIR="+temp)
	testkit.Run(t, r.Command("bash", "-o", "pipefail", "-c", `"$0" review "$1" --patch | head -1`, testkit.Binary(t), p.Digest)).Expect(0, "a.txt")
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Fatalf("left %v, %v", left, err)
	}
}

func TestAPolicyThatGitCannotReadIsNotTheDefault(t *testing.T) {
	r := gateRepo(t)
	p := parcels.Sealed(t, r, gateEdit)
	r.Commit(map[string]string{gate.PolicyPath: "version: 1\npaths: {deny: [a.txt]}\n"})
	folder := r.Git("rev-parse", "HEAD:.github")
	testkit.Must(t, os.Remove(filepath.Join(r.Dir, ".git", "objects", folder[:2], folder[2:])))
	r.Airlock("approve", p.Digest).Expect(3, "cannot read the object")
}

func TestThePolicyIsThatOfOriginsDefaultBranch(t *testing.T) {
	r := gateRepo(t)
	r.Git("switch", "-q", "-c", "release/v1")
	r.Commit(map[string]string{gate.PolicyPath: "version: 1\npaths: {deny: [a.txt]}\n"})
	clone := *r
	clone.Dir = t.TempDir()
	r.Git("clone", "-q", ".", clone.Dir)
	clone.Git("switch", "-q", "main")
	clone.Git("branch", "-D", "release/v1")
	clone.Git("tag", "main")
	if p := parcels.Sealed(t, &clone, gateEdit); p.Record.Result != parcel.Blocked || p.Manifest.Origin.Target != "main" {
		t.Fatalf("got %s for %s", p.Record.Result, p.Manifest.Origin.Target)
	}
	clone.Git("switch", "-q", "--orphan", "empty")
	clone.Airlock("verify", "a.txt").Expect(2, "no commits")
}

func TestOfTwoPatchesReleasedAtOnceExactlyOneWins(t *testing.T) {
	r := gateRepo(t)
	run := gateRun(t, r, []string{"a", "b"}, parcel.Changed, parcel.Changed)
	for _, p := range run {
		r.Airlock("approve", p.Digest).Expect(0)
	}
	var together sync.WaitGroup
	for _, p := range run {
		together.Go(func() { _ = r.Command(testkit.Binary(t), "release", p.Digest).Run() })
	}
	together.Wait()
	if refs := r.Git("for-each-ref", "--format=%(refname)", "refs/airlock", "refs/heads/airlock"); strings.Count(refs, "/receipts/") != 1 || strings.Count(refs, "/heads/") != 1 {
		t.Fatalf("want one receipt and one branch, got\n%s", refs)
	}
}

func TestReleaseWorksOnABranchNamedAirlock(t *testing.T) {
	r := gateRepo(t)
	r.Git("switch", "-q", "-c", "airlock")
	p := parcels.Sealed(t, r, gateEdit)
	r.Airlock("approve", p.Digest).Expect(0)
	r.Git("merge", "--ff-only", gateRelease(t, r, p.Digest).Branch)
}
