//go:build zizmor

package scaffold_test

import (
	"os/exec"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

// `make lint` runs this: zizmor is in neither Debian nor a Go module, so `make test` cannot count on it.
func TestZizmorFindsNothing(t *testing.T) {
	args := []string{"--offline", "--strict-collection", testkit.ModuleRoot(t) + "/action.yml"}
	for _, dir := range everyVariant(t) {
		args = append(args, dir+"/.github/workflows")
	}
	testkit.Run(t, exec.Command("zizmor", args...)).Expect(0, "No findings to report")
}
