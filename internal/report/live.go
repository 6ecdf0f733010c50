package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/airlock-action/airlock/internal/parcel"
)

const (
	// maxLiveLine is where a step's line is broken, so that nothing waits in memory for its end.
	maxLiveLine = 4096
	redrawEvery = 100 * time.Millisecond
)

// Live shows entries while they run. On a terminal their phases are redrawn
// below the output; elsewhere each phase is a line. It is safe for concurrent use.
type Live struct {
	mu     sync.Mutex
	w      io.Writer
	screen screen
	rows   []*liveRow
	// pad is the width of the longest name, and drawn how many rows the last redraw left.
	pad, drawn, frame int
	timer             *time.Timer
	closed            bool
	withhold          func(string) string
}

type liveRow struct {
	entry, phase, margin string
	started              time.Time
	// announced says that the phase has its line in the output.
	ended, announced bool
	// pending is output that has no line end yet.
	pending []byte
}

// NewLive shows nothing until it is told something, so a password prompt may come first.
func NewLive(w io.Writer, entries []string) *Live {
	l := &Live{w: w, screen: screenOf(w), withhold: func(line string) string { return line }}
	for _, entry := range entries {
		l.row(entry)
	}
	return l
}

// Withhold has each line of output pass through a function that takes credentials out.
func (l *Live) Withhold(from func(line string) string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.withhold = from
}

// Phase says what an entry is doing. A phase that is a parcel.Result ends the entry.
func (l *Live) Phase(entry, phase string) {
	l.update(func(out *bytes.Buffer) {
		row := l.row(entry)
		l.flush(out, row)
		if row.started.IsZero() {
			row.started = time.Now()
		}
		if row.phase == phase {
			return
		}
		row.phase, row.ended = phase, isEnding(phase)
		row.announced = false
		if l.screen.width == 0 || row.ended {
			l.announce(out, row)
		}
	})
}

// Output relays a step's raw output, in chunks of any size.
func (l *Live) Output(entry string, p []byte) {
	l.update(func(out *bytes.Buffer) {
		row := l.row(entry)
		rest := slices.Concat(row.pending, p)
		for {
			window := rest[:min(len(rest), maxLiveLine+1)]
			end := bytes.IndexAny(window, "\r\n")
			next := end + 1
			switch {
			case end < 0 && len(rest) > maxLiveLine:
				end = runeBoundary(rest, maxLiveLine)
				next = end
			case end < 0, rest[end] == '\r' && next == len(rest):
				row.pending = slices.Clone(rest)
				return
			case rest[end] == '\r' && rest[next] == '\n':
				next++
			}
			// A progress bar starts each update with a bare return.
			if end > 0 || rest[next-1] == '\n' {
				l.relay(out, row, rest[:end])
			}
			rest = rest[next:]
		}
	})
}

// Note shows a line of Airlock's own.
func (l *Live) Note(text string) {
	l.update(func(out *bytes.Buffer) {
		out.WriteString(l.screen.paint(warn, "note: ") + Text(strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n      ")) + "\n")
	})
}

// Close writes out unfinished lines and takes the phases off the screen.
func (l *Live) Close() {
	l.update(func(out *bytes.Buffer) {
		for _, row := range l.rows {
			l.flush(out, row)
		}
		l.closed = true
	})
}

// update erases the phases, writes what change adds, and draws them again, in one write.
func (l *Live) update(change func(out *bytes.Buffer)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	var out bytes.Buffer
	if l.drawn > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", l.drawn)
	}
	change(&out)
	l.draw(&out)
	if out.Len() > 0 {
		// A reader that has gone away must not stop the run.
		_, _ = l.w.Write(out.Bytes())
	}
}

func (l *Live) row(entry string) *liveRow {
	if i := slices.IndexFunc(l.rows, func(row *liveRow) bool { return row.entry == entry }); i >= 0 {
		return l.rows[i]
	}
	l.rows, l.pad = append(l.rows, &liveRow{entry: entry}), max(l.pad, columns(Line(entry)))
	return l.rows[len(l.rows)-1]
}

func (l *Live) name(row *liveRow) string { return fmt.Sprintf("%-*s", l.pad, Line(row.entry)) }

func (l *Live) flush(out *bytes.Buffer, row *liveRow) {
	if text := bytes.TrimSuffix(row.pending, []byte("\r")); len(text) > 0 {
		l.relay(out, row, text)
	}
	row.pending = nil
}

func (l *Live) announce(out *bytes.Buffer, row *liveRow) {
	row.announced = true
	if !row.ended {
		out.WriteString(l.screen.paint(strong, Text(l.name(row)+" ▸ "+oneLine(row.phase))) + "\n")
		return
	}
	t := resultTone(parcel.Result(row.phase))
	took := l.screen.paint(faint, " "+seconds(time.Since(row.started).Seconds()))
	out.WriteString(l.screen.paint(strong, l.name(row)) + " " + l.screen.paint(t, t.mark()+" "+row.phase) + took + "\n")
}

func (l *Live) relay(out *bytes.Buffer, row *liveRow, text []byte) {
	if !row.announced && row.phase != "" {
		l.announce(out, row)
	}
	if row.margin == "" {
		row.margin = l.screen.paint(faint, l.name(row)+" │ ")
	}
	out.WriteString(row.margin)
	out.WriteString(Text(uncoloured(l.withhold(string(text)))))
	out.WriteByte('\n')
}

func isEnding(phase string) bool {
	endings := []parcel.Result{parcel.StepFailed, parcel.ValidationFailed, parcel.LimitHit, parcel.BoundaryFailed, parcel.Blocked, parcel.Cancelled, parcel.Error}
	return parcel.Result(phase).Good() || slices.Contains(endings, parcel.Result(phase))
}
