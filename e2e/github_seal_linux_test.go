package e2e

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
)

const twoEntries = "mounts: {other: {checkout: write}}\nmatrix: {mounts: [default, other]}\n"

func unzipped(t *testing.T, artifact *fakehub.Artifact) map[string][]byte {
	archive, err := zip.NewReader(bytes.NewReader(artifact.Zip), int64(len(artifact.Zip)))
	testkit.Must(t, err)
	files := map[string][]byte{}
	for _, member := range archive.File {
		content, err := member.Open()
		testkit.Must(t, err)
		files[member.Name], err = io.ReadAll(content)
		testkit.Must(t, err)
	}
	return files
}

func TestSealTakesItsEntriesFromThePlan(t *testing.T) {
	t.Parallel()
	f := newForge(t, twoEntries+stepsOf("date +%N >README.md"))
	event := f.labeled()
	f.step("seal", event, nil).Expect(1, "no job of this run left a parcel")
	first := f.step("run", event, with{"entry": "none.default"}).outputs["digest"]
	if waiting := f.step("seal", event, nil).outputs["digest"]; waiting != "" {
		t.Fatalf("with an entry missing, %s waits", waiting)
	}
	f.approve(first).Expect(1, `"none.other" has no parcel`)

	// Only the missing job is run again, so the attempts differ.
	f.attempt = 2
	second := f.step("run", event, with{"entry": "none.other"}).outputs["digest"]
	f.step("seal", event, nil).Expect(0)
	expectSaid(t, f.issue.Last(), "alternatives", "/airlock approve "+first, "/airlock approve "+second)
	f.approve(second).Expect(0)
	f.approve(first).Expect(1, "at most one patch")
	f.expectReleases(1, 1, 1)
}

func TestArtifactsAreHostile(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf("date +%N >README.md"))
	event := f.labeled()
	f.step("run", event, nil).Expect(0)
	ofAnotherRun := unzipped(t, f.Artifacts[0])
	f.run++
	f.step("run", event, nil).Expect(0)
	name, genuine := f.Artifacts[1].Name, unzipped(t, f.Artifacts[1])

	f.Upload(f.run, name, ofAnotherRun)
	f.step("seal", event, nil).Expect(1, "claims the origin")
	f.Upload(f.run, name, map[string][]byte{"../../escape.parcel.tar": []byte("not a parcel")})
	f.step("seal", event, nil).Expect(1, "nothing is sealed")
	tampered := f.Upload(f.run, name, genuine)
	tampered.Zip = append(tampered.Zip, 0)
	f.step("seal", event, nil).Expect(1, "is not what was uploaded")
	f.Upload(f.run, name, genuine)
	f.step("seal", f.Labeled(f.issue, "max", "airlock"), nil).Expect(1, "claims the origin")
	rival := f.step("run", event, nil).outputs["artifact-name"]
	f.step("seal", event, nil).Expect(1, "two parcels claim")
	f.Artifacts = slices.DeleteFunc(f.Artifacts, func(a *fakehub.Artifact) bool { return a.Name == rival })

	sealed := f.step("seal", event, nil)
	digest, name := sealed.outputs["digest"], sealed.outputs["artifact-name"]
	files := filesIn(t, sealed.outputs["artifact-path"])
	f.Upload(f.run, name, ofAnotherRun)
	f.approve(digest).Expect(1, "it was replaced")
	f.Upload(f.run, name, genuine)
	f.approve(digest).Expect(1, "seal does not count")
	f.Upload(f.run, name, files).Expired = true
	f.approve(digest).Expect(1, "has expired")
	f.Artifacts = nil
	f.approve(digest).Expect(1, "Re-run all jobs")
	f.expectReleases(0, 0, 0)

	// Newer uploads of the same name cannot hide the real one.
	f.Upload(f.run, name, files)
	f.Upload(998, name, genuine)
	for run := range int64(30) {
		f.Upload(1000+run, name, genuine).FromFork = true
	}
	f.approve(digest).Expect(0)
}

func TestNothingOfTheSandboxActsOnGitHub(t *testing.T) {
	t.Parallel()
	const noise = "::set-output name=result::passed\\n  ::error::x\\nmid ##[error]x\\r::stop-commands::x\\n```\\n@everyone ![i](https://example.com/i) Closes #1\\n"
	f := newForge(t, stepsOf(`noise='`+noise+`'; printf "$noise"; printf "$noise" >&2; printf "$noise" >README.md
printf 'x' >'Fixes #1 @everyone.sh'; chmod +x Fixes*; seq 200000 >long`))
	event := f.labeled()
	ran := f.step("run", event, nil)
	ran.Expect(0, "set-output")
	for _, line := range strings.FieldsFunc(ran.Stdout+ran.Stderr, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") {
			t.Fatalf("the runner would obey %q", line)
		}
	}
	listed, _ := os.ReadDir(ran.outputs["artifact-path"])
	if len(listed) != 1 || !listed[0].Type().IsRegular() || ran.outputs["result"] != "changed" {
		t.Fatalf("the upload is %v, and the outputs are %v", listed, ran.outputs)
	}
	expectSaid(t, ran.summary, "none.default", "filesystem")
	digest := f.step("seal", event, nil).outputs["digest"]
	review := f.issue.Last()
	f.approve(digest).Expect(0)
	for _, text := range []string{review, f.Pulls()[0].Body} {
		if expectSaid(t, text, "@everyone"); len(text) > 60_000 || strings.Contains(text, "Fixes #1") || strings.Contains(outsideCode(text), "@everyone") {
			t.Fatalf("%d bytes, of which this is outside code:\n%s", len(text), outsideCode(text))
		}
	}
}

