package scaffold_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/scaffold"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

const action = "acme/airlock@0123456789abcdef0123456789abcdef01234567"

func write(t *testing.T, dir string, o scaffold.Options) []scaffold.File {
	root, err := os.OpenRoot(dir)
	testkit.Must(t, err)
	defer root.Close()
	testkit.Must(t, o.Check())
	files, err := scaffold.Write(root, o)
	testkit.Must(t, err)
	return files
}

func publicKey(t *testing.T) string {
	pem, err := seal.GenerateKey()
	testkit.Must(t, err)
	key, err := seal.ParseKey(pem, "")
	testkit.Must(t, err)
	return key.Public()
}

// everyVariant returns a repository for each trigger, way of signing and channel, and then this project's own.
func everyVariant(t *testing.T) (dirs []string) {
	project := scaffold.Detect(fstest.MapFS{"go.mod": {}, "package-lock.json": {}, "package.json": {Data: []byte(`{"scripts": {"test": "jest"}}`)}, "pom.xml": {}, "Cargo.toml": {}, "setup.py": {}})
	for _, trigger := range scaffold.Triggers() {
		for n := range 4 {
			o := scaffold.Options{Trigger: trigger, Agent: "codex", Action: action, Private: n%2 == 1, Environment: n >= 2, SealKey: publicKey(t), ReceiptKey: publicKey(t)}
			if o.Private {
				o.Project, o.OrgPolicy = project, "acme/.github/airlock-org.yml@main"
			}
			dir := filepath.Join(t.TempDir(), fmt.Sprint(trigger, n))
			testkit.Must(t, os.MkdirAll(dir+"/.git", 0o755))
			write(t, dir, o)
			dirs = append(dirs, dir)
		}
	}
	return append(dirs, testkit.ModuleRoot(t))
}

func TestEveryVariantLoadsAndPassesActionlint(t *testing.T) {
	var workflows []string
	for _, dir := range everyVariant(t) {
		read := func(name string) ([]byte, error) { return fs.ReadFile(os.DirFS(dir), name) }
		plan, err := config.Load("", read, config.Options{})
		testkit.Must(t, err)
		if data, err := read(gate.PolicyPath); err == nil {
			_, err = gate.ParsePolicy(gate.PolicyPath, data)
			testkit.Must(t, err)
			testkit.Must(t, plan.Runnable())
		}
		found, _ := filepath.Glob(dir + "/.github/workflows/*.yml")
		workflows = append(workflows, found...)
	}
	if len(workflows) < 50 {
		t.Fatalf("only %d workflows", len(workflows))
	}
	testkit.Run(t, exec.Command("actionlint", workflows...)).Expect(0)
}

func TestTheCheckCannotBeSkipped(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, scaffold.Options{Trigger: "issue", Agent: "codex", Action: action})
	workflow, err := os.ReadFile(dir + "/.github/workflows/airlock-gate.yml")
	testkit.Must(t, err)
	for _, way := range []string{"if:", "needs:", "paths", "branches", "continue-on-error", "concurrency", ": write"} {
		if strings.Contains(string(workflow), way) {
			t.Errorf("the check's workflow has %q", way)
		}
	}
}

func TestNothingIsOverwrittenOrWrittenThroughALink(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testkit.Must(t, os.Mkdir(dir+"/.github", 0o755))
	testkit.Must(t, os.WriteFile(dir+"/"+config.DefaultFile, []byte("mine"), 0o644))
	testkit.Must(t, os.Symlink(outside+"/policy", dir+"/"+gate.PolicyPath))
	files := write(t, dir, scaffold.Options{Trigger: "issue", Agent: "codex", Action: action})
	kept, _ := os.ReadFile(dir + "/" + config.DefaultFile)
	if escaped, _ := os.ReadDir(outside); string(kept) != "mine" || len(escaped) > 0 || files[0].Written || files[1].Written || !files[2].Written {
		t.Fatalf("the task is %q, and outside are %v; %+v", kept, escaped, files)
	}
}

func TestOptionsCannotWriteYAML(t *testing.T) {
	for _, o := range []scaffold.Options{{Action: action + "\n      - run: x"}, {Action: "airlock"}, {Action: action, OrgPolicy: "a/b/${{ github.token }}@main"}} {
		if o.Trigger, o.Agent = "issue", "codex"; o.Check() == nil {
			t.Errorf("%+v is accepted", o)
		}
	}
}

func TestTheTestScriptOfNpmInitIsNoValidation(t *testing.T) {
	p := scaffold.Detect(fstest.MapFS{"package.json": {Data: []byte(`{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`)}})
	if !slices.Equal(p.Presets, []string{"npm"}) || len(p.Validate) > 0 {
		t.Fatalf("%+v", p)
	}
}
