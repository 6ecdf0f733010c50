package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
)

// pullOf opens a pull request of what a person does on a new branch.
func (f *forge) pullOf(branch string, work func()) *fakehub.Thread {
	f.onBranch(branch, work)
	return f.Open(fakehub.Thread{Title: branch, Author: "ann", Head: branch, Base: "main"})
}

// checkCases holds the check to every kind of pull request, given one that Airlock released.
func checkCases(f *forge, released *fakehub.Thread, check func(*fakehub.Thread) testkit.Outcome) {
	f.t.Helper()
	commit, git := f.Git("rev-parse", released.Head), f.work.Git
	git("fetch", "-q", f.Dir, released.Head)
	receipt := f.Refs("refs/airlock/receipts/")[0]
	stored := f.Git("rev-parse", receipt)
	check(released).Expect(0, "approved exactly this change")
	check(f.pullOf("by-hand", func() { f.work.Commit(with{"mine": "x\n"}) })).Expect(0, "left to ordinary review: 1")

	f.Git("update-ref", "-d", receipt)
	check(released).Expect(1, "there is no receipt")
	f.onBranch("forgery", func() {
		f.work.Commit(with{"receipt.sigstore.json": forged(f.Git("show", stored+":receipt.sigstore.json"))})
	})
	f.Git("update-ref", receipt, "forgery")
	check(released).Expect(1, "its receipt does not count")
	f.Git("update-ref", receipt, stored)

	f.Git("branch", "stable", "main")
	check(f.Open(fakehub.Thread{Author: "ann", Head: released.Head, Base: "stable"})).Expect(1, "its receipt is for the branch main")
	check(f.pullOf("amended", func() {
		git("reset", "-q", "--hard", commit)
		f.work.Write(with{"README.md": "something else\n"})
		git("commit", "-qa", "--amend", "--no-edit")
	})).Expect(1, "amended after approval", "fix: restore the released commit")
	f.push(with{"later": "x\n"})
	check(f.pullOf("replayed", func() { git("cherry-pick", commit) })).Expect(1, "rebased or copied after approval")

	f.onBranch(released.Head, func() {
		f.work.Commit(with{"polish": "x\n"})
		git("merge", "-q", "--no-edit", "main")
	})
	check(released).Expect(0, "approved exactly this change", "left to ordinary review: 2")
}

// forged changes one character of a bundle's signature.
func forged(bundle string) string {
	_, rest, _ := strings.Cut(bundle, `"sig":`)
	at := len(bundle) - len(rest) + 20
	return bundle[:at] + map[bool]string{true: "B", false: "A"}[bundle[at] == 'A'] + bundle[at+1:]
}

func TestTheCheckKnowsEveryAgentCommit(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	digest := f.propose(f.labeled())
	f.approve(digest).Expect(0)
	released, git := f.Pulls()[0], f.work.Git

	f.check(f.pullOf("airlock/stripped", func() { f.work.Commit(with{"a": "x\n"}) })).Expect(1, "the first on a branch under airlock/")
	f.check(f.pullOf("squashed", func() { git("commit", "--allow-empty", "-m", "Squash\n\n    airlock-parcel: none") })).Expect(1, "names no parcel")
	byAgent := f.pullOf("by-agent", func() { git("commit", "--allow-empty", "-m", "Work", "--author", "Copilot[bot] <c@example.com>") })
	f.check(byAgent).Expect(0)
	f.amendPolicy("", "agent-accounts: ['copilot[bot]']\n")
	f.check(byAgent).Expect(1, "agent-accounts")

	// The policy is the default branch's, whatever the pull request does to it.
	f.onBranch("by-agent", func() { f.work.Commit(with{".github/airlock-gate.yml": "version: 1\n"}) })
	f.check(byAgent).Expect(1, "agent-accounts")

	f.check(f.pullOf("typo", func() { f.work.Commit(with{".github/airlock-gate.yml": "version: 1\naprovals: {}\n"}) })).Expect(2, "would break the gate policy")

	// An agent's commit under 300 of a person's is past what one call lists.
	f.onBranch("by-agent", func() {
		var history strings.Builder
		for i := range 300 {
			fmt.Fprintf(&history, "commit refs/heads/long\ncommitter Test <t@example.com> %d +0000\ndata 1\nx\n", 2_000_000_000+i)
		}
		git("branch", "long")
		cmd := f.work.Command("git", "fast-import", "--quiet")
		cmd.Stdin = strings.NewReader(strings.Replace(history.String(), "x\n", "x\nfrom refs/heads/long^0\n", 1))
		testkit.Run(t, cmd).Expect(0)
		git("reset", "-q", "--hard", "long")
	})
	f.check(byAgent).Expect(1, "agent-accounts", "ordinary review: 301")

	queue := func(pull *fakehub.Thread) *jobStep {
		return f.step("check", f.Queued(fmt.Sprintf("refs/heads/gh-readonly-queue/main/pr-%d-%s", pull.Number, f.Git("rev-parse", "main")), f.Git("rev-parse", "main")), nil)
	}
	queue(released).Expect(0, "approved exactly")
	queue(byAgent).Expect(1, "agent-accounts")
	f.step("check", f.labeled(), nil).Expect(2, "no pull request to check")

	// A job that GitHub does not count as a check reports by a status.
	app := with{"token": f.hub.Token("gate[bot]", "contents: read", "statuses: write")}
	for pull, want := range map[*fakehub.Thread]string{released: "success", byAgent: "failure"} {
		f.step("check", f.Completed(1, "ann", pull.Head), app)
		if status := f.Statuses[f.Git("rev-parse", pull.Head)]; status.GetState() != want || status.GetContext() != "airlock/gate" {
			t.Fatalf("the status of %s is %v", pull.Head, status)
		}
	}

	// What is on the default branch may go on into another.
	f.Git("branch", "stable", "main")
	git("pull", "-q", "--no-rebase", "--no-edit", f.Dir, released.Head)
	git("push", "-q", "origin", "main")
	f.check(f.Open(fakehub.Thread{Author: "ann", Head: "main", Base: "stable"})).Expect(0)
}

