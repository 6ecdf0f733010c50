package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/strict"
)

// Plan shows a task's resolved matrix in a terminal.
func Plan(w io.Writer, p config.Plan) error {
	next := commands{{"test the boundaries of each entry", "airlock test"}}
	if len(p.Steps) > 0 {
		next = append(next, Command{"test them, then run the steps", "airlock run"})
	}
	if file := p.Source; file != "" && file != config.DefaultFile {
		for i := range next {
			next[i].Line += " --config " + shellWord(file)
		}
	}
	return writeTerminal(w, slices.Concat(
		section("Task "+p.Name, taskFacts(p)),
		section("Matrix: "+count(len(p.Entries), "entry"), matrixTable(p)),
		section("Networks", networkFacts(p)),
		section("Mounts", mountsFacts(p)),
		section("Remotes", facts(mapped(p.Remotes, remoteFact))),
		section("Services", facts(mapped(p.Services, serviceFact))),
		section("Work", workFacts(p)),
		section("Next", next),
	))
}

func taskFacts(p config.Plan) (f facts) {
	f.add("file", line{say(cmp.Or(p.Source, "none, so the defaults hold"))})
	f.add("image", line{say(p.Image)})
	f.add("limits", planLimits(p.Limits))
	f.add("env", literals(slices.Sorted(maps.Keys(p.Env))))
	f.add("context", line{say(p.Context)})
	f.add("may change", literals(p.MayChange))
	f.add("must report", literals(p.RequiredReports))
	return f
}

func planLimits(set config.Limits) line {
	base := config.DefaultLimits()
	var shown line
	add := func(key string, isSet bool, setting string) {
		if !isSet {
			setting += " (default)"
		}
		shown = append(shown, say(", "), say(key+" "+setting))
	}
	add("time", set.Time != 0, strict.Duration(cmp.Or(set.Time, base.Time)).String())
	add("memory", set.Memory != 0, strict.Size(cmp.Or(set.Memory, base.Memory)).String())
	add("cpus", set.CPUs != 0, fmt.Sprint(cmp.Or(set.CPUs, base.CPUs)))
	add("processes", set.Processes != 0, fmt.Sprint(cmp.Or(set.Processes, base.Processes)))
	add("storage", set.Storage != 0, strict.Size(cmp.Or(set.Storage, base.Storage)).String())
	add("output", set.Output != 0, strict.Size(cmp.Or(set.Output, base.Output)).String())
	return shown[1:]
}

func matrixTable(p config.Plan) table {
	return table{header: []string{"entry", "network", "mounts", "does"}, rows: mapped(p.Entries, func(e config.Entry) []line {
		does := say("boundary tests")
		switch {
		case e.Unsupported != "":
			does = toned(warn, "unsupported: "+e.Unsupported)
		case e.RunsSteps && len(p.Steps) > 0:
			does = toned(good, "boundary tests, then the steps")
		}
		return []line{{toned(strong, e.Name)}, {say(e.Network.Name)}, {say(e.Mounts.Name)}, {does}}
	})}
}

func networkFacts(p config.Plan) (f facts) {
	networks := mapped(p.Entries, func(e config.Entry) config.Network { return e.Network })
	if p.Setup != nil {
		networks = append(networks, p.Setup.Network)
	}
	for _, network := range networks {
		rules := mapped(network.Presets, func(name string) line { return line{literal(name), toned(faint, " preset, download only")} })
		for _, host := range network.Hosts {
			rule := line{literal(fmt.Sprintf("%s:%d", host.Name, host.Port))}
			if host.To != "" {
				rule = append(rule, say(" to "), literal(host.To))
			}
			rules = append(rules, rule)
		}
		if len(rules) == 0 {
			rules = []line{{say("no host")}}
		}
		f.addOnce(network.Name, rules)
	}
	return f
}

func mountsFacts(p config.Plan) (f facts) {
	for _, e := range p.Entries {
		places := []line{{literal("/workspace"), say(" the checkout, " + access(!e.Mounts.ReadOnlyCheckout))}}
		for _, path := range e.Mounts.Include {
			places = append(places, line{literal("/workspace/" + path), say(" untracked, never exported")})
		}
		for _, mount := range e.Mounts.Read {
			places = append(places, line{literal(mount.To), say(" from "), literal(mount.From), say(", read-only")})
		}
		f.addOnce(e.Mounts.Name, places)
	}
	return f
}

func (f *facts) addOnce(label string, values []line) {
	if !slices.ContainsFunc(*f, func(known fact) bool { return known.label == label }) {
		*f = append(*f, fact{label, values})
	}
}

func remoteFact(r config.Remote) fact {
	about := line{literal(r.Upstream)}
	if r.Credential != nil {
		about = append(about, say(" with "), literal("$"+r.Credential.Env), say(" kept outside"))
	}
	if r.MaxCalls > 0 {
		about = append(about, say(", at most "+count(r.MaxCalls, "call")))
	}
	return fact{r.Name, []line{about, literals(r.Allow)}}
}

func serviceFact(s config.Service) fact {
	return fact{s.Name, []line{{literal(fmt.Sprintf("%s:%d", s.Name, s.Port)), say(" from "), literal(cmp.Or(gist(s.Run), s.Image))}}}
}

func workFacts(p config.Plan) (f facts) {
	for _, probe := range p.Probes {
		must := map[bool]string{true: "fail", false: "succeed"}[probe.MustFail]
		f.add("probe", line{literal(gist(probe.Run)), sayf(" must %s (%s: %s)", must, probe.Boundary, probe.Name)})
	}
	if p.Setup != nil {
		f.add("setup", line{literal(gist(p.Setup.Run)), say(" on network " + p.Setup.Network.Name)})
		f.add("cache", literals(p.Setup.CachePaths))
	}
	for _, step := range p.Steps {
		switch agent := step.Agent; {
		case agent == nil:
			f.add(step.Name, line{literal(gist(step.Run))})
		case len(agent.Prompt) == 0:
			f.add(step.Name, line{say("agent " + agent.Preset), toned(warn, ", needs --prompt-file")})
		default:
			f.add(step.Name, line{sayf("agent %s, prompt %q", agent.Preset, gist(string(agent.Prompt)))})
		}
	}
	f.add("validate", line{literal(gist(p.Validate))})
	return f
}

// gist is the start of a script or a prompt.
func gist(text string) string {
	const limit = 70
	first, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	if len(first) > limit {
		first, more = first[:runeBoundary(first, limit)], true
	}
	if more {
		return strings.TrimSpace(first) + " …"
	}
	return first
}

func access(writable bool) string {
	if writable {
		return "writable"
	}
	return "read-only"
}

// shellWord quotes text, where it needs it, for a command that the user will paste.
func shellWord(text string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:@,"
	if strings.Trim(text, safe) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
