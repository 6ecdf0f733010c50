package report

import (
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
)

// statusOf is a boundary's verdict as every view shows it: a pass only if the
// record says so and none of its probes says otherwise.
func statusOf(r parcel.Record, name string) parcel.Status {
	var all []parcel.Status
	for _, b := range r.Boundaries {
		if b.Name == name {
			all = append(append(all, b.Status), mapped(b.Probes, func(p parcel.Probe) parcel.Status { return p.Status })...)
		}
	}
	switch {
	case slices.Contains(all, parcel.Fail):
		return parcel.Fail
	case r.Result != parcel.Unsupported && slices.Equal(slices.Compact(all), []parcel.Status{parcel.Pass}):
		return parcel.Pass
	}
	return parcel.Untested
}

func statusSpan(status parcel.Status) span {
	switch status {
	case parcel.Pass:
		return toned(good, "✓ pass")
	case parcel.Fail:
		return toned(bad, "✗ fail")
	default:
		return toned(warn, "untested")
	}
}

func resultTone(result parcel.Result) tone {
	switch {
	case result == parcel.Unsupported:
		return warn
	case result.Good():
		return good
	}
	return bad
}

func boundaryTable(records []parcel.Record) table {
	header := slices.Concat([]string{"entry"}, parcel.BoundaryNames(), []string{"result"})
	return table{header: header, rows: mapped(records, func(r parcel.Record) []line {
		return slices.Concat([]line{{toned(strong, r.Entry)}}, boundaryRow(r).rows[0], []line{{toned(resultTone(r.Result), string(r.Result))}})
	})}
}

// boundaryRow is the table of one entry, whose name and result stand elsewhere.
func boundaryRow(r parcel.Record) table {
	cells := mapped(parcel.BoundaryNames(), func(name string) line { return line{statusSpan(statusOf(r, name))} })
	return table{header: parcel.BoundaryNames(), rows: [][]line{cells}}
}

// doubts lists the probes that failed or did not run, with their evidence.
func doubts(r parcel.Record, limit int) list {
	var items list
	// Boundaries in which no probe is to blame share one item for each reason.
	var reasons []string
	names := map[string][]string{}
	for _, b := range r.Boundaries {
		before := len(items)
		for _, p := range b.Probes {
			if p.Status != parcel.Pass {
				items = append(items, probeItem(b.Name, p))
			}
		}
		if len(items) == before && b.Status != parcel.Pass && b.Reason != "" && r.Result != parcel.Unsupported {
			if names[b.Reason] = append(names[b.Reason], b.Name); len(names[b.Reason]) == 1 {
				reasons = append(reasons, b.Reason)
			}
		}
	}
	for _, why := range reasons {
		items = append(items, sentence(warn, strings.Join(names[why], ", ")+": "+why))
	}
	return each(items, limit, func(it item) item { return it })
}

func probeItem(boundary string, p parcel.Probe) item {
	it := item{tone: statusSpan(p.Status).tone, line: line{literal(probeName(boundary, p))}}
	detail := func(label, text string) {
		if text != "" {
			it.under = append(it.under, append(line{toned(faint, label+": ")}, quoted(text)...))
		}
	}
	switch p.Status {
	case parcel.Pass:
		it.line = slices.Concat(it.line, line{say(": ")}, quoted(p.Claim))
	case parcel.Fail:
		it.line = append(it.line, say(" failed"))
		detail("expected", p.Claim)
	default:
		it.line = append(it.line, say(" is untested"))
		detail("unproven", p.Claim)
	}
	detail("evidence", p.Evidence)
	detail("control", p.Control)
	return it
}

func probeName(boundary string, p parcel.Probe) string {
	if strings.HasPrefix(p.Name, boundary+".") {
		return p.Name
	}
	return boundary + "." + p.Name
}

// evidence has one fold for each boundary, with all of its probes.
func evidence(r parcel.Record, open bool) (folds page) {
	for _, name := range parcel.BoundaryNames() {
		status := statusOf(r, name)
		var body page
		probes := 0
		for _, b := range r.Boundaries {
			if b.Name != name || len(body) > maxItems {
				continue
			}
			if probes += len(b.Probes); b.Reason != "" {
				body = append(body, paragraph{say(b.Reason)})
			}
			body = append(body, compact(each(b.Probes, maxItems, func(p parcel.Probe) item {
				it := probeItem(name, p)
				if len(p.Inventory) > 0 {
					it.under = append(it.under, append(line{toned(faint, "inventory: ")}, literals(p.Inventory)...))
				}
				return it
			}))...)
		}
		if len(body) == 0 {
			body = page{paragraph{say("No probe ran.")}}
		}
		title := line{toned(strong, name), say(" "), statusSpan(status), toned(faint, " "+count(probes, "probe"))}
		folds = append(folds, fold{title: title, open: open || status == parcel.Fail, body: body})
	}
	return folds
}

func hits(r parcel.Record) list {
	return each(r.Hits, maxItems, func(h parcel.Hit) item {
		reached := line{say("The limit "), literal(h.Limit + ": " + h.Setting)}
		if h.Survived {
			return item{tone: warn, line: append(reached, say(" was hit, and the task went on. Its work may be incomplete."))}
		}
		return item{tone: bad, line: append(reached, say(" was hit. To give the task more, raise "), literal("limits."+h.Limit), say("."))}
	})
}
