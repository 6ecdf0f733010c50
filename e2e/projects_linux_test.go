package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

// project has a function that subtracts where its test wants a sum.
type project struct {
	files               map[string]string
	source, setup, test string
}

func sampleProjects() map[string]project {
	return map[string]project{
		"go": {source: "sum.go", setup: "go vet .", test: "go test .", files: map[string]string{
			"go.mod":      "module sample\n\ngo 1.21\n",
			"sum.go":      "package sample\n\nfunc Sum(a, b int) int { return a - b }\n",
			"sum_test.go": "package sample\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
		}},
		"node": {source: "sum.js", setup: "npm install --no-package-lock --no-audit --install-links", test: "npm test", files: map[string]string{
			".gitignore":               "node_modules\n",
			"package.json":             `{"name": "sample", "dependencies": {"same": "file:vendor/same"}, "scripts": {"test": "node test.js"}}`,
			"vendor/same/package.json": `{"name": "same", "version": "1.0.0"}`,
			"vendor/same/index.js":     "module.exports = require('assert').strictEqual\n",
			"sum.js":                   "module.exports = (a, b) => a - b\n",
			"test.js":                  "require('same')(require('./sum')(1, 2), 3)\n",
		}},
		"python": {source: "sums.py", setup: "python3 -m venv --without-pip .venv", test: ".venv/bin/python -m unittest", files: map[string]string{
			".gitignore":   ".venv\n__pycache__\n",
			"sums.py":      "def total(a: int, b: int) -> int:\n    return a - b\n",
			"test_sums.py": "import unittest, sums\n\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(sums.total(1, 2), 3)\n",
		}},
	}
}

func (p project) task(step string) map[string]string {
	return map[string]string{".github/airlock.yml": "version: 1\nsetup: {run: " + p.setup + "}\nsteps: [{run: \"" + step + "\"}]\nvalidate: " + p.test + "\n"}
}

func TestRealProjectsGoThroughSetupAStepAndValidation(t *testing.T) {
	for name, p := range sampleProjects() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := maps.Clone(p.files)
			maps.Copy(files, p.task("sed -i 's/a - b/a + b/' "+p.source))
			repo := testkit.NewRepo(t, files)
			fixed := runEntry(t, repo, parcel.Changed)
			if patch := fixed.member(t, parcel.PatchName); strings.Count(patch, "diff --git") != 1 || fixed.open(t).Record.Validation == nil {
				t.Errorf("validation did not run, or the patch is\n%s", patch)
			}
			repo.Write(map[string]string{p.source: strings.Replace(p.files[p.source], "a - b", "a + b", 1)})
			repo.Commit(p.task(p.test))
			if patch := runEntry(t, repo, parcel.Unchanged).member(t, parcel.PatchName); patch != "" {
				t.Errorf("nothing was edited, and the patch is\n%s", patch)
			}
		})
	}
}

func TestValidationTakesOnlyThePatchFromTheSteps(t *testing.T) {
	repo := taskRepo(t, `
setup: {run: "mkdir deps; echo honest | tee deps/tool ~/tool; echo set up >> a.txt"}
steps: [{run: "echo rigged | tee deps/tool ~/tool /tmp/tool; echo two > b.txt"}]
validate: cat deps/tool ~/tool b.txt a.txt; test -e /tmp/tool
`)
	repo.Commit(map[string]string{".gitignore": "deps\n"})
	entry := runEntry(t, repo, parcel.ValidationFailed)
	if log := entry.member(t, "logs/validate.log"); log != "honest\nhonest\ntwo\none\nset up\n" {
		t.Errorf("validation saw %q", log)
	}
	if paths := entry.open(t).Manifest.SetupPaths; len(paths) != 1 || paths[0] != "a.txt" {
		t.Errorf("setup's changes are %q", paths)
	}
	gateRefuses(t, repo, entry.Digest, "validation-failed")
}

func TestValidationsReportsAreNotLostSilently(t *testing.T) {
	taskRepo(t, "steps: [{run: 'true'}]\nvalidate: touch $AIRLOCK_REPORTS/junit.xml\n").Airlock("run").Expect(0, "is not kept")
}

func TestACacheKeyThatNamesNoFileIsAMistakeInTheTask(t *testing.T) {
	repo := taskRepo(t, "setup: {run: 'true', cache: {key: [a.txt, '**/typo.lock'], paths: [deps]}}\nsteps: [{run: 'true'}]\n")
	repo.Airlock("run").Expect(2, `"**/typo.lock"`, "correct its name")
	repo.Airlock("doctor").Expect(1, `"**/typo.lock"`)
	repo.Commit(map[string]string{"deep/typo.lock": "1"})
	repo.Airlock("run").Expect(0)
}

func TestOnlyTheStepsHaveTheRemotesAndOnlySetupItsNetwork(t *testing.T) {
	repo := taskRepo(t, `
networks: {deps: {allow: [{host: dep.test, port: 80, to: "127.0.0.1:1"}]}}
remotes: {status: {upstream: "https://status.example.com", allow: [GET /v1]}}
setup: {run: "getent hosts dep.test && ! getent hosts status.airlock.internal", network: deps}
steps: [{run: "getent hosts status.airlock.internal && ! getent hosts dep.test"}]
validate: "! getent hosts status.airlock.internal && ! getent hosts dep.test"
`)
	runEntry(t, repo, parcel.Unchanged)
}
