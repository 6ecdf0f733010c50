package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// terminal renders a page as text.
type terminal struct {
	screen
	out strings.Builder
}

func writeTerminal(w io.Writer, p page) error {
	_, err := io.WriteString(w, renderTerminal(screenOf(w), p))
	return err
}

func renderTerminal(s screen, p page) string {
	t := &terminal{screen: s}
	t.page(p)
	if !s.colour {
		// Pieces that are inert alone could still join into a workflow command.
		return Text(t.out.String())
	}
	return t.out.String()
}

func (t *terminal) page(p page) {
	for i, b := range p {
		if i > 0 {
			if _, titled := p[i-1].(heading); !titled {
				t.out.WriteString("\n")
			}
		}
		t.block(b)
	}
}

func (t *terminal) block(b block) {
	switch b := b.(type) {
	case heading:
		t.println(t.paint(strong, Line(string(b))))
	case banner:
		t.println(t.paint(b.tone, b.tone.mark()+" ") + t.paint(strong, t.paint(b.tone, Line(b.title))))
		for _, detail := range b.details {
			t.wrap("  ", 2, detail)
		}
	case paragraph:
		t.wrap("  ", 2, line(b))
	case list:
		for _, it := range b {
			t.wrap("  "+t.paint(it.tone, it.tone.mark())+" ", 4, it.line)
			for _, under := range it.under {
				t.wrap("      ", 6, under)
			}
		}
	case facts:
		t.facts(b)
	case table:
		t.table(b)
	case verbatim:
		margin := map[bool]string{false: "  │ "}[b.copyable]
		for text := range strings.Lines(b.text) {
			t.margined(margin, "  ┆ ", stroke{text: strings.TrimSuffix(text, "\n")})
		}
		t.note(b.note)
	case commands:
		for _, c := range b {
			t.println("  " + t.paint(faint, "# "+Line(c.Purpose)))
			t.println("  " + t.styled("36", Line(c.Line)))
		}
	case fold:
		t.wrap(t.paint(faint, "── "), 3, b.title)
		t.page(b.body)
	case hunks:
		t.hunks(b)
	}
}

func (t *terminal) println(text string) { t.out.WriteString(strings.TrimRight(text, " ") + "\n") }

func (t *terminal) note(text string) {
	if text != "" {
		t.wrap("  "+t.paint(warn, "! "), 4, line{toned(warn, text)})
	}
}

func (t *terminal) inline(l line) string {
	var out strings.Builder
	for _, s := range l {
		out.WriteString(t.span(s, Line(s.text)))
	}
	return out.String()
}

func (t *terminal) span(s span, text string) string {
	if s.ticked && !t.colour {
		return "`" + text + "`"
	}
	if s.literal && s.tone == plain {
		return t.styled("36", text)
	}
	return t.paint(s.tone, text)
}

// wrap writes a line after its lead. It breaks prose at spaces, and indents
// every later row, so that no text can pass for a line of Airlock's own.
func (t *terminal) wrap(lead string, indent int, l line) {
	row, column := lead, indent
	breakRow := func() {
		t.println(row)
		row, column = strings.Repeat(" ", indent), indent
	}
	for _, s := range l {
		words := strings.SplitAfter(Line(s.text), " ")
		if s.literal {
			words = []string{Line(s.text)}
		}
		for _, word := range words {
			word = t.span(s, word)
			if size := columns(strings.TrimRight(uncoloured(word), " ")); t.width > 0 && column > indent && size > 1 && column+size >= min(t.width, 120) {
				breakRow()
			}
			row, column = row+word, column+columns(uncoloured(word))
		}
	}
	t.println(row)
}

func (t *terminal) facts(f facts) {
	pad := 0
	for _, one := range f {
		pad = max(pad, columns(Line(one.label)))
	}
	for _, one := range f {
		label := Line(one.label)
		for _, value := range one.values {
			t.wrap("  "+t.paint(faint, fmt.Sprintf("%-*s", pad+2, label)), pad+4, value)
			label = ""
		}
	}
}

func columns(text string) (n int) {
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

func runeColumns(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case r < utf8.RuneSelf:
		return 1
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	case unicode.Is(unicode.Mn, r):
		return 0
	}
	return 1
}
