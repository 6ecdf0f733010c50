package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
)

func (f *forge) undoRelease() {
	for _, ref := range append(f.Refs("refs/heads/airlock/"), f.Refs("refs/airlock/")...) {
		f.Git("update-ref", "-d", ref)
	}
	f.Threads, f.issue.Comments = f.Threads[:1], nil
}

func TestAFaultAtEachCallGivesExactlyOneRelease(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]fakehub.Fault{"500": fakehub.ServerError, "429": fakehub.TooManyRequests, "lost": fakehub.LostAnswer, "kill": fakehub.LostAnswer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newForge(t, stepsOf(goodbye+`; printf 'a\0b' >binary`))
			digest := f.propose(f.labeled())
			event := f.Commented(f.issue, "max", "created", "/airlock approve "+digest)
			for at, struck := 1, true; struck; at++ {
				f.undoRelease()
				first, calls := f.prepare("release", event, nil), 0
				first.cmd.Env = append(first.cmd.Env, "TMPDIR="+first.temp)
				f.hub.SetFault(func(string) fakehub.Fault {
					if calls++; calls != at {
						return fakehub.NoFault
					}
					if name == "kill" {
						_ = first.cmd.Process.Kill()
					}
					return fault
				})
				f.finish(first)
				f.hub.SetFault(nil)
				if struck = calls >= at; !struck {
					t.Logf("a release makes %d calls", calls)
				}
				// Short of a kill, the release gets over the fault by itself, and answers once.
				if name == "kill" {
					f.step("release", event, nil).Expect(0)
				} else if first.Expect(0); len(f.issue.Comments) != 1 {
					t.Fatalf("a fault at call %d gave %d answers", at, len(f.issue.Comments))
				}
				f.expectReleases(1, 1, 1)
			}
			f.check(f.Pulls()[0]).Expect(0, "approved exactly")
		})
	}
}

func TestReleasingAThousandFilesTakesFewCalls(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf("mkdir gen; for i in $(seq 1000); do seq $i 1500 >gen/$i.txt; done"))
	digest := f.propose(f.labeled())
	f.hub.Calls()
	f.approve(digest).Expect(0)
	calls := f.hub.Calls()
	if t.Logf("%d calls", len(calls)); len(calls) >= 30 {
		t.Fatalf("want under 30:\n%s", strings.Join(calls, "\n"))
	}
	if files := strings.Fields(f.Git("ls-tree", "--name-only", "airlock/fix-1:gen")); len(files) != 1000 {
		t.Fatalf("%d files were released", len(files))
	}
}

func TestEveryKindOfChangeReachesGitHubExactly(t *testing.T) {
	t.Parallel()
	const script = `printf '\211PNG\0' >image; cp image copy; : >empty; printf 'caf\351\r\n' >latin1; printf '\357\273\277a\r\nb' >crlf; chmod +x mode
ln -s mode link; rm file; mkdir file; echo x >file/in; rm -r folder; echo x >folder; echo '<&>' >'a b é'; rm gone/only`
	f := newForge(t, stepsOf(script))
	f.push(with{"mode": "x\n", "file": "x\n", "folder/in": "x\n", "gone/only": "x\n", "kept": "x\n"})
	f.approve(f.propose(f.labeled())).Expect(0)
	testkit.Run(t, f.work.Command("bash", "-ec", script+"; git add -A")).Expect(0)
	if got, want := f.Git("rev-parse", "airlock/fix-1^{tree}"), f.work.Git("write-tree"); got != want {
		t.Fatalf("the tree is %s, and git's own is %s", got, want)
	}
}

func TestTheBaseMovesOnOrIsRewritten(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	f.push(with{"a": "a\n"})
	base, digest := f.Git("rev-parse", "main"), f.propose(f.labeled())
	f.work.Git("commit", "-q", "--amend", "-m", "Rewritten")
	f.work.Git("push", "-q", "-f", "origin", "main")
	f.approve(digest).Expect(1, "rewritten", "the parcel is kept")
	f.expectReleases(0, 0, 0)

	f.work.Git("reset", "-q", "--hard", base)
	f.work.Commit(with{"README.md": "conflicting\n"})
	f.work.Git("push", "-q", "-f", "origin", "main")
	f.approve(digest).Expect(0)
	if parent := f.Git("rev-parse", "airlock/fix-1^"); parent != base {
		t.Fatalf("the commit is on %s, not on the sealed base", parent)
	}
	f.check(f.Pulls()[0]).Expect(0)
}

