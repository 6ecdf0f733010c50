package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
	"github.com/airlock-action/airlock/internal/trust/release"
)

const goodbye = "echo goodbye >README.md"

func TestLabelledIssueBecomesAGreenPullRequest(t *testing.T) {
	t.Parallel()
	f := newForge(t, "context: issue\n"+stepsOf("cp /inputs/issue.md README.md"))
	event := f.labeled()
	f.issue.Body = "Edited after the label was set."
	if matrix := f.step("plan", event, nil).outputs["matrix"]; matrix != `{"entry":["none.default"]}` {
		t.Fatalf("the matrix is %q", matrix)
	}
	digest := f.propose(event)
	expectSaid(t, f.issue.Last(), "+Say goodbye.", "/airlock approve "+digest, "/airlock reject "+digest, time.Now().UTC().Add(14*24*time.Hour).Format("2 Jan 2006"))
	f.expectReleases(0, 0, 0)

	released := f.approve(digest)
	released.Expect(0)
	f.expectReleases(1, 1, 1)
	pull := f.Pulls()[0]
	expectSaid(t, f.issue.Last(), "Released", f.URL()+"/pull/2")
	expectSaid(t, released.outputs["pull-request"], "/pull/2")
	expectSaid(t, pull.Body, digest, "Closes #1", "by max")
	expectSaid(t, f.Git("show", pull.Head+":README.md"), "# The greeting is wrong", "Say goodbye.")
	f.check(pull).Expect(0, "max approved exactly this change")

	f.approve(digest).Expect(0)
	f.expectReleases(1, 1, 1)
	pull.Closed = true
	f.Git("update-ref", "-d", "refs/heads/"+pull.Head)
	f.approve(digest).Expect(0)
	f.expectReleases(0, 1, 1)
}

func TestOnlyWritersStartAnAgent(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	f.Roles["cus"] = "labeller"
	for _, who := range []string{"tom", "cus", "outsider"} {
		for _, command := range []string{"plan", "run"} {
			f.step(command, f.Labeled(f.issue, who, "airlock"), nil).Expect(1, "takes write access")
		}
	}
	if len(f.Artifacts) != 0 {
		t.Fatal("something ran")
	}
}

func TestWhoMayApproveAndHow(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	digest := f.propose(f.labeled())
	approve := "/airlock approve " + digest
	f.Roles["helper[bot]"] = "admin"
	// Each published comment says author_association: OWNER, which must count for nothing.
	for _, c := range []struct{ who, body, reason string }{
		{"ann", approve, "asked for this run"},
		{"tom", approve, `the role "triage"`},
		{"outsider", approve, `the role "none"`},
		{"outsider", "/airlock reject " + digest, `the role "none"`},
		{"max", approve[:len(approve)-1], "whole digest"},
		{"max", "/airlock approve", "whole digest"},
		{"max", "/airlock approve " + digest[:12] + strings.Repeat("0", 52), "does not hold the parcel"},
		{"max", "/airlock approve " + strings.Repeat("0", 64), "no sealed parcel"},
		{"max", "I would never say\n" + approve, "first line"},
	} {
		f.comment(c.who, c.body).Expect(1, c.reason)
		expectSaid(t, f.issue.Last(), c.reason)
	}
	f.comment("helper[bot]", approve).Expect(1, "not a person")
	f.comment("max", "> "+approve+"\n\nShould we?").Expect(0, "skipped")
	f.step("release", f.Commented(f.issue, "max", "edited", approve), nil).Expect(1, "nobody approves by the event issue_comment.edited")
	f.step("release", f.Dispatched("helper[bot]", with{"digest": digest, "decision": "approve"}), nil).Expect(1, "not a person")
	f.ref = "refs/heads/edited-copy"
	f.step("release", f.Dispatched("max", with{"digest": digest, "decision": "approve"}), nil).Expect(1, "only main may seal or release")
	f.ref = "refs/heads/main"

	late := f.Commented(f.issue, "ada", "created", approve)
	f.Roles["ada"] = "read"
	f.step("release", late, nil).Expect(1, `the role "read"`)

	f.amendPolicy("role: write", "role: maintain")
	f.Roles["wes"] = "write"
	f.comment("wes", approve).Expect(1, `at least "maintain"`)
	f.expectReleases(0, 0, 0)
	f.comment("max", "/Airlock\u00a0approve  `sha256:"+strings.ToUpper(digest)+"`\r\n\r\nSent from my phone").Expect(0)
	f.expectReleases(1, 1, 1)
}

func TestASoloMaintainerApprovesByDispatch(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye), "--solo", "--on", "dispatch")
	digest := f.propose(f.Dispatched("ann", nil))
	tracking := f.Threads[1]
	expectSaid(t, tracking.Last(), digest)
	f.step("release", f.Dispatched("ann", with{"digest": " " + digest + " ", "decision": "approve", "reason": "Read it\ntwice"}), nil).Expect(0)
	f.expectReleases(1, 1, 1)
	var receipt struct{ DSSEEnvelope struct{ Payload []byte } }
	testkit.Must(t, json.Unmarshal([]byte(f.Git("show", release.ReceiptRef(digest)+":"+release.ReceiptFile)), &receipt))
	expectSaid(t, string(receipt.DSSEEnvelope.Payload), "Read it twice")
	expectSaid(t, tracking.Last(), "Released")
}

