package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/strict"
)

// Record writes an entry's whole record as Markdown, for an auditor.
func Record(w io.Writer, r parcel.Record) error {
	var about facts
	about.add("started", line{say(moment(r.Started))})
	about.add("fingerprint", line{literal(r.Fingerprint)})
	title := banner{tone: resultTone(r.Result), title: fmt.Sprintf("Record of %s, entry %s: %s", r.Task, r.Entry, r.Result)}
	_, err := io.WriteString(w, renderMarkdown(slices.Concat(
		compact(title, about, boundaryRow(r), slices.Concat(reason(r), hits(r), notes(r, maxItems))),
		section("Remaining limitations", bullets(plain, r.Limitations)),
		section("Permitted resources", permitted(r.Permitted)),
		section("Runtime", append(page{runtimeFacts(r.Runtime)}, spec(r.Runtime.Spec)...)...),
		section("Evidence", evidence(r, true)...),
		section("Commands", commandTable(r)),
		section("Network and remote activity", activity(r.Activity, maxItems)),
	)))
	return err
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2 Jan 2006, 15:04 UTC")
}

// notes are the facts about a run that fit nowhere else.
func notes(r parcel.Record, limit int) list {
	items := each(r.Notes, limit, func(note string) item { return sentence(plain, note) })
	if c := r.Cache; c != nil {
		use := "Setup saved the cache "
		if c.Reused {
			use = "Setup reused the cache "
		}
		items = append(items, item{line: line{say(use), literal(c.Digest), say(", written by "), literal(c.Writer), say(" on " + moment(c.Written) + ".")}})
	}
	if left := r.Ignored; left.Files > 0 {
		lead := sayf("Left out as ignored by git: %s, %s, in ", count(left.Files, "file"), strict.Size(left.Bytes))
		items = append(items, item{line: append(line{lead}, literals(left.Paths)...)})
	}
	return items
}

func permitted(p parcel.Permitted) (f facts) {
	eachLiteral := func(values []string) []line {
		if len(values) == 0 {
			return []line{{say("none")}}
		}
		return mapped(values, func(value string) line { return line{literal(value)} })
	}
	f.add("mounts", mapped(p.Mounts, func(m parcel.Mount) line {
		if m.Source == m.Path {
			return line{literal(m.Path), say(" " + access(m.Writable))}
		}
		return line{literal(m.Path), say(" " + access(m.Writable) + ", from " + m.Source)}
	})...)
	f.add("network", eachLiteral(p.Network)...)
	f.add("remotes", eachLiteral(p.Remotes)...)
	f.add("services", eachLiteral(p.Services)...)
	f.add("credentials", eachLiteral(p.Credentials)...)
	f.add("variables", literals(p.Env))
	f.add("limits", mapped(p.Limits, func(l parcel.Limit) line {
		if l.Shrunk {
			return line{literal(l.Key + ": " + l.Setting), say(" (the default, shrunk to fit the machine)")}
		}
		return line{literal(l.Key + ": " + l.Setting)}
	})...)
	return f
}

func runtimeFacts(r parcel.Runtime) (f facts) {
	f.add("Airlock", line{literal(r.Airlock)})
	f.add("BuildKit", line{literal(r.BuildKit)})
	f.add("runc", line{literal(r.Runc)})
	f.add("kernel", line{literal(r.Kernel)})
	f.add("cgroup", line{literal(r.Cgroup)})
	f.add("image", line{literal(r.Image)}, line{literal(r.ImageDigest)})
	f.add("toolchains", literals(r.Toolchains))
	return f
}

func spec(raw json.RawMessage) page {
	var indented bytes.Buffer
	if json.Indent(&indented, raw, "", "  ") != nil {
		return nil
	}
	return page{fold{title: line{say("The configuration that runc was given")}, body: page{verbatim{text: indented.String()}}}}
}

func commandTable(r parcel.Record) table {
	runs := slices.Clone(r.Steps[:min(len(r.Steps), maxItems)])
	if r.Setup != nil {
		runs = slices.Insert(runs, 0, *r.Setup)
	}
	if r.Validation != nil {
		runs = append(runs, *r.Validation)
	}
	return table{header: []string{"step", "command", "exit", "took"}, rows: mapped(runs, func(s parcel.StepRun) []line {
		status := toned(good, "0")
		if s.ExitCode != 0 {
			status = toned(bad, fmt.Sprint(s.ExitCode))
		}
		return []line{{say(s.Name)}, {literal(cmp.Or(gist(s.Command), s.Name))}, {status}, {say(seconds(s.Seconds))}}
	})}
}

func seconds(n float64) string {
	if n < 60 {
		return fmt.Sprintf("%.1fs", n)
	}
	return (time.Duration(n) * time.Second).String()
}
