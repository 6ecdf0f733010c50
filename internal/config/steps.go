package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/strict"
)

// Caps on a task's steps.
const (
	MaxSteps  = 100
	MaxPrompt = 8 << 20
)

// DefaultUpstream returns the URL of an agent's own provider.
func DefaultUpstream(preset string) string {
	return map[string]string{
		"claude-code": "https://api.anthropic.com",
		"codex":       "https://api.openai.com",
		"gemini":      "https://generativelanguage.googleapis.com",
	}[preset]
}

func (r *resolver) steps(prompt []byte) []Step {
	if len(r.file.Steps) > MaxSteps {
		r.Addf("steps", "%d steps are more than the cap of %d; join some in a script", len(r.file.Steps), MaxSteps)
		return nil
	}
	var steps []Step
	for i, block := range r.file.Steps {
		path := strict.Index("steps", i)
		step := Step{Name: cmp.Or(r.title(path+".name", block.Name), block.Agent, fmt.Sprintf("step %d", i+1))}
		switch runs, isAgent := r.meant(path+".run"), r.meant(path+".agent"); {
		case runs && isAgent:
			r.Addf(path, `a step has either run or agent; start a second step with "- "`)
		case runs:
			step.Run = r.command(path+".run", block.Run)
			r.refuseAgentKeys(path)
		case isAgent:
			step.Agent = r.agent(path, block)
		default:
			r.Addf(path, "a step needs run or agent")
		}
		steps = append(steps, step)
	}
	r.givePrompt(steps, prompt)
	return steps
}

// meant reports whether the file sets the key, or has a mistake in its place.
func (r *resolver) meant(path string) bool { return r.Has(path) || r.Broken(path) }

func (r *resolver) refuseAgentKeys(path string) {
	for _, key := range []string{"prompt", "prompt-file", "model", "args", "upstream", "key-env", "max-tokens", "provider-tools"} {
		if r.Has(path + "." + key) {
			r.Addf(path+"."+key, "only an agent step has this key; remove it")
		}
	}
}

func (r *resolver) agent(path string, block stepBlock) *Agent {
	agent := &Agent{
		Preset: block.Agent, Prompt: r.prompt(path, block), Model: r.title(path+".model", block.Model), Args: block.Args,
		KeyEnv: block.KeyEnv, MaxTokens: block.MaxTokens, ProviderTools: block.ProviderTools,
	}
	if r.Has(path + ".upstream") {
		agent.Upstream = r.upstream(path+".upstream", block.Upstream, true)
	} else {
		r.upstream(path+".agent", DefaultUpstream(block.Agent), true)
	}
	if r.Has(path + ".key-env") {
		r.secretName(path+".key-env", block.KeyEnv)
	}
	return agent
}

func (r *resolver) prompt(path string, block stepBlock) []byte {
	key := path + ".prompt-file"
	switch {
	case r.Has(path+".prompt") && r.Has(key):
		r.Addf(key, "the step has prompt too; keep one")
		return nil
	case r.Has(path + ".prompt"):
		return []byte(r.command(path+".prompt", block.Prompt))
	case !r.Has(key):
		return nil
	}
	name := r.path(key, block.PromptFile, "the repository")
	if name == "" {
		return nil
	}
	r.files = append(r.files, name)
	text, err := r.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s does not exist; the path starts at the repository's root", strict.Quote(name))
	}
	if err = cmp.Or(err, CheckPrompt(name, text)); err != nil {
		r.Addf(key, "%v", err)
	}
	return text
}

// CheckPrompt says why a file's bytes cannot be a prompt.
func CheckPrompt(name string, text []byte) error {
	switch {
	case len(text) > MaxPrompt:
		return fmt.Errorf("%s is larger than the cap of %s on a prompt", strict.Quote(name), strict.Size(MaxPrompt))
	case slices.Contains(text, 0):
		return fmt.Errorf("%s is not UTF-8 text (it holds NUL bytes, as UTF-16 does); save it as UTF-8", strict.Quote(name))
	case strings.TrimSpace(string(text)) == "":
		return fmt.Errorf("%s is empty; write the prompt in it", strict.Quote(name))
	}
	return nil
}

// givePrompt hands the caller's prompt to a lone agent, or else to the agents that have none.
func (r *resolver) givePrompt(steps []Step, prompt []byte) {
	agents := slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.Agent == nil })
	if prompt == nil || len(agents) == 0 {
		return
	}
	given := false
	for _, step := range agents {
		if len(agents) == 1 || step.Agent.Prompt == nil {
			step.Agent.Prompt, given = prompt, true
		}
	}
	if !given {
		r.Addf("steps", "a prompt was passed in, but every agent has its own; remove the one that it should replace")
	}
}

func (r *resolver) probes() []Probe {
	var probes []Probe
	seen := map[string]bool{}
	for i, block := range r.file.Probes {
		path := strict.Index("probes", i)
		name := r.title(path+".name", block.Name)
		if seen[name] {
			r.Addf(path+".name", "another probe is called %s; rename one", strict.Quote(name))
		}
		seen[name] = true
		probes = append(probes, Probe{Name: name, Boundary: block.Boundary, Run: r.command(path+".run", block.Run), MustFail: block.MustFail})
	}
	return probes
}
