//go:build linux

package workspace

import (
	"slices"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

func TestLargeFilesAreStreamedUnlessGitConvertsThem(t *testing.T) {
	const rules = "* text=auto\n*.txt text\n*.utf16 working-tree-encoding=UTF-16LE\n"
	f := open(t, testkit.NewRepo(t, map[string]string{".gitattributes": rules}).Dir)
	want := f.step(`lines() { head -c 9M < <(yes "$1"); }
		lines a >unix; lines $'ab\r' >dos; { cat dos; printf '\0'; } >$'bin "*\\\n'; cp bin* $'bin "x\\\n.txt'
		{ head -c $(((1 << 20) - 1)) unix; printf '\r\n'; cat unix; } >split; head -c 5M dos | iconv -t UTF-16LE >dos.utf16
		git add -A; git write-tree`)
	e, err := f.Export(t.Context(), t.TempDir(), 1<<30)
	if testkit.Must(t, err); e.Tree != want {
		t.Fatalf("exported %s, and git takes %s", e.Tree, want)
	}

	g, err := f.unprivileged(f.Places().Checkout, f.history)
	testkit.Must(t, err)
	names, err := readNames(f.Places().Checkout)
	testkit.Must(t, err)
	names = slices.Sorted(slices.Values(slices.DeleteFunc(names, inGitDir)))
	left, err := walk(t.Context(), f.Places().Checkout, names)
	testkit.Must(t, err)
	testkit.Must(t, f.streamLargeFiles(t.Context(), g, left))
	answers, err := g.feed(t.Context(), names, "check-attr", "text")
	testkit.Must(t, err)
	var streamed []string
	for answer := range slices.Chunk(answers, 3) {
		if answer[2] == "unset" {
			streamed = append(streamed, answer[0])
		}
	}
	if got := strings.Join(streamed, "|"); got != "bin \"*\\\n|unix" {
		t.Fatalf("streamed %q", got)
	}
}
