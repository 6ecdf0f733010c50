package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

func TestTheManualHasEveryCommandAndFlag(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testkit.ModuleRoot(t), "docs", "cli.md"))
	testkit.Must(t, err)
	repo := testkit.NewRepo(t, nil)
	flagsIn := regexp.MustCompile("(?m)(?:^ +(?:-., )?|`)(--[a-z-]+)")
	commands := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(repo.Airlock("--help").Expect(0).Stdout, -1)
	if len(commands) < 15 {
		t.Fatalf("only %d commands were found", len(commands))
	}
	for _, command := range commands {
		if command[1] == "help" {
			continue
		}
		row := regexp.MustCompile("(?m)^\\| `" + command[1] + "[ `].*").FindString(string(page))
		help := repo.Airlock(command[1], "--help").Expect(0).Stdout
		if row == "" {
			t.Errorf("docs/cli.md lacks the command %s", command[1])
		}
		for _, flag := range flagsIn.FindAllStringSubmatch(help, -1) {
			if flag[1] != "--help" && !strings.Contains(string(page), "`"+flag[1]) {
				t.Errorf("docs/cli.md lacks %s %s", command[1], flag[1])
			}
		}
		for _, flag := range flagsIn.FindAllStringSubmatch(row, -1) {
			if !strings.Contains(help, flag[1]+" ") {
				t.Errorf("docs/cli.md gives %s the flag %s, which it does not have", command[1], flag[1])
			}
		}
	}
}
