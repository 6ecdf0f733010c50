//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

const (
	maxMessageBytes = 1 << 20
	maxLineBytes    = 32 << 20
	summaryRunes    = 160
)

// Transcript takes a CLI's standard output, one JSON event a line, and writes progress that a person can read.
// The text is the agent's own: whoever shows it must treat it like any other output of a step.
type Transcript struct {
	progress io.Writer
	preset   preset

	mu sync.Mutex
	// event and complaint are the unfinished lines of the two outputs.
	event, complaint []byte
	err              error
	// lastWords is the last line that was not an event.
	lastWords string
	message   string
	speaking  bool
	finished  bool
	failure   string
}

// NewTranscript reads the events of a preset's CLI.
func NewTranscript(name string) (*Transcript, error) {
	p, err := lookUp(name)
	return &Transcript{preset: p}, err
}

// Translate returns the writers for the CLI's two outputs, which may be used at once.
func (t *Transcript) Translate(progress io.Writer) (stdout, stderr io.Writer) {
	t.progress = progress
	return &lineWriter{transcript: t, line: &t.event, end: t.endEvent}, &lineWriter{transcript: t, line: &t.complaint, end: t.endComplaint}
}

type lineWriter struct {
	transcript *Transcript
	line       *[]byte
	end        func()
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.transcript.mu.Lock()
	defer w.transcript.mu.Unlock()
	for piece := range bytes.Lines(p) {
		*w.line = append(*w.line, piece[:min(len(piece), maxLineBytes-len(*w.line))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			w.end()
		}
	}
	return len(p), w.transcript.err
}

func (t *Transcript) endEvent() {
	line := bytes.TrimSpace(t.event)
	if err := t.preset.decode(t, line); err != nil && len(line) > 0 {
		t.lastWords = fmt.Sprintf("%.2000s", line)
		t.show("%s", t.lastWords)
	}
	t.event = t.event[:0]
}

func (t *Transcript) endComplaint() {
	line := bytes.TrimSpace(t.complaint)
	if len(line) > 0 && !slices.ContainsFunc(t.preset.chatter, func(start string) bool { return bytes.HasPrefix(line, []byte(start)) }) {
		t.lastWords = fmt.Sprintf("%.2000s", line)
		t.show("%s", t.lastWords)
	}
	t.complaint = t.complaint[:0]
}

// Flush shows what is left once the CLI has ended.
func (t *Transcript) Flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endEvent()
	t.endComplaint()
	t.pause()
}

// Result returns the agent's final message, and why it failed if it did, whatever its exit status.
func (t *Transcript) Result() (message string, failure error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.failure != "":
		return t.message, errors.New(summary(t.failure, 3*summaryRunes))
	case !t.finished:
		return t.message, errors.New(strings.TrimSuffix("it ended without a result: "+summary(t.lastWords, 3*summaryRunes), ": "))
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
	t.show("> %s", summary(tool+" "+subject, summaryRunes))
}

func (t *Transcript) warn(text string) { t.show("! %s", summary(text, 3*summaryRunes)) }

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
