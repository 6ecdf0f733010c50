//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	maxLineBytes   = 32 << 20
	maxSummaryRune = 160
)

// Transcript takes a CLI's standard output, one JSON event a line, and writes progress that a person can read.
// The text is the agent's own: whoever shows it must treat it like any other output of a step.
type Transcript struct {
	progress io.Writer
	decode   func(*Transcript, []byte) error
	line     []byte
	err      error

	message  string
	speaking bool
	finished bool
	failure  string
}

// Transcribe returns the writer for the CLI's standard output.
func (i Invocation) Transcribe(progress io.Writer) *Transcript {
	return &Transcript{progress: progress, decode: i.decode}
}

func (t *Transcript) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		t.line = append(t.line, piece[:min(len(piece), maxLineBytes-len(t.line))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			t.endLine()
		}
	}
	return len(p), t.err
}

func (t *Transcript) endLine() {
	line := bytes.TrimSpace(t.line)
	// An event of an unknown shape is still an event; anything else is meant for a person.
	if err := t.decode(t, line); err != nil && len(line) > 0 && (line[0] != '{' || !json.Valid(line)) {
		t.show("%.2000s", line)
	}
	t.line = t.line[:0]
}

// Finish returns the agent's final message, and why it failed if it did, whatever its exit status.
func (t *Transcript) Finish() (message string, failure error) {
	t.endLine()
	t.pause()
	switch {
	case t.failure != "":
		return t.message, errors.New(summary(t.failure, 3*maxSummaryRune))
	case !t.finished:
		return t.message, errors.New("it ended without a result")
	}
	return t.message, nil
}

func (t *Transcript) print(text string) {
	if _, err := io.WriteString(t.progress, text); err != nil {
		t.err = err
	}
}

func (t *Transcript) show(format string, args ...any) {
	t.pause()
	t.print(fmt.Sprintf(format+"\n", args...))
}

// say adds to the message under way. The last message is the final one.
func (t *Transcript) say(text string) {
	if !t.speaking {
		t.message = ""
	}
	if t.speaking = true; len(t.message) < maxMessageBytes {
		t.message += text
	}
	t.print(text)
}

const maxMessageBytes = 1 << 20

func (t *Transcript) pause() {
	if t.speaking && !strings.HasSuffix(t.message, "\n") {
		t.print("\n")
	}
	t.speaking = false
}

// toolInput holds whichever argument best says what a call of a tool does.
type toolInput struct {
	Command     string `json:"command"`
	FilePath    string `json:"file_path"`
	Pattern     string `json:"pattern"`
	Path        string `json:"path"`
	DirPath     string `json:"dir_path"`
	Description string `json:"description"`
}

func (t *Transcript) use(tool string, input toolInput) {
	subject := cmp.Or(input.Command, input.FilePath, input.Pattern, input.Path, input.DirPath, input.Description)
	t.show("> %s", summary(tool+" "+subject, maxSummaryRune))
}

func (t *Transcript) warn(text string) { t.show("! %s", summary(text, 3*maxSummaryRune)) }

func (t *Transcript) fail(reason string) { t.failure = cmp.Or(reason, "it reported an error") }

func summary(text string, runes int) string {
	text = strings.Join(strings.Fields(text), " ")
	if short := fmt.Sprintf("%.*s", runes, text); short != text {
		return short + "..."
	}
	return text
}

// decodeEvent fills in all that it can: a field whose type has changed must not hide the rest of an event.
func decodeEvent[Event any](line []byte) (event Event, err error) {
	err = json.Unmarshal(line, &event)
	if mismatch, is := errors.AsType[*json.UnmarshalTypeError](err); is && mismatch.Field != "" {
		err = nil
	}
	return event, err
}
