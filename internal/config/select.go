package config

import (
	"slices"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/strict"
)

// EntryNames returns the entries' names in the matrix's order.
func (p Plan) EntryNames() []string {
	names := make([]string, len(p.Entries))
	for i, entry := range p.Entries {
		names[i] = entry.Name
	}
	return names
}

// Select returns the plan with only the named entries, or with all if none is named.
func (p Plan) Select(entries []string) (Plan, error) {
	if len(entries) == 0 {
		return p, nil
	}
	names := p.EntryNames()
	for _, entry := range entries {
		if !slices.Contains(names, entry) {
			return Plan{}, fault.Misusef("the matrix has no entry %s; %s", strict.Quote(entry), strict.Suggest(entry, names)).
				WithFix("`airlock plan` lists the entries")
		}
	}
	p.Entries = slices.DeleteFunc(slices.Clone(p.Entries), func(e Entry) bool { return !slices.Contains(entries, e.Name) })
	return p, nil
}

// Runnable says what `run` needs beyond what `test` does: steps, and a prompt for each agent.
func (p Plan) Runnable() error {
	if len(p.Steps) == 0 {
		return fault.Misusef("the task has no steps to run").
			WithFix("add `steps:` to the task file (`airlock init` writes one), or test the boundaries alone with `airlock test`")
	}
	for i, step := range p.Steps {
		if step.Agent != nil && len(step.Agent.Prompt) == 0 {
			return fault.Misusef("step %d (%s) has no prompt", i+1, step.Name).
				WithFix("give the step `prompt:` or `prompt-file:`, or pass --prompt-file")
		}
	}
	return nil
}
