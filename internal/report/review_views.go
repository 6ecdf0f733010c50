package report

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// MaxComment leaves room for a caller's own lines within GitHub's cap of 65,536 characters.
const MaxComment = 60_000

// ReviewTerminal shows a review as text: on a terminal in colour, and through the pager if it is long.
func ReviewTerminal(w io.Writer, r Review) error {
	s := screenOf(w)
	text := renderTerminal(s, reviewPage(r, fullRoom()))
	if s.height > 0 && strings.Count(text, "\n") >= s.height {
		if pager := pagerCommand(w, text); pager != nil && showed(pager) {
			return nil
		}
	}
	_, err := io.WriteString(w, text)
	return err
}

// showed runs a pager. One that fails or is not found has shown nothing, unlike one that the reader interrupts.
func showed(pager *exec.Cmd) bool {
	const failed, cannotRun, notFound = 1, 126, 127
	_ = pager.Run()
	return pager.ProcessState != nil && !slices.Contains([]int{failed, cannotRun, notFound}, pager.ProcessState.ExitCode())
}

// pagerCommand follows git's habits: an empty variable means no pager, and a shell reads any that needs one.
func pagerCommand(w io.Writer, text string) *exec.Cmd {
	command := "less"
	for _, variable := range []string{"PAGER", "AIRLOCK_PAGER"} {
		if value, set := os.LookupEnv(variable); set {
			command = value
		}
	}
	words := strings.Fields(command)
	if len(words) == 0 {
		return nil
	}
	if strings.ContainsAny(command, `|&;<>$'"=~`) {
		words = []string{"sh", "-c", command}
	}
	pager := exec.Command(words[0], words[1:]...)
	pager.Stdin, pager.Stdout, pager.Stderr = strings.NewReader(text), w, os.Stderr
	pager.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "-FX")+" -R", "LESSCHARSET=utf-8")
	return pager
}

// ReviewMarkdown returns a review of at most maxBytes, which says what it leaves
// out and ends with the lines to copy. With a maxBytes of 0 there is no cap.
func ReviewMarkdown(r Review, maxBytes int) string {
	if maxBytes <= 0 {
		maxBytes = math.MaxInt32
	}
	next := ""
	if len(r.Next) > 0 {
		next = "\n" + renderMarkdown(section("Next", commands(r.Next)))
	}
	if r.Next = nil; len(next) > maxBytes {
		next = ""
	}
	return fitMarkdown(maxBytes-len(next), func(shrink int) page {
		full := fullRoom()
		return reviewPage(r, room{
			diff:        min(full.diff, maxBytes) / shrink,
			attachments: min(full.attachments, maxBytes/4) / shrink,
			files:       min(full.files, maxBytes/200) / shrink,
			items:       min(full.items, maxBytes/500) / shrink,
			open:        len(r.Files) <= fewFiles && !slices.ContainsFunc(r.Files, func(f File) bool { return f.Added+f.Deleted > 100 }),
		})
	}) + next
}

// ReviewHTML writes a review as one page that has no script and asks for nothing.
func ReviewHTML(w io.Writer, r Review) error {
	room := fullRoom()
	room.evidence = true
	_, err := io.WriteString(w, renderHTML(reviewTitle+r.Manifest.Task.Name, reviewPage(r, room)))
	return err
}

const reviewTitle = "Airlock review: "

// IsReviewHTML reports whether a file starts as ReviewHTML's pages do.
func IsReviewHTML(content []byte) bool {
	return bytes.Contains(content[:min(len(content), 2<<10)], []byte("<title>"+reviewTitle))
}
