package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/testkit"
)

const plannedTask = `version: 1
networks: {deps: {allow: [go, docs.example.com]}}
matrix: {network: [none, deps], run: [deps.default]}
steps: [{agent: codex, prompt-file: tasks/fix.md}]
`

func TestPlanFindsItsFilesFromASubfolder(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{"tasks/nightly.yml": plannedTask, "tasks/fix.md": "Fix it."})
	repo.Airlock("plan").Expect(0, "the defaults hold", "none.default")
	repo.Airlock("plan", "--config", "tasks/nightly.yml").Expect(0, "2 entries", "docs.example.com:443", "airlock run --config tasks/nightly.yml")
	repo.Airlock("plan", "--config", "tasks/nightly.yml", "--entry", "dep.default").Expect(2, `did you mean "deps.default"?`)
	repo.Airlock("plan", "--config", "nightly.yml").Expect(2, "does not exist")

	cmd := repo.Command(testkit.Binary(t), "plan", "--json", "--config", "nightly.yml", "--entry", "deps.default")
	cmd.Dir = filepath.Join(repo.Dir, "tasks")
	var plan config.Plan
	testkit.Must(t, json.Unmarshal([]byte(testkit.Run(t, cmd).Expect(0).Stdout), &plan))
	if plan.Name != "nightly" || len(plan.Entries) != 1 || !slices.Equal(plan.Files, []string{"tasks/fix.md", "tasks/nightly.yml"}) {
		t.Fatalf("got %+v", plan)
	}
}

func TestPlanNamesEveryMistakeInertly(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{config.DefaultFile: "version: 1\nlimits: {memory: 2}\nvalidat: x\nenv: {\"\\e[2J\\n::error::x\": y}\n"})
	out := repo.Airlock("plan", "--json").Expect(2, "3 mistakes", "airlock.yml:2:18: limits.memory", `airlock.yml:3:1: unknown key "validat"; did you mean "validate"?`)
	if printed := out.Stdout + out.Stderr; strings.Contains(printed, "\x1b") || strings.Contains(printed, "\n::") {
		t.Fatalf("got %q and %q", out.Stdout, out.Stderr)
	}
}

func TestAPromptFileIsNeverReadThroughALink(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{config.DefaultFile: plannedTask})
	outside := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(outside, "fix.md"), []byte("private-marker"), 0o600))
	testkit.Must(t, os.Symlink(outside, filepath.Join(repo.Dir, "tasks")))
	if out := repo.Airlock("plan").Expect(2, "symbolic link"); strings.Contains(out.Stdout+out.Stderr, "private-marker") {
		t.Fatal("the linked file was shown")
	}
}

func TestWordsThatPeopleTypeFromHabit(t *testing.T) {
	repo := testkit.NewRepo(t, nil)
	repo.Airlock("version").Expect(0, repo.Airlock("--version").Expect(0, "airlock ").Stdout)
	repo.Airlock("version", "--json").Expect(0, `{"version": "`)
	for _, command := range []string{"plan", "test", "run"} {
		repo.Airlock(command, "nightly.yml").Expect(2, `"nightly.yml"`, "--config")
	}
}
