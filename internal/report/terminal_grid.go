package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxColumn keeps one long cell from pushing all other rows apart.
const maxColumn = 60

// table narrows its gaps on a narrow screen, then moves a last cell down, and at last gives up its columns.
func (t *terminal) table(b table) {
	header := mapped(b.header, func(title string) line { return line{toned(faint, title)} })
	rows := slices.Concat([][]line{header}, b.rows)
	size := func(cell line) int { return columns(Line(cell.String())) }
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(maxColumn, size(cell)))
		}
	}
	last, gap := len(widths)-1, 2
	beforeLast := func() int {
		total := 2
		for _, width := range widths[:last] {
			total += width + gap
		}
		return total
	}
	fits := func(cell int) bool { return t.width == 0 || beforeLast()+cell <= t.width }
	if !fits(widths[last]) {
		gap = 1
	}
	if !fits(size(header[last])) {
		t.stacked(b)
		return
	}
	for _, row := range rows {
		cells := make([]string, last)
		for i, cell := range row[:last] {
			cells[i] = t.inline(cell) + strings.Repeat(" ", gap+max(0, widths[i]-size(cell)))
		}
		text := "  " + strings.Join(cells, "")
		if fits(size(row[last])) {
			t.println(text + t.inline(row[last]))
		} else {
			t.println(text)
			t.wrap(t.paint(faint, "   └ "), 5, row[last])
		}
	}
}

// stacked shows each row as a paragraph of labelled cells.
func (t *terminal) stacked(b table) {
	for _, row := range b.rows {
		var cells line
		for i, cell := range row {
			// A short cell is a literal, so that its label stays with it.
			cells = append(cells, span{text: b.header[i] + " " + cell.String() + "  ", tone: cell[0].tone, literal: len(cell.String()) < 20})
		}
		t.wrap("  ", 4, cells)
	}
}

// stroke is raw text in one style.
type stroke struct{ code, text string }

// margined writes one line of a file behind a margin, and breaks it at the screen's
// edge behind another. Left to the terminal, its rest would start where Airlock's own lines do.
func (t *terminal) margined(margin, again string, strokes ...stroke) {
	const tabStop = 4
	room, used := t.width-columns(margin), 0
	t.out.WriteString(t.paint(faint, margin))
	for _, s := range strokes {
		text := Text(s.text)
		if t.width > 0 {
			text = strings.ReplaceAll(text, "\t", strings.Repeat(" ", tabStop))
		}
		start := 0
		for i, r := range text {
			if used += runeColumns(r); room > tabStop && used > room {
				t.out.WriteString(t.styled(s.code, text[start:i]) + "\n" + t.paint(faint, again))
				start, used = i, runeColumns(r)
			}
		}
		t.out.WriteString(t.styled(s.code, text[start:]))
	}
	t.out.WriteString("\n")
}

func (t *terminal) hunks(h hunks) {
	digits := 3
	for _, l := range h.lines {
		digits = max(digits, len(strconv.Itoa(max(l.old, l.new))))
	}
	again := strings.Repeat(" ", 2*digits+3) + "┆"
	for _, l := range h.lines {
		margin := fmt.Sprintf("%*s %*s │", digits+1, lineNumber(l.old), digits, lineNumber(l.new))
		if code := map[byte]string{'+': "32", '-': "31", '@': "36"}[l.kind]; l.to == 0 {
			t.margined(margin, again, stroke{code, l.String()})
		} else {
			t.margined(margin, again, stroke{code, string(l.kind) + l.text[:l.from]}, stroke{code + ";7", l.text[l.from:l.to]}, stroke{code, l.text[l.to:]})
		}
	}
	t.note(h.note)
}

func lineNumber(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
