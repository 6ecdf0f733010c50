package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

const noisyTask = `version: 1
steps:
  - run: |
      printf '\033]0;title\a\n::error::marker\n##[error]marker \342\200\256 <script>marker</script> fixes #12\n' |
        tee "$AIRLOCK_REPORTS/note.md" "$(printf 'name\033[2J\n::error::.txt')"
      seq 200000 > long.txt
`

func TestWhatAStepWritesStaysText(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{".github/airlock.yml": noisyTask})
	run := repo.Airlock("run").Expect(0)
	// The commands that the views name are run as a user would paste them.
	digest := regexp.MustCompile(`airlock review (\w+)`).FindStringSubmatch(run.Stdout)[1]
	review := repo.Airlock("review", digest).Expect(0, "This view is truncated")
	uncut := regexp.MustCompile(`airlock review DIGEST (--\w+)`).FindStringSubmatch(review.Stdout)[1]
	file := filepath.Join(t.TempDir(), "review.html")
	repo.Airlock("review", digest, "--html", file).Expect(0)
	page, err := os.ReadFile(file)
	testkit.Must(t, err)
	markdown := repo.Airlock("review", digest, "--markdown").Expect(0).Stdout
	if strings.Contains(string(page), "<script") || strings.ContainsAny(string(page), "\x1b\a\u202e") || strings.Contains(markdown, "fixes #12") {
		t.Error("the page or the Markdown holds live text")
	}
	live := regexp.MustCompile(`(?m)[\x1b\a\x{202e}]|^\s*::|##\[`)
	for name, text := range map[string]string{
		"run": run.Stdout + run.Stderr, "review": review.Stdout, "markdown": markdown,
		"json": repo.Airlock("review", digest, "--json").Expect(0).Stdout,
		"diff": repo.Airlock("review", digest, uncut).Expect(0, "+200000\n").Stdout,
	} {
		if found := live.FindString(text); found != "" || !strings.Contains(text, "<script>marker") {
			t.Errorf("%s holds %q, or lacks the step's text", name, found)
		}
	}
}

func TestThePageOverwritesOnlyAnEarlierPage(t *testing.T) {
	repo := taskRepo(t, "steps: [{run: 'echo two > a.txt'}]\n")
	path := runEntry(t, repo, parcel.Changed).Parcel
	repo.Airlock("review", path, "--html", path).Expect(2, "would overwrite")
	repo.Airlock("review", path, "--html", "a.txt").Expect(2, "would overwrite")
	repo.Airlock("review", path, "--html", "page.html").Expect(0)
	repo.Airlock("review", path, "--html", "page.html").Expect(0)
	repo.Airlock("review", path, "--markdown", "--patch").Expect(2, "--help")
	repo.Airlock("review", path, "--html", "-").Expect(0, "</html>")
	repo.Airlock("verify", path).Expect(0)
}

func TestALineThatHoldsACredentialIsNotShown(t *testing.T) {
	const value = "made-up-9f8e7d6c"
	repo := taskRepo(t, `
remotes: {status: {upstream: "https://status.example.com", credential: {env: TOKEN, header: Authorization}, allow: [GET /v1]}}
steps: [{run: 'echo before; grep --color=always made seed; echo after'}]
`)
	repo.Commit(map[string]string{"seed": value})
	repo.Env = []string{"TOKEN=" + value}
	if ran := repo.Airlock("run").Expect(1, "before", "withheld", "after", "blocked"); strings.Contains(ran.Stdout+ran.Stderr, "9f8e7d6c") {
		t.Error(ran.Stdout, ran.Stderr)
	}
}

func TestARunThatLeftNothingAsksForNothing(t *testing.T) {
	repo := taskRepo(t, "steps: [{run: 'true'}]\n")
	if ran := repo.Airlock("run").Expect(0, "changed no file"); strings.Contains(ran.Stdout, "airlock review") {
		t.Error(ran.Stdout)
	}
	if shown := repo.Airlock("review", runEntry(t, repo, parcel.Unchanged).Digest).Expect(0, "Nothing to release"); strings.Contains(shown.Stdout, "approv") {
		t.Error(shown.Stdout)
	}
	taskRepo(t, "steps: [{run: 'touch $AIRLOCK_REPORTS/r'}]\n").Airlock("run").Expect(0, "read the reports")
}
