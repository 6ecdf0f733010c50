package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

const moduleName = "github.com/airlock-action/airlock"

// listPackages prints a field of each package that the patterns match, as built for an OS.
func listPackages(t *testing.T, goos, field string, patterns ...string) []string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list", "-buildvcs=false", "-f", `{{join .` + field + ` "\n"}}`}, patterns...)...)
	cmd.Dir, cmd.Env = testkit.ModuleRoot(t), append(os.Environ(), "GOOS="+goos)
	packages := strings.Fields(testkit.Run(t, cmd).Expect(0).Stdout)
	if len(packages) == 0 {
		t.Fatalf("%v import nothing", patterns)
	}
	return packages
}

func inRunHalf(path string) bool {
	return strings.HasPrefix(path+"/", moduleName+"/internal/run/") || strings.HasPrefix(path, "github.com/moby/buildkit")
}

func TestTrustHalfNeverImportsTheRunHalf(t *testing.T) {
	if !slices.ContainsFunc(listPackages(t, "linux", "Deps", "./internal/run/..."), inRunHalf) {
		t.Fatal("this test does not recognise the run half")
	}
	trust := listPackages(t, "linux", "Deps", "./gate", "./internal/trust/...", "./internal/parcel", "./internal/report", "./internal/config")
	for _, goos := range []string{"darwin", "windows"} {
		trust = append(trust, listPackages(t, goos, "Deps", "./cmd/airlock")...)
	}
	for _, path := range trust {
		if inRunHalf(path) {
			t.Errorf("the trust half depends on %s", path)
		}
	}
}

// The gate decides from its arguments alone, so neither it nor the project's packages under it may reach out.
func TestGateIsPure(t *testing.T) {
	own := []string{"./gate"}
	for _, path := range listPackages(t, "linux", "Deps", "./gate") {
		if strings.HasPrefix(path, moduleName) {
			own = append(own, path)
		}
	}
	impure := []string{"os", "os/exec", "os/user", "net", "net/http", "syscall", "crypto/rand", "math/rand", "math/rand/v2", "log", "golang.org/x/sys/unix"}
	for _, path := range listPackages(t, "linux", "Imports", own...) {
		if slices.Contains(impure, path) {
			t.Errorf("the gate imports %s", path)
		}
	}
}
