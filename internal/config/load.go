package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/strict"
)

// DefaultFile is the task file that commands read unless they are given another.
const DefaultFile = ".github/airlock.yml"

// absentTask stands for a DefaultFile that does not exist.
const absentTask = "version: 1 # there is no task file\n"

// Options are the parts of a task that come from outside its file.
type Options struct {
	// Prompt holds the bytes of --prompt-file.
	Prompt []byte
	Inline Inline
}

// Load reads a task and resolves its matrix. read gives the task file and
// prompt files, and wraps fs.ErrNotExist for one that is missing. A relative
// name starts at the repository's root; an empty one means DefaultFile, the
// only file that may be missing.
func Load(name string, read func(path string) ([]byte, error), o Options) (Plan, error) {
	if name == "" {
		name = DefaultFile
	}
	if o.Inline.isTask() {
		return loadInline(name, read, o)
	}
	if o.Prompt == nil && o.Inline.Prompt != "" {
		o.Prompt = []byte(o.Inline.Prompt)
	}
	data, err := readTask(name, read)
	if err != nil {
		return Plan{}, err
	}
	plan, err := resolve(name, data, read, o.Prompt)
	if err != nil {
		return Plan{}, fault.Misusef("%w", err)
	}
	if string(data) != absentTask {
		plan.Source = name
	}
	if isInside(name) {
		plan.Files = append(plan.Files, name)
	}
	plan.Files = slices.Compact(slices.Sorted(slices.Values(plan.Files)))
	return plan, nil
}

func readTask(name string, read func(string) ([]byte, error)) ([]byte, error) {
	data, err := read(name)
	switch _, classified := errors.AsType[*fault.Error](err); {
	case err == nil || classified:
		return data, err
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fault.Misusef("cannot read the task file: %w", err)
	case name != DefaultFile:
		return nil, fault.Misusef("the task file %s does not exist", name).WithFix("check its path, or write one with `airlock init`")
	}
	// Running on the defaults beside a misnamed file would drop its rules unseen.
	misnamed := strings.TrimSuffix(DefaultFile, ".yml") + ".yaml"
	if _, err := read(misnamed); err == nil {
		return nil, fault.Misusef("the task file is named %s", misnamed).WithFix("rename it to %s, or name it with --config", DefaultFile)
	}
	return []byte(absentTask), nil
}

// resolver turns a decoded file into a plan, and adds each mistake to the document.
type resolver struct {
	*strict.Document
	file TaskFile
	read func(string) ([]byte, error)
	// files are the prompt files that were read.
	files []string
	// tunnels are the plain hosts of every network, and where each was written.
	tunnels []tunnel
	// guarded holds each upstream that was checked against the tunnels.
	guarded map[string]bool
}

func resolve(name string, data []byte, read func(string) ([]byte, error), prompt []byte) (Plan, error) {
	r := &resolver{read: read, guarded: map[string]bool{}}
	r.Document = strict.Decode(name, data, &r.file)
	networks := r.networks()
	plan := Plan{
		Name:            r.taskName(name),
		Digest:          fmt.Sprintf("%x", sha256.Sum256(data)),
		Image:           r.image("image", r.file.Image),
		Env:             r.stepEnv(),
		Limits:          r.limits(),
		Entries:         r.matrix(networks, r.mounts()),
		Remotes:         r.remotes(),
		Services:        r.services(),
		Setup:           r.setup(networks),
		Context:         r.file.Context,
		Prompt:          prompt,
		Steps:           r.steps(prompt),
		Probes:          r.probes(),
		Validate:        r.command("validate", r.file.Validate),
		MayChange:       r.mayChange(),
		RequiredReports: r.paths("reports.require", r.file.Reports.Require, "$AIRLOCK_REPORTS"),
	}
	plan.Files = r.files
	return plan, r.Err()
}