func TestApprovalThroughAnEnvironment(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf("date +%N >README.md"), "--environment")
	const environment = "airlock-release"
	f.inputs["environment"] = environment
	event := f.labeled()
	first := f.propose(event)
	expectSaid(t, f.issue.Last(), "deployment")
	review := func(environment, login, state, comment string) {
		f.Reviews[f.run] = append(f.Reviews[f.run], fakehub.Review{Environment: environment, Login: login, State: state, Comment: comment})
	}
	release := func(digest string) *jobStep { return f.step("release", event, with{"digest": digest}) }
	release(first).Expect(1, "missing or has no required reviewers")
	f.Environments[environment] = nil
	release(first).Expect(1, "missing or has no required reviewers")
	f.Environments[environment] = []string{"max", "tom", "ann"}
	release(first).Expect(1, "a bypass is no approval")
	review(environment, "max", "approved", "looks good")
	review(environment, "ada", "pending", first)
	review("staging", "max", "approved", first)
	release(first).Expect(1, "named a waiting parcel")
	review(environment, "tom", "approved", first)
	release(first).Expect(1, `the role "triage"`)

	review(environment, "max", "approved", first)
	f.attempt, f.run = 2, f.run-1
	second := f.propose(event)
	release(second).Expect(1, "named a waiting parcel")
	review(environment, "ann", "approved", second)
	release(second).Expect(1, "asked for this run")
	f.expectReleases(0, 0, 0)
	review(environment, "max", "approved", "Read it: "+second)
	release(second).Expect(0)
	f.expectReleases(1, 1, 1)
}

func TestRejectionAndExpiryAreFinal(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	rejected, stale := f.propose(f.labeled()), f.propose(f.labeled())
	f.comment("ann", "/airlock reject "+rejected+" wrong file").Expect(0)
	f.approve(rejected).Expect(1, "ann rejected this parcel")
	f.amendPolicy("14d", "1s")
	time.Sleep(time.Second)
	f.approve(stale).Expect(1, "expired at")
	expectSaid(t, f.issue.Last(), "expired at", "run the task again")
	f.expectReleases(0, 1, 0)
}

func TestAPullRequestReviewReleasesOnlyReports(t *testing.T) {
	t.Parallel()
	f := newForge(t, "context: pull-request\n"+stepsOf(`cat /inputs/pull-request.* >"$AIRLOCK_REPORTS/review.md"`), "--on", "review")
	f.onBranch("topic", func() {
		f.work.Commit(with{"one.txt": "first\n", ".gitattributes": "*.txt -diff\n"})
		f.work.Commit(with{"two.txt": "second\n"})
	})
	for range 3 {
		f.push(with{"moved-on.txt": time.Now().String()})
	}
	f.issue = f.Open(fakehub.Thread{Title: "Add two files", Author: "outsider", Head: "topic", Base: "main"})
	digest := f.propose(f.Commented(f.issue, "ann", "created", "/airlock review"))
	if expectSaid(t, f.issue.Last(), "+first", "+second", "# Add two files"); strings.Contains(f.issue.Last(), "moved-on") {
		t.Fatal("the diff holds the base's own changes")
	}
	released := f.approve(digest)
	released.Expect(0)
	expectSaid(t, string(filesIn(t, released.outputs["artifact-path"])["review.md"]), "+second")
	f.expectReleases(0, 1, 1)
}

func TestTheLaptopFetchesReviewsAndApproves(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	digest := f.propose(f.labeled())
	f.work.Airlock("review", digest[:12]).Expect(0, "+goodbye", "airlock approve "+digest)
	f.work.Home = t.TempDir()
	f.work.Airlock("review", f.URL()+"/actions/runs/101/job/7").Expect(0, "+goodbye")
	f.work.Airlock("review", "run:99").Expect(1, "has no parcels")
	f.work.Home = t.TempDir()
	f.work.Airlock("approve", digest, "--reason", "Read it twice").Expect(0, "Asked the release workflow")
	if sent := f.Dispatches[0]; sent.Inputs["digest"] != digest || sent.Inputs["decision"] != "approve" || sent.Inputs["reason"] != "Read it twice" {
		t.Fatalf("dispatched %+v", sent)
	}
	f.work.Airlock("release", digest).Expect(1, "not approved")
	f.expectReleases(0, 0, 0)
}

func TestAParcelFetchedBeforeItsSealCanStillBeApproved(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	digest := f.step("run", f.labeled(), nil).outputs["digest"]
	f.work.Airlock("review", "run:100").Expect(0, "unsealed")
	f.work.Airlock("review", digest).Expect(0, "unsealed")
	f.step("seal", f.labeled(), nil).Expect(0)
	f.work.Airlock("approve", digest).Expect(0, "Asked the release workflow")
}

func TestTheDefaultsNeverStandInForAMisnamedPolicy(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	digest := f.propose(f.labeled())
	f.work.Git("mv", ".github/airlock-gate.yml", ".github/airlock-gate.yaml")
	f.push(nil)
	f.approve(digest).Expect(2, "airlock-gate.yaml is not read")
}

func TestAPlainRunStepKeepsTheJobsTokenOutOfItsParcel(t *testing.T) {
	t.Parallel()
	const token = "made-up-token-0123456789"
	f := newForge(t, stepsOf("echo 9876543210-nekot-pu-edam | rev >leak"))
	s := f.prepare("run", f.Dispatched("ann", nil), nil)
	s.cmd.Args[1], s.cmd.Env = "run", append(s.cmd.Env, "GH_TOKEN="+token)
	f.finish(s).Expect(1, "holds the value of a credential")
}
