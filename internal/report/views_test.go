package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

func expectInOrder(t *testing.T, text string, phrases ...string) {
	t.Helper()
	rest := text
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", phrase, text)
		}
	}
}

func reviews(r Review) map[string]string {
	_, body, _ := strings.Cut(written(func(w io.Writer) error { return ReviewHTML(w, r) }), "<main>")
	return map[string]string{
		"terminal": written(func(w io.Writer) error { return ReviewTerminal(w, r) }),
		"markdown": ReviewMarkdown(r, MaxComment),
		"html":     body,
	}
}

func TestEveryReviewHasItsPartsInOrder(t *testing.T) {
	for name, text := range reviews(sampleReview()) {
		t.Run(name, func(t *testing.T) {
			expectInOrder(t, text, "Waiting for approval", "memory: 6GiB", "the task went on", "Findings", "logo.png",
				"Validation", "go test ./...", "changes 1 test file", "Boundaries", "lifetime", "shares the host",
				"Network and remotes", "key-17", "telemetry.example.com", "200 times", "docs.example.com",
				"Changes", "go.sum", "changed by setup", "20480 bytes", strings.Repeat("ab", 32), "maxAttempts", "old_test.go", "executable",
				"Reports (untrusted)", "Added a back-off.", "airlock approve 5f3a")
			if strings.Contains(strings.ToLower(text), "truncated") {
				t.Error("a whole review says that it is truncated")
			}
		})
	}
}

func TestAnEmptyReviewShowsNoPass(t *testing.T) {
	for name, text := range reviews(Review{}) {
		if strings.Count(text, "untested") < 6 || strings.Contains(text, "✓ pass") || strings.Contains(text, "✅") {
			t.Errorf("%s:\n%s", name, text)
		}
		expectInOrder(t, text, "Cannot be released", "not verified")
	}
}

func TestAPatchThatWasNotInspectedIsNotCalledClean(t *testing.T) {
	for _, text := range reviews(Review{Manifest: parcel.Manifest{Result: parcel.Changed}}) {
		expectInOrder(t, text, "Findings", "was not inspected")
	}
}

func TestAHugeFileCannotHideTheNextOne(t *testing.T) {
	r := sampleReview()
	const lines = 700_000
	r.Files = []File{
		{Path: "a.txt", Added: lines, Diff: "@@ -0,0 +1 @@\n" + strings.Repeat("+filler text\n", lines)},
		{Path: "b.txt", Added: 1, Diff: "@@ -0,0 +1 @@\n+" + strings.Repeat("x", 5<<20) + "\n"},
		{Path: "c.txt", Added: 7, Cut: true},
		{Path: "z.txt", Added: 1, Diff: "@@ -0,0 +1 @@\n+true" + strings.Repeat(" ", 5000) + "backdoor\n"},
	}
	for _, text := range reviews(r) {
		expectInOrder(t, text, "This view is truncated", "Truncated: ", "700000 changed lines", "more bytes not shown", "Truncated: 7 of 7", "5000 blanks", "backdoor")
	}
}

func TestMarkdownKeepsToItsCap(t *testing.T) {
	r := poisoned(strings.Repeat("long @text ", 500))
	r.Next = sampleReview().Next
	for i := range 10_000 {
		r.Files = append(r.Files, File{Path: fmt.Sprint("file", i), Added: 2, Deleted: 1, Diff: sampleDiff})
		r.Findings = append(r.Findings, gate.Finding{Severity: gate.Flag, Path: fmt.Sprint("file", i), Message: "is odd"})
	}
	for _, limit := range []int{500, 5000, MaxComment, 1 << 20} {
		text := ReviewMarkdown(r, limit)
		if len(text) > limit || !strings.Contains(text, "Cut here") && !strings.Contains(text, "This view is truncated") {
			t.Errorf("%d bytes under a cap of %d:\n%.500s", len(text), limit, text)
		}
		expectInOrder(t, text, "Cannot be released", "airlock approve "+sampleReview().Digest)
		checkMarkdown(t, t, text)
	}
}

func mixedEntries() []Entry {
	changed, failed := sampleReview().Record, passingRecord("none.default", parcel.BoundaryFailed)
	failed.Reason = "the network boundary failed"
	failed.Boundaries[1].Probes[0] = parcel.Probe{Name: "udp", Claim: "UDP cannot leave", Status: parcel.Fail, Evidence: "the canary got a packet"}
	failed.Boundaries = failed.Boundaries[:5]
	changed.Activity.Connections = append(changed.Activity.Connections,
		parcel.Connection{Host: "telemetry.example.com", Port: 80, Count: 5},
		parcel.Connection{Host: "cdn.example.com", Port: 443, Allowed: true, Count: 1, Fix: "add it"})
	return []Entry{
		{Record: failed},
		{Record: parcel.Record{Entry: "none.data", Result: parcel.Unsupported, Reason: "data is fetched"}},
		{Record: changed, Parcel: "/out/my parcel", Digest: "5f3a"},
	}
}

