package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxColumn keeps one long cell from pushing all other rows apart.
const maxColumn = 60

func (t *terminal) table(b table) {
	header := mapped(b.header, func(title string) line { return line{toned(faint, title)} })
	rows := slices.Concat([][]line{header}, b.rows)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(maxColumn, columns(Line(cell.String()))))
		}
	}
	total := 0
	for _, width := range widths {
		total += width + 2
	}
	// A table that just misses the screen's width fits with narrower gaps.
	gap := 2
	if t.width > 0 && total > t.width {
		gap = 1
	}
	if t.width > 0 && total-len(widths)+1 > t.width {
		t.stacked(b)
		return
	}
	for _, row := range rows {
		text := "  "
		for i, cell := range row {
			text += t.inline(cell) + strings.Repeat(" ", gap+max(0, widths[i]-columns(Line(cell.String()))))
		}
		t.println(text)
	}
}

// stacked shows a table that is wider than the screen, with each row as a paragraph.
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

func (t *terminal) hunks(h hunks) {
	digits := 3
	for _, l := range h.lines {
		digits = max(digits, len(strconv.Itoa(max(l.old, l.new))))
	}
	for _, l := range h.lines {
		gutter := t.paint(faint, fmt.Sprintf("%*s %*s │", digits+1, lineNumber(l.old), digits, lineNumber(l.new)))
		t.out.WriteString(gutter + t.diffText(l) + "\n")
	}
	t.note(h.note)
}

func (t *terminal) diffText(l diffLine) string {
	if l.kind == '@' {
		return t.styled("36", Text(l.text))
	}
	code := map[byte]string{'+': "32", '-': "31"}[l.kind]
	if code == "" || !t.colour {
		return string(l.kind) + Text(l.text)
	}
	return t.styled(code, string(l.kind)+Text(l.text[:l.from])) + t.styled(code+";7", Text(l.text[l.from:l.to])) + t.styled(code, Text(l.text[l.to:]))
}

func lineNumber(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
