//go:build linux

package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/airlock-action/airlock/internal/testkit"
)

func relayed(chunks ...string) string {
	var out strings.Builder
	live := NewLive(&out, []string{"a"})
	for _, chunk := range chunks {
		live.Output("a", []byte(chunk))
	}
	live.Close()
	return out.String()
}

func TestOutputIsRelayedLineByLine(t *testing.T) {
	got := relayed("\x1b[32mok\x1b[0m\r\n\n\r10%\r50%\r\n::warning::x\n\x1b]52;c;x\a", "no end")
	if want := "a │ ok\na │ \na │ 10%\na │ 50%\na │ :\\:warning::x\na │ \\x1b]52;c;x\\x07no end\n"; got != want {
		t.Errorf("got %q", got)
	}
	long := relayed("x" + strings.Repeat("é", 3*maxLiveLine))
	if strings.Count(long, "é") != 3*maxLiveLine || strings.Count(long, "\n") != 7 {
		t.Errorf("a long line became %d lines", strings.Count(long, "\n"))
	}
}

func TestHowOutputIsChunkedChangesNothing(t *testing.T) {
	for seed := range 500 {
		text := strings.Repeat("x", seed%2*(maxLiveLine-3)) + trickyText().Example(seed)
		whole := relayed(text)
		checkLog(t, whole)
		for cut := max(0, len(text)-40); cut < len(text); cut++ {
			if parts := relayed(text[:cut], text[cut:]); parts != whole {
				t.Fatalf("%q, and in two parts %q", whole, parts)
			}
		}
	}
}

func TestEntriesDoNotMixTheirLines(t *testing.T) {
	var out strings.Builder
	live := NewLive(&out, nil)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			live.Phase(fmt.Sprint(i), "steps")
			for range 200 {
				live.Output(fmt.Sprint(i), []byte("from "))
				live.Output(fmt.Sprint(i), fmt.Appendln(nil, i))
			}
		})
	}
	group.Wait()
	live.Close()
	for i := range 8 {
		if strings.Count(out.String(), fmt.Sprintf("%d │ from %[1]d\n", i)) != 200 || !strings.Contains(out.String(), fmt.Sprintf("%d ▸ steps\n", i)) {
			t.Fatalf("entry %d lost lines:\n%s", i, out.String())
		}
	}
}

// onTerminal returns what show sent to a real terminal of 24 rows.
func onTerminal(t *testing.T, show func(io.Writer)) string {
	t.Setenv("TERM", "xterm")
	outside, inside, err := pty.Open()
	testkit.Must(t, err)
	defer outside.Close()
	testkit.Must(t, pty.Setsize(inside, &pty.Winsize{Rows: 24, Cols: 80}))
	go func() {
		show(inside)
		inside.Close()
	}()
	seen, _ := io.ReadAll(outside)
	return string(seen)
}

func TestATerminalIsRedrawnAndLeftClean(t *testing.T) {
	show := func(w io.Writer) {
		live := NewLive(w, []string{"a"})
		live.Phase("a", "steps")
		live.Output("a", []byte("hello\n"))
		live.Close()
	}
	const erase = "\r\x1b[1A\x1b[J"
	t.Setenv("NO_COLOR", "")
	seen := onTerminal(t, show)
	expectInOrder(t, seen, "\x1b[36m", "steps", erase, "hello", "steps")
	t.Setenv("NO_COLOR", "1")
	if plain := onTerminal(t, show); !strings.HasSuffix(seen, erase) || strings.Contains(plain, "\x1b[0m") || !strings.Contains(plain, "a │ hello") {
		t.Errorf("got %q, and with NO_COLOR %q", seen, plain)
	}
}

func TestALongReviewGoesThroughThePager(t *testing.T) {
	paged := filepath.Join(t.TempDir(), "paged")
	show := func(w io.Writer) { ReviewTerminal(w, sampleReview()) }
	t.Setenv("AIRLOCK_PAGER", "tee "+paged)
	onTerminal(t, show)
	text, err := os.ReadFile(paged)
	testkit.Must(t, err)
	expectInOrder(t, string(text), "Waiting for approval", "airlock approve")
	for _, broken := range []string{"no-such-pager", "false"} {
		t.Setenv("AIRLOCK_PAGER", broken)
		expectInOrder(t, onTerminal(t, show), "Waiting for approval", "airlock approve")
	}
	t.Setenv("AIRLOCK_PAGER", "cat | tr a-z A-Z")
	expectInOrder(t, onTerminal(t, show), "WAITING FOR APPROVAL")
}