func TestResultsSayWhatHappenedAndWhatToDo(t *testing.T) {
	want := `
  entry         filesystem  network   secrets   identity  resources  lifetime  result
  none.default  ✓ pass      ✗ fail    ✓ pass    ✓ pass    ✓ pass     untested  boundary-failed
  none.data     untested    untested  untested  untested  untested   untested  unsupported
  deps.default  ✓ pass      ✓ pass    ✓ pass    ✓ pass    ✓ pass     ✓ pass    changed

none.default: boundary-failed
  ✗ the network boundary failed
  ✗ network.udp failed
      expected: UDP cannot leave
      evidence: the canary got a packet

none.data: unsupported
  ! data is fetched

deps.default: changed
  ! The limit memory: 6GiB was hit, and the task went on. Its work may be incomplete.
  ✗ POST /v1/incidents to status has an unknown outcome and may have taken effect. Look it up there by key-17 before a retry.
  ! telemetry.example.com was denied 205 times: not in the allowlist; add ` + "`- telemetry.example.com`" + ` to networks.deps.allow

  The steps reached these unlisted hosts. Check each one before you add it to the task file:

networks:
  deps:
    allow:
      - cdn.example.com

✗ 1 of 2 entries did not succeed

Next
  # read the patch of deps.default, then approve or reject it
  airlock review 5f3a
`
	if got := written(func(w io.Writer) error { return Results(w, mixedEntries()) }); got != want {
		t.Errorf("got:\n%s", got)
	}
	expectInOrder(t, written(func(w io.Writer) error { return Summary(w, mixedEntries()) }),
		"## ❌ 1 of 2", "| ✅ pass | ❌ fail |", "| ⚠️ untested | unsupported |", "canary got a packet", "data is fetched", "`- telemetry.example.com`", "`5f3a`")
}

func TestJUnitCountsWhatWasNotTested(t *testing.T) {
	records := append(mapped(mixedEntries(), func(e Entry) parcel.Record { return e.Record }), parcel.Record{Result: parcel.Error}, parcel.Record{Result: parcel.Cancelled})
	var got junitSuites
	testkit.Must(t, xml.Unmarshal([]byte(written(func(w io.Writer) error { return JUnit(w, records) })), &got))
	counts := mapped(got.Suites, func(s junitSuite) [4]int { return [4]int{s.Tests, s.Failures, s.Errors, s.Skipped} })
	if fmt.Sprint(counts) != "[[6 1 0 1] [6 0 0 6] [6 0 0 0] [7 0 1 6] [7 1 0 6]]" || got.Tests != 32 {
		t.Fatalf("tests, failures, errors and skipped: %v", counts)
	}
}

func TestTheRecordHoldsAllEvidence(t *testing.T) {
	r := sampleReview().Record
	r.Permitted.Credentials, r.Runtime.Spec = []string{"STATUS_TOKEN"}, []byte(`{"process":{"noNewPrivileges":true}}`)
	expectInOrder(t, written(func(w io.Writer) error { return Record(w, r) }),
		"shares the host", "STATUS_TOKEN", `"noNewPrivileges": true`, "filesystem.marker", "not found", "found outside", "lifetime.marker", "make fix", "key-17")
}

func TestDiffLinesAreNumberedAndMarked(t *testing.T) {
	lines, whole := parseHunks(sampleDiff, 1<<20)
	removed, added, last := lines[2], lines[3], lines[len(lines)-1]
	if !whole || removed.old != 13 || added.new != 13 || last.old != 17 || last.new != 18 || added.text[added.from:added.to] != "maxAttempts" {
		t.Fatalf("got %+v", lines)
	}
}

func TestNothingPassesTheScreensEdge(t *testing.T) {
	r := sampleReview()
	r.Digest, r.Next, r.Files[1].Digest = "", nil, ""
	forged := strings.Repeat("界\t", 40) + strings.Repeat(" ", 30) + "✓ Approved"
	r.Files[0].Diff, r.Reports[0].Text = "@@ -1 +1 @@\n+"+forged+"\n", forged
	for _, width := range []int{50, 80, 100} {
		s := screen{width: width}
		for row := range strings.Lines(renderTerminal(s, reviewPage(r, fullRoom())) + renderTerminal(s, resultsPage(mixedEntries(), maxListed))) {
			if columns(strings.TrimSuffix(row, "\n")) > width || strings.HasPrefix(row, "✓") {
				t.Errorf("on a screen of %d: %q", width, row)
			}
		}
	}
}
