package testkit_test

import (
	"os/exec"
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
	list := exec.Command("go", "list", "-f", "{{.ImportPath}} {{.TestImports}} {{.XTestImports}}", "./...")
	list.Dir = testkit.ModuleRoot(t)
	for line := range strings.Lines(testkit.Run(t, list).Expect(0, "pgregory.net/rapid").Stdout) {
		if strings.Contains(line, "pgregory.net/rapid") && !strings.Contains(line, "internal/testkit") {
			t.Errorf("the tests of %s use rapid, and must import testkit for its seed", strings.Fields(line)[0])
		}
	}
}
