package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
)

// maxListed is how many findings, denials or calls an entry's summary lists; its record has all.
const maxListed = 20

// maxSummary is under the 1 MiB that Actions takes as a step's summary.
const maxSummary = 1000 << 10

// Entry is how one entry of a run or a test ended.
type Entry struct {
	Record parcel.Record
	// Parcel is the path of the entry's parcel, if it has one, and Digest its SHA-256.
	Parcel, Digest string
	Findings       []gate.Finding
	HasReports     bool
	// Widened is what the entry permits beyond an earlier record.
	Widened []string
}

// Results shows in a terminal how each entry ended, and what to type next.
func Results(w io.Writer, entries []Entry) error {
	p := slices.Concat(resultsPage(entries, maxListed), page{outcome(entries)}, section("Next", nextCommands(entries)))
	if _, err := io.WriteString(w, "\n"); err != nil {
		return err
	}
	return writeTerminal(w, p)
}

// Summary writes the results as a Markdown job summary.
func Summary(w io.Writer, entries []Entry) error {
	var parcels facts
	for _, e := range entries {
		parcels.add(e.Record.Entry, line{literal(e.Digest)})
	}
	_, err := io.WriteString(w, fitMarkdown(maxSummary, func(shrink int) page {
		return slices.Concat(page{outcome(entries)}, resultsPage(entries, maxListed/shrink), section("Parcels", parcels))
	}))
	return err
}

// Denials shows the hosts that were refused, and nothing if none was.
func Denials(w io.Writer, a parcel.Activity) error {
	if refused := denials(a, maxListed); len(refused) > 0 {
		return writeTerminal(w, page{refused})
	}
	return nil
}

// Widening shows what an entry may do that it could not in an earlier record.
func Widening(w io.Writer, entry string, changes []string) error {
	if len(changes) == 0 {
		return writeTerminal(w, page{banner{tone: good, title: entry + ": nothing widened"}})
	}
	return writeTerminal(w, page{banner{tone: warn, title: entry + " widened"}, bullets(warn, changes)})
}

func resultsPage(entries []Entry, limit int) page {
	p := compact(boundaryTable(mapped(entries, func(e Entry) parcel.Record { return e.Record })))
	shared := sharedNotes(entries)
	for _, e := range entries {
		r := e.Record
		notes := slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool { return slices.Contains(shared, note) })
		if blocks := gate.Blocking(e.Findings); len(blocks) > 0 && limit > 0 && strings.HasPrefix(r.Reason, blocks[0].String()) {
			r.Reason = "" // the findings say it
		}
		items := slices.Concat(
			reason(r), doubts(r, limit), hits(r), findings(e.Findings, limit),
			unknownCalls(r.Activity, limit), denials(r.Activity, limit),
			connections(r.Activity, limit, func(c parcel.Connection) bool { return c.Reason != "" && !wasLearned(c) }),
			calls(r.Activity, limit, func(c parcel.Call) bool { return c.Outcome != "answered" }),
			usage(r.Activity), bullets(plain, notes),
		)
		p = append(p, section(fmt.Sprintf("%s: %s", r.Entry, r.Result), append(page{items}, learned(r)...)...)...)
	}
	return append(p, section("Notes", bullets(plain, shared))...)
}

// sharedNotes are those that several entries have, which are shown once.
func sharedNotes(entries []Entry) []string {
	ran := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Record.Result == parcel.Unsupported })
	if len(ran) < 2 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(ran[0].Record.Notes), func(note string) bool {
		return slices.ContainsFunc(ran, func(e Entry) bool { return !slices.Contains(e.Record.Notes, note) })
	})
}

func reason(r parcel.Record) list {
	if r.Reason == "" {
		return nil
	}
	return list{sentence(resultTone(r.Result), r.Reason)}
}

func findings(all []gate.Finding, limit int) list {
	flags := slices.DeleteFunc(slices.Clone(all), func(f gate.Finding) bool { return f.Severity != gate.Flag })
	return each(append(gate.Blocking(all), flags...), limit, func(f gate.Finding) item {
		it := item{tone: warn}
		if f.Severity != gate.Flag {
			it = item{tone: bad, line: line{toned(bad, "blocks: ")}}
		}
		if place := f.Path; place != "" {
			if f.Line > 0 {
				place += fmt.Sprintf(":%d", f.Line)
			}
			it.line = append(it.line, literal(place), say(": "))
		}
		it.line = slices.Concat(it.line, quoted(f.Message), line{toned(faint, " ("+f.Rule+")")})
		return it
	})
}

// outcome sums a run up in one line.
func outcome(entries []Entry) banner {
	var ran, failed, changed, passed int
	for _, e := range entries {
		switch result := e.Record.Result; {
		case result == parcel.Unsupported:
			continue
		case !result.Good():
			failed++
		case result == parcel.Changed:
			changed++
		}
		ran++
		for _, b := range e.Record.Boundaries {
			passed += len(slices.DeleteFunc(slices.Clone(b.Probes), func(p parcel.Probe) bool { return p.Status != parcel.Pass }))
		}
	}
	title := fmt.Sprintf("%s passed in %s", count(passed, "probe"), count(ran, "entry"))
	if ran < len(entries) {
		title += fmt.Sprintf(" (%d unsupported)", len(entries)-ran)
	}
	switch {
	case ran == 0:
		return banner{tone: bad, title: "No entry ran"}
	case failed > 0 && ran == 1:
		return banner{tone: bad, title: "The entry did not succeed"}
	case failed > 0:
		return banner{tone: bad, title: fmt.Sprintf("%d of %s did not succeed", failed, count(ran, "entry"))}
	case changed == 1:
		title += ", and a patch is in quarantine"
	case changed > 1:
		title += fmt.Sprintf(", and %d alternative patches are in quarantine", changed)
	case slices.ContainsFunc(entries, func(e Entry) bool { return e.Record.Result == parcel.Unchanged }):
		title += ", and the steps changed no file"
	}
	return banner{tone: good, title: title}
}

func nextCommands(entries []Entry) (next commands) {
	for _, e := range entries {
		name, review := e.Record.Entry, "airlock review "+abbreviated(e.Digest)
		switch result := e.Record.Result; {
		case result == parcel.Error:
			next = append(next, Command{"check this machine", "airlock doctor"})
		case e.Parcel == "" || result == parcel.Passed || result == parcel.Unsupported || result == parcel.Unchanged && !e.HasReports:
		case result == parcel.Changed:
			next = append(next, Command{"read the patch of " + name + ", then approve or reject it", review})
		case result == parcel.Unchanged:
			next = append(next, Command{"read the reports of " + name, review})
		default:
			next = append(next, Command{"see what " + name + " left behind", review})
		}
	}
	return slices.Compact(next)
}
