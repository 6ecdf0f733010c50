package fakehub

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

// packageFile returns a file of one of GitHub's own npm packages, which `make test` installs.
func packageFile(t testing.TB, path string) string {
	name, _, _ := strings.Cut(path, "/")
	tools := cmp.Or(os.Getenv("AIRLOCK_TOOLS"), filepath.Join(testkit.ModuleRoot(t), ".tools"))
	return filepath.Join(tools, "npm", "octokit-"+name, "node_modules", "@octokit", path)
}
