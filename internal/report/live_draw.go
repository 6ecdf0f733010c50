package report

import (
	"bytes"
	"fmt"
	"slices"
	"time"
)

// draw writes one row for each entry that is at work, and asks to be called again.
func (l *Live) draw(out *bytes.Buffer) {
	l.drawn = 0
	working := slices.DeleteFunc(slices.Clone(l.rows), func(row *liveRow) bool { return row.ended || row.started.IsZero() })
	if l.closed || l.screen.width == 0 || len(working) == 0 {
		return
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	var rows []string
	for _, row := range working[:min(len(working), max(1, l.screen.height/2))] {
		elapsed := time.Since(row.started).Truncate(time.Second).String()
		rows = append(rows, fmt.Sprintf("%s %s  %s  %s", l.screen.styled("36", string(spinner[l.frame%len(spinner)])),
			l.screen.paint(strong, l.name(row)), Line(clip(row.phase, 200)), l.screen.paint(faint, elapsed)))
	}
	if len(l.rows) > 1 {
		ended := slices.DeleteFunc(slices.Clone(l.rows), func(row *liveRow) bool { return !row.ended })
		rows = append(rows, l.screen.paint(faint, fmt.Sprintf("  %d of %d entries done", len(ended), len(l.rows))))
	}
	for _, row := range rows {
		// With wrapping off, a row is one line however narrow the terminal is.
		out.WriteString("\x1b[?7l" + row + "\x1b[?7h\n")
	}
	l.drawn = len(rows)
	if l.timer == nil {
		l.timer = time.AfterFunc(redrawEvery, func() {
			l.update(func(*bytes.Buffer) { l.frame, l.timer = l.frame+1, nil })
		})
	}
}
