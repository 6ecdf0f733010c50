package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/airlock-action/airlock/internal/strict"
)

// TaskRules bound what a task file may ask for.
type TaskRules struct {
	// From names the policy that they are written in.
	From string `json:"from"`
	// Lists holds the patterns under allow, agents, images, upstreams and read. An absent key bounds nothing.
	Lists  map[string][]string `json:"lists,omitempty"`
	Limits TaskLimits          `json:"limits,omitzero"`
}

// TaskLimits are the most that a task may set. Zero bounds nothing.
type TaskLimits struct {
	Time      time.Duration `json:"time,omitempty"`
	Memory    int64         `json:"memory,omitempty"`
	CPUs      float64       `json:"cpus,omitempty"`
	Processes int64         `json:"processes,omitempty"`
	Storage   int64         `json:"storage,omitempty"`
	Output    int64         `json:"output,omitempty"`
}

// Permits reports whether a task may use the item under that key. A destination is a preset or HOST:PORT.
func (r TaskRules) Permits(key, item string) bool {
	patterns, bounded := r.Lists[key]
	return !bounded || slices.ContainsFunc(patterns, func(pattern string) bool {
		if key != "allow" {
			return doublestar.MatchUnvalidated(pattern, item)
		}
		if !strings.Contains(pattern, ":") && strings.Contains(item, ":") {
			pattern += ":443"
		}
		suffix, wild := strings.CutPrefix(strings.ToLower(pattern), "*.")
		return wild && strings.HasSuffix(item, "."+suffix) || strings.EqualFold(pattern, item)
	})
}

type tasksFile struct {
	Allow     []string       `yaml:"allow" jsonschema_description:"If set, the only presets and hosts that a network may list."`
	Agents    []string       `yaml:"agents" jsonschema_description:"If set, the only agents."`
	Images    []string       `yaml:"images" jsonschema_description:"If set, patterns for the only images, those of services too."`
	Upstreams []string       `yaml:"upstreams" jsonschema_description:"If set, patterns for the only upstreams of remotes and agents."`
	Read      []string       `yaml:"read" jsonschema_description:"If set, patterns for the only host folders that may be mounted."`
	Limits    taskLimitsFile `yaml:"limits" jsonschema_description:"The highest limits. A higher default is lowered to them."`
}

type taskLimitsFile struct {
	Time      strict.Duration `yaml:"time" jsonschema_description:"The longest time."`
	Memory    strict.Size     `yaml:"memory" jsonschema_description:"The most memory."`
	CPUs      float64         `yaml:"cpus" jsonschema:"minimum=0.01" jsonschema_description:"The most cores."`
	Processes int64           `yaml:"processes" jsonschema:"minimum=1" jsonschema_description:"The most processes."`
	Storage   strict.Size     `yaml:"storage" jsonschema_description:"The most storage."`
	Output    strict.Size     `yaml:"output" jsonschema_description:"The most output."`
}

func (f tasksFile) rules(c checker, from string) []TaskRules {
	if !c.Has("tasks") {
		return nil
	}
	l := f.Limits
	rules := TaskRules{From: from, Lists: map[string][]string{}, Limits: TaskLimits{time.Duration(l.Time), int64(l.Memory), l.CPUs, l.Processes, int64(l.Storage), int64(l.Output)}}
	for key, list := range map[string][]string{"allow": f.Allow, "agents": f.Agents, "images": f.Images, "upstreams": f.Upstreams, "read": f.Read} {
		if c.Has("tasks." + key) {
			rules.Lists[key] = c.patterns("tasks."+key, list)
		}
	}
	return []TaskRules{rules}
}

func (r TaskRules) settings() (settings []Setting) {
	for key, list := range r.Lists {
		settings = append(settings, Setting{"tasks." + key, "[" + strings.Join(list, ", ") + "]", r.From})
	}
	l := r.Limits
	for key, limit := range map[string]fmt.Stringer{
		"time": strict.Duration(l.Time), "memory": strict.Size(l.Memory), "cpus": number(l.CPUs),
		"processes": number(l.Processes), "storage": strict.Size(l.Storage), "output": strict.Size(l.Output),
	} {
		if limit != strict.Duration(0) && limit != strict.Size(0) && limit != number(0) {
			settings = append(settings, Setting{"tasks.limits." + key, limit.String(), r.From})
		}
	}
	slices.SortFunc(settings, func(a, b Setting) int { return strings.Compare(a.Key, b.Key) })
	return settings
}

type number float64

func (n number) String() string { return fmt.Sprintf("%.10g", float64(n)) }
