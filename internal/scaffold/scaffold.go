// Package scaffold is what init writes: a task, a policy and workflows.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/github"
)

//go:embed templates
var templates embed.FS

// Placeholder stands for the Action until the user names it.
const Placeholder = "OWNER/airlock@SHA"

// Options choose what is written.
type Options struct {
	Project
	// Trigger is one of Triggers.
	Trigger string
	Agent   string
	// Action is OWNER/REPO@REF, and OrgPolicy is OWNER/REPO/PATH@REF.
	Action, OrgPolicy string
	Solo              bool
	// Environment has approvals come from an environment's reviewers.
	Environment bool
	// A private repository signs with keys, whose public halves these are.
	Private             bool
	SealKey, ReceiptKey string
}

// Triggers returns what can start a task. With "tests" there is no agent, and so no gate.
func Triggers() []string { return []string{"issue", "schedule", "review", "dispatch", "tests"} }

// Check refuses options that would give a broken file.
func (o Options) Check() error {
	const name, ref = `[\w.-]+`, `@[\w./+-]+`
	agents := []string{"claude-code", "codex", "gemini"}
	switch {
	case !slices.Contains(Triggers(), o.Trigger):
		return fault.Misusef("--on %q is not one of %s", o.Trigger, strings.Join(Triggers(), ", "))
	case !slices.Contains(agents, o.Agent):
		return fault.Misusef("--agent %q is not one of %s", o.Agent, strings.Join(agents, ", "))
	case !regexp.MustCompile(`^` + name + `(/` + name + `)+` + ref + `$`).MatchString(o.Action):
		return fault.Misusef("--action %q does not name an action", o.Action).WithFix("write it as OWNER/REPO@REF, best with a commit for REF")
	case o.OrgPolicy != "" && !regexp.MustCompile(`^`+name+`(/`+name+`){2,}`+ref+`$`).MatchString(o.OrgPolicy):
		return fault.Misusef("--org-policy %q does not name a file", o.OrgPolicy).WithFix("write it as OWNER/REPO/PATH@REF")
	}
	return nil
}

// TaskName names the task, and with it the branches of its pull requests.
func (o Options) TaskName() string {
	return map[string]string{"issue": "fix-issue", "schedule": "nightly", "review": "review", "dispatch": "task", "tests": "boundaries"}[o.Trigger]
}

// File is one file that init wanted to write.
type File struct {
	Path string `json:"path"`
	// Written is false where a file was there already, and was kept.
	Written bool `json:"written"`
}

// Write adds the missing files to a checkout. It overwrites nothing, and follows no link out of it.
func Write(root *os.Root, o Options) ([]File, error) {
	parsed, err := template.New("").Delims("[[", "]]").Funcs(template.FuncMap{"join": strings.Join, "indent": indent}).ParseFS(templates, "templates/*")
	if err != nil {
		return nil, err
	}
	sources := [][2]string{
		{config.DefaultFile, "task.yml"}, {gate.PolicyPath, "policy.yml"},
		{gate.SealWorkflow, "run.yml"}, {gate.ReceiptWorkflow, "release.yml"}, {github.GateWorkflow, "gate.yml"},
	}
	if o.Trigger == "tests" {
		sources = [][2]string{sources[0], {".github/workflows/airlock-test.yml", "test.yml"}}
	}
	var files []File
	for _, source := range sources {
		var content bytes.Buffer
		if err := parsed.ExecuteTemplate(&content, source[1], o); err != nil {
			return files, err
		}
		err := create(root, source[0], content.Bytes())
		if err != nil && !errors.Is(err, errKept) {
			return files, fmt.Errorf("cannot write %s: %w", source[0], err)
		}
		files = append(files, File{Path: source[0], Written: err == nil})
	}
	return files, nil
}

var errKept = errors.New("the file exists")

func create(root *os.Root, name string, content []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return errKept
	}
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func indent(pem string) string {
	const margin = "        "
	return margin + strings.ReplaceAll(strings.TrimSpace(pem), "\n", "\n"+margin)
}
