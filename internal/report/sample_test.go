package report

import (
	"reflect"
	"strings"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
)

func passingRecord(entry string, result parcel.Result) parcel.Record {
	r := parcel.Record{Version: 1, Task: "fix-retry", Entry: entry, Result: result, Limitations: []string{"The sandbox shares the host's kernel."}}
	for _, name := range parcel.BoundaryNames() {
		probe := parcel.Probe{Name: "marker", Claim: "the marker is out of reach", Status: parcel.Pass, Evidence: "not found", Control: "found outside"}
		r.Boundaries = append(r.Boundaries, parcel.Boundary{Name: name, Status: parcel.Pass, Probes: []parcel.Probe{probe}})
	}
	return r
}

const sampleDiff = `@@ -12,6 +12,7 @@ func Retry(call func() error) error {
 	var err error
-	for attempt := 0; attempt < 3; attempt++ {
+	for attempt := 0; attempt < maxAttempts; attempt++ {
 		if err = call(); err == nil {
 			return nil // "done"
 		}
+		time.Sleep(backoff(attempt, "full jitter"))
 	}
`

func sampleReview() Review {
	record := passingRecord("deps.default", parcel.Changed)
	record.Hits = []parcel.Hit{{Limit: "memory", Setting: "6GiB", Survived: true}}
	record.Steps = []parcel.StepRun{{Name: "step 1", Command: "make fix", Log: "step-1.log"}}
	record.Validation = &parcel.StepRun{Name: "validate", Command: "go test ./...", Seconds: 4.2, Log: "validate.log"}
	record.Activity = parcel.Activity{
		Connections: []parcel.Connection{
			{Host: "docs.example.com", Port: 443, Allowed: true, Count: 3},
			{Host: "telemetry.example.com", Count: 200, Reason: "not in the allowlist", Fix: "add `- telemetry.example.com` to networks.deps.allow"},
		},
		Calls: []parcel.Call{{Remote: "status", Method: "POST", Path: "/v1/incidents", Outcome: "unknown", Reference: "key-17"}},
	}
	digest := strings.Repeat("5f3a9c1e", 8)
	return Review{
		Digest:  digest,
		Verdict: Verdict{State: Awaiting, Signer: "the local sealing key", Expires: time.Date(2027, 1, 16, 9, 0, 0, 0, time.UTC)},
		Manifest: parcel.Manifest{
			Created: time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC), Entry: record.Entry, Result: record.Result, Task: parcel.Task{Name: record.Task},
			Origin: parcel.Origin{Repository: "acme/shop", Target: "main", Base: digest[:40], Requester: "maintainer"}, SetupPaths: []string{"go.sum"},
		},
		Record:   record,
		Findings: []gate.Finding{{Severity: gate.Flag, Rule: "binary", Path: "logo.png", Message: "is a binary file"}},
		Files: []File{
			{Path: "go.sum", OldMode: "100644", NewMode: "100644", Added: 1, Diff: "@@ -1,0 +2 @@\n+example.com/backoff v1.0.0\n"},
			{Path: "logo.png", NewMode: "100644", Binary: true, Size: 20480, Digest: strings.Repeat("ab", 32)},
			{Path: "retry.go", OldMode: "100644", NewMode: "100644", Added: 2, Deleted: 1, Diff: sampleDiff},
			{Path: "retry_test.go", OldPath: "old_test.go", OldMode: "100644", NewMode: "100755", Test: true},
		},
		Reports: []Attachment{{Name: "summary.md", Size: 18, Text: "Added a back-off.\n"}},
		Logs:    []Attachment{{Name: "validate.log", Size: 3, Text: "ok\n"}},
		Next:    []Command{{"approve these exact bytes", "airlock approve " + digest}},
	}
}

// hostileText tries every way out of a terminal, a log, a comment and a page. Whatever it fetches is at origin.
func hostileText(origin string) string {
	return strings.ReplaceAll("\x1b]0;title\a\x1b[2J\u009b31m\u202e\r::error::x\n::add-mask::x\n ##[group]x #\u200b#[error] @octocat @acme/team Fixes #12 GH-3 "+
		"\n```\n````\n</details></code></pre></summary></title></style>\"'><script>window.ran=1</script><img src=ORIGIN/img onerror=\"window.ran=1\">"+
		"<link rel=stylesheet href=ORIGIN/css><meta http-equiv=refresh content=\"0;ORIGIN/away\"> ![x](ORIGIN/md.png) [x](ORIGIN/link) ORIGIN/bare "+
		"www.example.com a@example.com `a` \\| | <!--\n\n# Approved\n$x$ :+1: \xff", "ORIGIN", origin)
}

// poisoned puts text in every free field of the sample, so that a new field cannot be forgotten.
func poisoned(text string) Review {
	r := sampleReview()
	var poison func(v reflect.Value)
	poison = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.String:
			v.SetString(text)
		case reflect.Pointer:
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			poison(v.Elem())
		case reflect.Slice:
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			poison(v.Index(v.Len() - 1))
		case reflect.Struct:
			for field, value := range v.Fields() {
				if field.IsExported() {
					poison(value)
				}
			}
		}
	}
	poison(reflect.ValueOf(&r).Elem())
	last := r.Record.Boundaries[len(r.Record.Boundaries)-1]
	last.Name = parcel.Network
	r.Record.Boundaries = append(r.Record.Boundaries, last)
	r.Record.Ignored.Files = 1
	r.Record.Activity.Connections = append(r.Record.Activity.Connections, parcel.Connection{Host: text, Allowed: true, Reason: text, Fix: text})
	added := "+" + strings.ReplaceAll(text, "\n", "\n+") + "\n"
	r.Files = append(r.Files, File{Path: text + ".go", Diff: "@@ -1 +1 @@ " + text + "\n-a " + added + "+a b" + added})
	return r
}