func TestAnOrganisationsPolicyIsACeiling(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye), "--solo")
	central := testkit.NewRepo(t, with{"org.yml": "version: 1\napprovals: {role: maintain}\ntasks: {allow: [go, '*.example.com'], limits: {time: 10m}}\n"})
	f.hub.NewRepo(".github").Init(central)
	const location = "acme/.github/org.yml@main"

	outside := f.propose(f.labeled())
	f.comment("ann", "/airlock approve "+outside).Expect(0)
	f.inputs["org-policy"] = location
	f.check(f.Pulls()[0]).Expect(1, "not released under the organisation's policy")

	digest := f.propose(f.labeled())
	f.comment("ann", "/airlock approve "+digest).Expect(1, `at least "maintain"`, "asked for this run")
	f.step("release", f.Commented(f.issue, "ann", "created", "/airlock approve "+digest), with{"org-policy": ""}).Expect(1, "that this job is not given")
	f.issue = f.Open(fakehub.Thread{Title: "Another", Author: "outsider"})
	f.approve(f.propose(f.labeled())).Expect(0)
	f.check(f.Pulls()[0]).Expect(0)

	persons := f.pullOf("by-hand", func() { f.work.Commit(with{"mine": "x\n"}) })
	f.Git("branch", "stable", "main")
	persons.Base = "stable"
	f.hub.Calls()
	f.check(persons).Expect(0)
	if calls := f.hub.Calls(); len(calls) > 5 {
		t.Fatalf("the check on a person's pull request made these calls:\n%s", strings.Join(calls, "\n"))
	}
	f.step("check", f.Pushed(persons, false), with{"org-policy": "acme/.github/missing.yml@main"}).Expect(1, "cannot read the organisation's policy")

	explained := strings.Join(strings.Fields(f.work.Airlock("plan", "--explain", "--org-policy", location).Expect(0).Stdout), " ")
	expectSaid(t, explained, "approvals.role maintain "+location, "approvals.by-requester false "+location, "patch.max-files 1000 default", "tasks.limits.time 10m "+location)
	expectSaid(t, strings.Join(strings.Fields(f.work.Airlock("plan", "--explain").Expect(0).Stdout), " "), "approvals.by-requester true .github/airlock-gate.yml")

	f.push(with{".github/airlock.yml": "version: 1\nlimits: {time: 1h}\nnetworks: {wide: {allow: [go, docs.example.com, npm, example.org]}}\nmatrix: {network: [wide]}\n" + stepsOf(goodbye)})
	for _, command := range []string{"plan", "run", "test", "seal"} {
		f.step(command, f.labeled(), nil).Expect(1, "allows: example.org:443 is not under tasks.allow; limits.time is above tasks.limits.time; npm is not")
	}
}

func TestEnforceAndDoctorFromTheCommandLine(t *testing.T) {
	t.Parallel()
	f := newForge(t, "")
	f.hub.NewRepo("bare").Init(testkit.NewRepo(t, with{"a": ""}))
	f.work.Airlock("enforce", "--dry-run").Expect(0, "would be created", "airlock/gate", "does not stop a pull request that edits")
	f.work.Airlock("doctor", "--org", "acme").Expect(1, "acme/shop: airlock/gate is not required", "Looked at 2 of 2")
	f.work.Airlock("enforce", "--repo", "acme/bare").Expect(1, "would wait for ever")
	f.work.Airlock("enforce", "--level", "app").Expect(2, "--app-id")
	f.work.Airlock("enforce").Expect(0, "is created")
	f.work.Airlock("doctor", "--org", "acme").Expect(1, "1 of the 2")
	f.work.Airlock("enforce", "--org", "acme").Expect(0, "is created")
	f.work.Airlock("doctor", "--org", "acme", "--json").Expect(0, `"required": true`)
	f.hub.FreePlan = true
	f.work.Airlock("enforce").Expect(1, "nothing new is enforced", "Free plan")

	f.work.Git("remote", "set-url", "origin", "https://elsewhere.test/acme/shop")
	f.hub.Calls()
	if f.work.Airlock("enforce").Expect(2, "not on GitHub"); len(f.hub.Calls()) > 0 {
		t.Fatal("another host's repository was taken for GitHub's")
	}
}