func TestWorkIsKeptWhenActionsMayNotOpenPullRequests(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	digest := f.propose(f.labeled())
	f.ActionsMayNotOpenPulls = true
	f.approve(digest).Expect(1)
	expectSaid(t, f.issue.Last(), "Allow GitHub Actions to create and approve pull requests", f.URL()+"/compare/main...airlock/fix-1")
	f.expectReleases(1, 1, 0)
	f.ActionsMayNotOpenPulls = false
	f.approve(digest).Expect(0)
	f.expectReleases(1, 1, 1)
}

func TestARecurringTaskKeepsOnePullRequest(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf("cp source README.md"), "--on", "schedule")
	nightly := func(source string) string {
		f.push(with{"source": source + "\n"})
		return f.propose(f.Scheduled("max"))
	}
	if nightly("hello") != "" || len(f.Threads) != 1 {
		t.Fatal("a run that changed nothing spoke")
	}
	oldest := nightly("one")
	f.issue = f.Threads[1]
	if nightly("one"); len(f.issue.Comments) != 1 {
		t.Fatal("the same patch was proposed twice")
	}
	f.approve(nightly("two")).Expect(0)
	expectSaid(t, f.issue.Comments[0].GetBody(), "superseded")
	f.approve(oldest).Expect(1, "superseded")

	third := nightly("three")
	f.approve(third).Expect(0)
	f.expectReleases(1, 2, 1)
	expectSaid(t, f.Pulls()[0].Body, third)
	expectSaid(t, f.Git("show", "airlock/fix:README.md"), "three")

	// A person pushes at the worst moment: after release has seen the branch untouched.
	fourth := nightly("four")
	f.work.Git("fetch", "-q", f.Dir, "airlock/fix")
	persons := f.work.Git("commit-tree", "-p", "FETCH_HEAD", "-m", "Polish", "FETCH_HEAD^{tree}")
	f.work.Git("push", "-q", "origin", persons+":refs/heads/aside")
	f.hub.SetFault(func(call string) fakehub.Fault {
		if call == "POST /graphql" {
			f.Git("update-ref", "refs/heads/airlock/fix", persons)
		}
		return fakehub.NoFault
	})
	f.approve(fourth).Expect(0)
	f.hub.SetFault(nil)
	f.approve(nightly("five")).Expect(0)
	f.expectReleases(2, 4, 2)
	if f.Git("rev-parse", "airlock/fix") != persons || f.Git("show", "airlock/fix.2:README.md") != "five" {
		t.Fatal("the person's commit was lost, or the newest patch is not beside it")
	}

	f.comment("max", "/airlock reject "+nightly("six")).Expect(0)
	nightly("seven")
	if said := len(f.issue.Comments); nightly("six") != "" || len(f.issue.Comments) != said {
		t.Fatal("a rejected patch was proposed again")
	}
}

func TestALaptopReleasesToGitHubOnlyWithListedKeys(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf("date +%N >README.md"))
	approved := func() string {
		var ran struct{ Entries []struct{ Digest string } }
		testkit.Must(t, json.Unmarshal([]byte(f.work.Airlock("run", "--json").Expect(0).Stdout), &ran))
		f.work.Airlock("approve", ran.Entries[0].Digest).Expect(0)
		return ran.Entries[0].Digest
	}
	digest, regretted := approved(), approved()
	f.work.Airlock("release", digest, "--github").Expect(1, "unknown key")
	for list, name := range (with{"seal": "seal", "receipt": "reviewer"}) {
		public, err := os.ReadFile(filepath.Join(f.work.Home, "keys", name+".pub"))
		testkit.Must(t, err)
		f.amendPolicy("  "+list+":\n", fmt.Sprintf("  %s:\n    - key: %q\n", list, public))
	}
	f.work.Airlock("reject", regretted).Expect(0)
	f.work.Airlock("release", regretted, "--github").Expect(1, "rejected")
	f.expectReleases(0, 0, 0)
	f.work.Airlock("release", digest, "--github").Expect(0, f.URL()+"/pull/2")
	f.expectReleases(1, 1, 1)
	f.check(f.Pulls()[0]).Expect(0, "approved exactly")
	f.work.Airlock("check", "2").Expect(0, "approved exactly")
}
