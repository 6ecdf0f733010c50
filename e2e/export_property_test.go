//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/testkit"
)

// randomPath draws from so few names that edits often meet. The result is quoted for the shell.
func randomPath(t *rapid.T) string {
	names := []string{"a", "b", "b.c", "x y", "é", "-n", ":x", "*", "out", "t.log", "w.bat"}
	return "'./" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3).Draw(t, "path"), "/") + "'"
}

// randomEdit draws a command that may well fail. No link that it makes leads out of the checkout.
func randomEdit(t *rapid.T, withGit bool) string {
	edits := []string{
		`place P; printf C >P`, `place P; printf C >P`, `place P; printf C >P`, `printf C >>"$(any f)"`, `: >"$(any f)"`,
		`chmod +x "$(any f)"`, `touch "$(any f)"`, `rm "$(any f)"`, `rm -r "$(any d)"`, `place P; ln -s b P`, `place P; mkdir P`,
		`place P; mv "$(any f)" P`, `place P; mv "$(any d)" P`, `place P; ln "$(any f)" P`,
		`x=$(any f); rm "$x" && mkdir "$x" && printf C >"$x/a"`, `x=$(any d); rm -r "$x" && printf C >"$x"`,
		`x=$(any d); rm -r "$x" && ln -s a "$x"`, `x=$(any d); rm -r "$x" && mkdir "$x" && printf C >"$x/b"`,
		`printf 'a\n!t.log\n' >"$(any d)/.gitignore"`, `echo 'b*' >>.gitignore`,
	}
	if withGit {
		edits = append(edits, `git add -A`, `git commit -qam edit`, `git stash -q`, `git add -f -- "$(any f)"`, `git rm -q --cached -- "$(any f)"`)
	}
	content := rapid.SampledFrom([]string{`'one\ntwo\n'`, `'one\r\ntwo\r\n'`, `'no end'`, `'\0\1\377'`, `'caf\351\n'`, `'mixed\r\nends\n'`}).Draw(t, "content")
	edit := strings.NewReplacer("P", randomPath(t), "C", content).Replace(rapid.SampledFrom(edits).Draw(t, "edit"))
	return fmt.Sprintf("pick=%d; (%s) 2>/dev/null || true\n", rapid.IntRange(0, 99).Draw(t, "pick"), edit)
}

// editTools clears the way for a path, and picks an existing file or folder the same way everywhere.
const editTools = `export LC_ALL=C GIT_LITERAL_PATHSPECS=1
place() { mkdir -p "$(dirname "$1")"; rm -rf "$1"; }
any() { mapfile -t all < <(find . -mindepth 1 \( -name '.git*' -o -name pad \) -prune -o -type "$1" -print | sort); echo "${all[pick % ${#all[@]}]}"; }
`

func randomScript(t *rapid.T, withGit bool) string {
	edit := rapid.Custom(func(t *rapid.T) string { return randomEdit(t, withGit) })
	return editTools + strings.Join(rapid.SliceOfN(edit, 15, 30).Draw(t, "edits"), "")
}

// randomBase draws a script that fills a repository, small or large, loose or packed.
func randomBase(t *rapid.T) string {
	return `printf 'out/\n*.log\n' >.gitignore` + "\n" + randomScript(t, false) +
		rapid.SampledFrom([]string{"", "echo '*.bat text eol=crlf' >.gitattributes\n", "echo '* text=auto' >.gitattributes\n"}).Draw(t, "attributes") +
		rapid.SampledFrom([]string{"", "mkdir pad; for i in {1..650}; do echo $i >pad/$i; done\n"}).Draw(t, "size") +
		"git add -Af; git commit -q --allow-empty -m base; git rm -rqf --ignore-unmatch .; git reset -q --hard\n" +
		rapid.SampledFrom([]string{"", "git gc -q\n"}).Draw(t, "packing")
}

func TestRandomEditsAreReleasedExactly(t *testing.T) {
	t.Parallel()
	scripts := rapid.Custom(func(t *rapid.T) [2]string { return [2]string{randomBase(t), randomScript(t, true)} })
	const seeds = 12
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			drawn, repo := scripts.Example(seed), testkit.NewRepo(t, nil)
			hostScript(t, repo, drawn[0])
			if run := expectExactRelease(t, repo, drawn[1]); run.Result != "changed" {
				t.Fatal("this seed changes nothing, so it tests nothing")
			}
		})
	}
}
