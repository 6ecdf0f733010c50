package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
)

func destination(c parcel.Connection) string {
	if c.Port == 0 {
		return c.Host
	}
	return fmt.Sprintf("%s:%d", c.Host, c.Port)
}

// denials has one item for each denied host, however many ports and reasons it had.
func denials(a parcel.Activity, limit int) list {
	type denial struct {
		parcel.Connection
		reasons, fixes []string
	}
	var hosts []denial
	index := map[string]int{}
	note := func(known []string, text string) []string {
		if text == "" || len(known) >= 5 || slices.Contains(known, text) {
			return known
		}
		return append(known, text)
	}
	for _, c := range a.Connections {
		if c.Allowed {
			continue
		}
		if _, seen := index[c.Host]; !seen {
			index[c.Host], hosts = len(hosts), append(hosts, denial{Connection: parcel.Connection{Host: c.Host, Port: c.Port}})
		}
		d := &hosts[index[c.Host]]
		if d.Port != c.Port {
			d.Port = 0
		}
		d.Count, d.reasons, d.fixes = d.Count+c.Count, note(d.reasons, c.Reason), note(d.fixes, c.Fix)
	}
	slices.SortStableFunc(hosts, func(a, b denial) int { return b.Count - a.Count })
	return each(hosts, limit, func(d denial) item {
		l := line{literal(destination(d.Connection)), say(" was denied " + count(d.Count, "time"))}
		if why := strings.Join(slices.Concat(d.reasons, d.fixes), "; "); why != "" {
			l = append(append(l, say(": ")), quoted(why)...)
		}
		return item{tone: warn, line: l}
	})
}

// quoted shows the parts of a message that stand in backticks as literals.
func quoted(message string) (l line) {
	parts := strings.Split(clip(message, maxSpan), "`")
	if len(parts)%2 == 0 {
		return line{say(message)}
	}
	for i, part := range parts {
		l = append(l, span{text: part, literal: i%2 == 1, ticked: i%2 == 1})
	}
	return l
}

// unknownCalls lists the calls that were sent and never answered.
func unknownCalls(a parcel.Activity, limit int) list {
	unknown := slices.DeleteFunc(slices.Clone(a.Calls), func(c parcel.Call) bool { return c.Outcome != "unknown" })
	return each(unknown, limit, func(c parcel.Call) item {
		l := line{literal(c.Method + " " + c.Path), say(" to " + c.Remote + " has an unknown outcome and may have taken effect. Look it up there")}
		if c.Reference != "" {
			l = append(l, say(" by "), literal(c.Reference))
		}
		return item{tone: bad, line: append(l, say(" before a retry."))}
	})
}

// calls sums up the answered, refused and failed calls that keep accepts.
func calls(a parcel.Activity, limit int, keep func(parcel.Call) bool) list {
	var kinds []parcel.Call
	counts := map[parcel.Call]int{}
	for _, c := range a.Calls {
		if c.Reference = ""; c.Outcome != "unknown" && keep(c) {
			if counts[c]++; counts[c] == 1 {
				kinds = append(kinds, c)
			}
		}
	}
	return each(kinds, limit, func(c parcel.Call) item {
		it := item{tone: warn, line: line{literal(c.Method + " " + c.Path), sayf(" to %s: %s %s", c.Remote, c.Outcome, count(counts[c], "time"))}}
		if c.Outcome == "answered" {
			it.tone = plain
		}
		if c.Status != 0 {
			it.line = append(it.line, sayf(", status %d", c.Status))
		}
		if c.Reason != "" {
			it.line = slices.Concat(it.line, line{say(": ")}, quoted(c.Reason))
		}
		return it
	})
}

func connections(a parcel.Activity, limit int, keep func(parcel.Connection) bool) list {
	allowed := slices.DeleteFunc(slices.Clone(a.Connections), func(c parcel.Connection) bool { return !c.Allowed || !keep(c) })
	return each(allowed, limit, func(c parcel.Connection) item {
		it := item{line: line{literal(destination(c)), say(" was allowed " + count(c.Count, "time"))}}
		if c.Reason != "" {
			it.tone, it.line = warn, append(it.line, say(": "+c.Reason))
		}
		return it
	})
}

// wasLearned marks a connection that only `run --learn` let through: it alone is allowed and has a fix.
func wasLearned(c parcel.Connection) bool { return c.Allowed && c.Fix != "" }

// learned is the allowlist that a learning run saw, as lines for the task file.
func learned(r parcel.Record) page {
	var rules []string
	for _, c := range r.Activity.Connections {
		if wasLearned(c) {
			rules = append(rules, "      - "+strings.TrimSuffix(destination(c), ":443"))
		}
	}
	if len(rules) == 0 {
		return nil
	}
	network, _, _ := strings.Cut(r.Entry, ".")
	text := "networks:\n  " + network + ":\n    allow:\n"
	if network == "none" {
		text = "matrix: {network: [learned]}\nnetworks:\n  learned:\n    allow:\n"
	}
	slices.Sort(rules)
	return page{
		paragraph{say("The steps reached these unlisted hosts. Check each one before you add it to the task file:")},
		verbatim{text: text + strings.Join(slices.Compact(rules), "\n"), copyable: true},
	}
}

func usage(a parcel.Activity) list {
	return each(a.Usage, maxItems, func(u parcel.Usage) item {
		return item{line: line{sayf("%s used %d input and %d output tokens", u.Remote, u.InputTokens, u.OutputTokens)}}
	})
}

// activity is all that crossed the sandbox's edge, the alarming part first.
func activity(a parcel.Activity, limit int) list {
	items := slices.Concat(
		unknownCalls(a, limit),
		denials(a, limit),
		connections(a, limit, func(parcel.Connection) bool { return true }),
		calls(a, limit, func(parcel.Call) bool { return true }),
		usage(a),
	)
	if len(items) == 0 {
		items = list{{line: line{say("No connection or call was attempted.")}}}
	}
	return append(items, each(a.Inputs, limit, func(in parcel.Input) item {
		return item{line: line{say("The input "), literal(in.Name), say(" had the digest "), literal(in.Digest)}}
	})...)
}