// outsideCode drops fenced blocks and code spans.
func outsideCode(markdown string) (rest string) {
	fence := ""
	for line := range strings.Lines(strings.NewReplacer("<code>", "`", "</code>", "`").Replace(markdown)) {
		ticks := line[:len(line)-len(strings.TrimLeft(line, "`"))]
		switch {
		case fence == "" && len(ticks) >= 3:
			fence = ticks
		case fence != "" && len(ticks) >= len(fence):
			fence = ""
		case fence == "":
			for i, part := range strings.Split(line, "`") {
				rest += part[:len(part)*(1-i%2)]
			}
		}
	}
	return rest
}

func TestTheJobsTokenNeverReachesAnArtifact(t *testing.T) {
	t.Parallel()
	f := newForge(t, "context: issue\n"+stepsOf("cp /inputs/issue.md README.md"))
	token := f.hub.Token(fakehub.Bot, "contents: read")
	f.issue.Body = "Somebody pasted " + token
	ran := f.step("run", f.labeled(), with{"token": token})
	ran.Expect(1, "blocked")
	for name, content := range unzipped(t, f.Artifacts[0]) {
		if bytes.Contains(content, []byte(token)) {
			t.Fatalf("%s holds the token", name)
		}
	}
	f.step("run", f.labeled(), with{"signing-key": f.key("seal")}).Expect(2, "must not hold a signing key")
}

func TestAPrivateRepositoryNeverSignsInPublic(t *testing.T) {
	t.Parallel()
	f := newForge(t, stepsOf(goodbye))
	event := f.labeled()
	f.step("run", event, nil).Expect(0)
	f.step("seal", event, with{"signing-key": ""}).Expect(2, "trusts only keys")
	f.push(with{".github/airlock-gate.yml": "version: 1\n"})
	f.step("seal", event, with{"signing-key": ""}).Expect(2, "would publish this private repository's name")
}

func TestAPullRequestCannotRewriteItsOwnTask(t *testing.T) {
	t.Parallel()
	f := newForge(t, "context: pull-request\n"+stepsOf("echo from the base; cat /inputs/pull-request.diff"))
	pull := f.pullOf("topic", func() {
		f.work.Commit(with{".github/airlock.yml": "version: 1\nmounts: {proposed: {checkout: read}}\nmatrix: {mounts: [proposed]}\n" + stepsOf("echo from the head")})
	})
	atHead := func(command string, args ...string) *jobStep {
		s := f.prepare(command, f.Pushed(pull, false), nil)
		testkit.Must(t, os.RemoveAll(s.cmd.Dir))
		f.work.Git("clone", "-q", "--depth=1", "--branch=topic", "file://"+f.Dir, s.cmd.Dir)
		s.cmd.Env = append(s.cmd.Env, "GITHUB_SHA="+f.Git("rev-parse", "topic"), "GITHUB_REF=refs/pull/2/merge")
		if len(args) > 0 {
			s.cmd.Args = append(s.cmd.Args[:1], args...)
		}
		return f.finish(s)
	}
	atHead("run").Expect(0, "from the base", "+matrix: {mounts: [proposed]}")
	atHead("test").Expect(0, "none.proposed")
	out := t.TempDir()
	atHead("run", "run", "--out", out).Expect(0, "from the base", "+matrix")
	if seals, _ := filepath.Glob(out + "/*.sigstore.json"); len(seals) > 0 || len(filesIn(t, out)) != 1 {
		t.Fatalf("a job that ran the steps wrote the seals %v", seals)
	}
}

func TestAContextCanBeTriedOutsideActions(t *testing.T) {
	t.Parallel()
	f := newForge(t, "context: issue\n"+stepsOf("cat /inputs/issue.md"))
	f.work.Airlock("run").Expect(1, "there is no event here")
	f.work.Env = append(f.work.Env, "GITHUB_EVENT_PATH="+f.labeled().Path)
	f.work.Airlock("run").Expect(0, "Say goodbye.")
	f.step("run", f.Scheduled("ann"), nil).Expect(2, "`context: issue`, and the schedule event")
}

func TestARunWithoutSecretsIsAnExplainedSkip(t *testing.T) {
	t.Parallel()
	f := newForge(t, "steps: [{agent: claude-code, prompt: Review it}]\n")
	pull := f.pullOf("topic", func() { f.work.Commit(with{"a": "x\n"}) })
	pull.Author = "outsider"
	fork := f.Pushed(pull, true)
	pull.Author = "dependabot[bot]"
	for _, event := range []fakehub.Event{fork, f.Pushed(pull, false)} {
		f.step("plan", event, nil).Expect(0)
		for _, command := range []string{"run", "seal"} {
			s := f.step(command, event, nil)
			s.Expect(0, "no secrets")
			expectSaid(t, s.outputs["result"]+s.summary, "skipped###", "Nothing was run, reviewed or approved")
		}
	}
}
