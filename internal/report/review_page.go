package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
)

const changesTitle = "Changes"

// room is how much one view can show.
type room struct {
	// diff and attachments are bytes; files and items are counts.
	diff, attachments, files, items int
	// open unfolds diffs and reports; evidence adds every probe and all that was permitted.
	open, evidence bool
}

func fullRoom() room {
	return room{diff: 2 * MaxTotalDiff, attachments: 4 * MaxAttachment, files: 20_000, items: 2000, open: true}
}

func reviewPage(r Review, room room) page {
	diff, whole := changes(r, room)
	record := r.Record
	boundaries := page{boundaryRow(record), doubts(record, room.items)}
	if len(record.Limitations) > 0 {
		limitations := each(record.Limitations, room.items, func(text string) item { return sentence(plain, text) })
		boundaries = append(boundaries, fold{title: line{say("What these boundaries do not stop")}, open: true, body: page{limitations}})
	}
	if room.evidence {
		given := slices.Concat(permitted(record.Permitted), runtimeFacts(record.Runtime))
		boundaries = append(boundaries,
			fold{title: line{say("The evidence of each probe")}, body: evidence(record, false)},
			fold{title: line{say("Permitted resources and runtime")}, body: compact(given)})
	}
	return slices.Concat(
		compact(verdict(r), alerts(r, whole, room.items), origin(r)),
		section("Findings", findingsOrNone(r, room.items)),
		section("Validation", validation(r, room)...),
		section("Boundaries", boundaries...),
		section("Network and remotes", activity(record.Activity, room.items)),
		section(changesTitle, append(page{diffStat(r.Files), notes(record, room.items)}, diff...)...),
		section("Reports (untrusted)", reports(r, room)...),
		section("Next", commands(r.Next)),
	)
}

func verdict(r Review) banner {
	b := map[State]banner{
		Awaiting: {tone: warn, title: "Waiting for approval"},
		Approved: {tone: good, title: "Approved, and not yet released"},
		Released: {tone: good, title: "Released"},
		Rejected: {tone: bad, title: "Rejected"},
	}[r.Verdict.State]
	if b.title == "" {
		b = banner{tone: bad, title: "Cannot be released"}
	}
	if r.Verdict.State == Awaiting && r.IsEmpty() {
		b = banner{tone: good, title: "Nothing to release"}
	}
	about := line{say("Task "), literal(r.Manifest.Task.Name), say(", entry "), literal(r.Manifest.Entry), say(", ended as "), toned(resultTone(r.Manifest.Result), string(r.Manifest.Result))}
	if len(r.Files) > 0 {
		about = slices.Concat(about, line{say(": ")}, line(diffStat(r.Files)))
	}
	b.details = []line{about}
	return b
}

// alerts are what a reviewer must know before reading on.
func alerts(r Review, whole bool, limit int) list {
	// The gate's reasons repeat the record's, and the findings, which have their own part.
	listed := map[string]bool{}
	for _, f := range gate.Blocking(r.Findings) {
		listed[f.String()] = true
	}
	reasons := slices.DeleteFunc(slices.Clone(r.Verdict.Reasons), func(text string) bool { return listed[text] })
	items := each(reasons, limit, func(text string) item { return sentence(verdict(r).tone, text) })
	if !slices.ContainsFunc(reasons, func(text string) bool { return strings.Contains(text, r.Record.Reason) }) {
		items = append(items, reason(r.Record)...)
	}
	if len(reasons) < len(r.Verdict.Reasons) && len(items) == 0 {
		items = append(items, sentence(bad, "It is blocked by "+count(len(listed), "finding")+"."))
	}
	items = append(items, hits(r.Record)...)
	if !whole {
		items = append(items, sentence(warn, "This view is truncated, and an approval covers the whole patch. `airlock review DIGEST --patch` prints all of it."))
	}
	return items
}

func origin(r Review) (f facts) {
	o := r.Manifest.Origin
	f.add("parcel", line{literal(r.Digest)})
	if r.Verdict.Signer == "" {
		f.add("seal", line{toned(warn, "not verified, so its origin and record are only the parcel's own claims")})
	} else {
		f.add("sealed by", line{literal(r.Verdict.Signer)})
	}
	f.add("meant for", line{literal(o.Target), say(" of "), literal(cmp.Or(o.Repository, o.RepositoryID)), say(", on the base "), literal(abbreviated(o.Base))})
	f.add("requested", line{say("by "), literal(cmp.Or(o.Requester, "unknown")), say(" on " + moment(r.Manifest.Created))})
	f.add("expires", line{say(moment(r.Verdict.Expires))})
	return f
}

func findingsOrNone(r Review, limit int) list {
	switch {
	case len(r.Findings) > 0:
		return findings(r.Findings, max(limit, min(10, len(gate.Blocking(r.Findings)))))
	case len(r.Files) == 0 && (r.Manifest.Result == parcel.Changed || r.Manifest.Result == parcel.Blocked):
		return list{sentence(warn, "The patch was not inspected here, for the reason above.")}
	case len(r.Files) == 0:
		return list{sentence(plain, "None. There is no patch.")}
	}
	return list{sentence(good, "Inspection found nothing to block or flag.")}
}

func validation(r Review, room room) page {
	var items list
	var logs page
	budget := min(8<<10, room.attachments/4)
	if i := slices.IndexFunc(r.Record.Steps, func(s parcel.StepRun) bool { return s.ExitCode != 0 }); i >= 0 {
		step := r.Record.Steps[i]
		items = append(items, item{tone: bad, line: line{literal(gist(cmp.Or(step.Command, step.Name))), sayf(" (%s) ended with status %d.", step.Name, step.ExitCode)}})
		logs = logTail(r, step.Log, budget, true)
	}
	switch v := r.Record.Validation; {
	case v == nil && len(r.Files) == 0:
		items = append(items, sentence(plain, "No validation ran."))
	case v == nil:
		items = append(items, sentence(warn, "No validation ran, so Airlock has not seen this patch build or pass a test."))
	case v.ExitCode == 0 && r.Record.Result.Good():
		items = append(items, item{tone: good, line: line{literal(gist(v.Command)), sayf(" passed in %s. Airlock ran it in a fresh sandbox, on the base plus this patch.", seconds(v.Seconds))}})
		if room.evidence {
			logs = logTail(r, v.Log, budget, false)
		}
	default:
		items = append(items, item{tone: bad, line: line{literal(gist(v.Command)), sayf(" ended with status %d after %s, and the entry as %s.", v.ExitCode, seconds(v.Seconds), r.Record.Result)}})
		logs = append(logs, logTail(r, v.Log, budget, true)...)
	}
	if tests := slices.DeleteFunc(slices.Clone(r.Files), func(f File) bool { return !f.Test }); len(tests) > 0 {
		names := literals(mapped(tests[:min(len(tests), 5)], func(f File) string { return f.Path }))
		lead := sayf("The patch changes %s, so a pass may not mean what it did: ", count(len(tests), "test file"))
		if len(tests) > 5 {
			names = append(names, say(" and more"))
		}
		items = append(items, item{tone: warn, line: append(line{lead}, names...)})
	}
	return append(page{items}, logs...)
}

func diffStat(files []File) paragraph {
	if len(files) == 0 {
		return paragraph{say("There is no diff to show.")}
	}
	var added, deleted int
	for _, f := range files {
		added, deleted = added+f.Added, deleted+f.Deleted
	}
	return paragraph{say(count(len(files), "file") + ", "), toned(good, fmt.Sprintf("+%d", added)), say(" "), toned(bad, fmt.Sprintf("−%d", deleted))}
}
