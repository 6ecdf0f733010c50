package testkit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/testkit"
)

func TestPropertyTestsDrawTheSameCasesEachTime(t *testing.T) {
	draw := func() (cases []int) {
		rapid.Check(t, func(t *rapid.T) { cases = append(cases, rapid.Int().Draw(t, "case")) })
		return cases
	}
	if !slices.Equal(draw(), draw()) {
		t.Fatal("two runs drew different cases")
	}
}

func TestEveryPackageWithPropertyTestsGetsTheSeed(t *testing.T) {
	list := exec.Command("go", "list", "-f", "{{.Dir}}\t{{.TestImports}} {{.XTestImports}}", "./...")
	list.Dir = testkit.ModuleRoot(t)
	for line := range strings.Lines(testkit.Run(t, list).Expect(0, "pgregory.net/rapid").Stdout) {
		dir, imports, _ := strings.Cut(line, "\t")
		files, _ := filepath.Glob(filepath.Join(dir, "*_test.go"))
		for _, file := range files {
			source, err := os.ReadFile(file)
			if testkit.Must(t, err); strings.Contains(string(source), "rapid.Check(") && !strings.Contains(imports, "internal/testkit") {
				t.Errorf("%s calls rapid.Check, and must import testkit for its seed", file)
			}
		}
	}
}
