package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/testkit"
)

// manual maps each page's path to its text.
func manual(t *testing.T) map[string]string {
	t.Helper()
	root, pages := testkit.ModuleRoot(t), map[string]string{}
	files, err := filepath.Glob(filepath.Join(root, "docs/*.md"))
	testkit.Must(t, err)
	for _, file := range append(files, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(file)
		testkit.Must(t, err)
		pages[file] = string(text)
	}
	return pages
}

func TestTheReadmesCommandsWork(t *testing.T) {
	_, section, _ := strings.Cut(manual(t)[filepath.Join(testkit.ModuleRoot(t), "README.md")], "## On your own machine")
	script := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(section)[1]
	repo := testkit.NewRepo(t, map[string]string{"a.txt": "one\n"})
	repo.Env = []string{"PATH=" + filepath.Dir(testkit.Binary(t)) + ":" + os.Getenv("PATH")}
	testkit.Run(t, repo.Command("bash", "-ec", script)).Expect(0)
	branch := repo.Git("for-each-ref", "--format=%(refname)", "refs/heads/airlock")
	if notes := repo.Git("show", branch+":NOTES.md"); notes != "Made in the sandbox" {
		t.Errorf("released %q", notes)
	}
}

func TestTheDemoWorks(t *testing.T) {
	testkit.Binary(t)
	demo := exec.Command(filepath.Join(testkit.ModuleRoot(t), "demo/run.sh"))
	testkit.Run(t, demo).Expect(0, "stopped  read a marker", "not approved", "Released", `+echo "Hello`)
}

func TestTheManualNamesOnlyTestsAndPagesThatExist(t *testing.T) {
	declared := testkit.Run(t, exec.Command("grep", "-rhoE", "--include=*_test.go", "--exclude-dir=.tools", `^func (Test|Fuzz)\w+\(`, testkit.ModuleRoot(t))).Expect(0).Stdout
	for page, text := range manual(t) {
		for _, name := range regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w+)").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(declared, "func "+name[1]+"(") {
				t.Errorf("%s names %s, which does not exist", filepath.Base(page), name[1])
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[#)]`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(page), link[1])
			}
		}
	}
}

func TestTheManualListsEveryProbe(t *testing.T) {
	page := manual(t)[filepath.Join(testkit.ModuleRoot(t), "docs/security.md")]
	for _, name := range boundary.Names() {
		if _, probe, _ := strings.Cut(name, "."); !strings.Contains(page, "`"+probe+"`") {
			t.Errorf("docs/security.md lacks %s", name)
		}
	}
}
