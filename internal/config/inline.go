package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/strict"
)

// Inline is a task with no file, from the Action's inputs. The agent runs
// first, then the command. Prompt alone is given to the task file's agent.
type Inline struct {
	Run, Agent, Prompt string
	// Allow holds presets and hosts, parted by commas, spaces or lines.
	Allow string
}

// inlineNetwork names the network that the allow input makes.
const inlineNetwork = "allowed"

func (i Inline) isTask() bool { return i.Run != "" || i.Agent != "" || len(i.allowed()) > 0 }

func (i Inline) allowed() []string {
	return strings.FieldsFunc(i.Allow, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// loadInline writes the inputs as a task file, so that they pass the same checks and have a digest.
func loadInline(name string, read func(string) ([]byte, error), o Options) (Plan, error) {
	replacesSteps := o.Inline.Run != "" || o.Inline.Agent != ""
	if _, err := read(name); name != DefaultFile || err == nil && !replacesSteps {
		return Plan{}, fault.Misusef("the inputs run, agent and allow are for a task with no file, but this task has %s", name).
			WithFix("move them into that file")
	}
	data, err := o.Inline.asFile()
	if err != nil {
		return Plan{}, err
	}
	if o.Prompt == nil && o.Inline.Agent == "" && o.Inline.Prompt != "" {
		o.Prompt = []byte(o.Inline.Prompt)
	}
	plan, err := resolve("the Action's inputs", data, read, o.Prompt)
	if problems, ok := errors.AsType[strict.Errors](err); ok {
		for i, p := range problems {
			key := p.Path[strings.LastIndex(p.Path, ".")+1:]
			problems[i] = strict.Error{File: p.File, Path: key, Message: p.Message}
		}
		return Plan{}, fault.Misusef("%w", problems)
	}
	return plan, err
}

func (i Inline) asFile() ([]byte, error) {
	file := struct {
		Version  int                            `json:"version"`
		Name     string                         `json:"name"`
		Networks map[string]map[string][]string `json:"networks,omitempty"`
		Matrix   map[string][]string            `json:"matrix,omitempty"`
		Steps    []map[string]string            `json:"steps,omitempty"`
	}{Version: 1, Name: "inline"}
	if allowed := i.allowed(); len(allowed) > 0 {
		file.Networks = map[string]map[string][]string{inlineNetwork: {"allow": allowed}}
		file.Matrix = map[string][]string{"network": {inlineNetwork}}
	}
	if i.Agent != "" {
		step := map[string]string{"agent": i.Agent}
		if i.Prompt != "" {
			step["prompt"] = i.Prompt
		}
		file.Steps = append(file.Steps, step)
	}
	if i.Run != "" {
		file.Steps = append(file.Steps, map[string]string{"run": i.Run})
	}
	// JSON is YAML with all text in quotes, but YAML also forbids some characters that JSON leaves bare.
	data, err := json.Marshal(file)
	var escaped []byte
	for _, r := range string(data) {
		if r > '~' {
			escaped = fmt.Appendf(escaped, `\U%08x`, r)
		} else {
			escaped = append(escaped, byte(r))
		}
	}
	return escaped, err
}
