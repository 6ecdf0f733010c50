package report

import (
	"fmt"
	"strings"
)

// A view is built once, as a page of blocks that hold raw text. Only the
// renderers write output, so each format is made inert in one place.
type page []block

type block interface{ isBlock() }

// tone is what a piece of text means to the reader. It doubles as a CSS class.
type tone string

const (
	plain  tone = ""
	good   tone = "good"
	warn   tone = "warn"
	bad    tone = "bad"
	faint  tone = "faint"
	strong tone = "strong"
)

// span is a piece of a line. A literal is a path, a host or a command rather than prose.
type span struct {
	text    string
	tone    tone
	literal bool
	// ticked keeps a literal in backticks where there is no colour to set it apart.
	ticked bool
}

type line []span

type (
	heading string
	// banner is the answer that a page opens with.
	banner struct {
		tone    tone
		title   string
		details []line
	}
	paragraph line
	list      []item
	// facts are labels with their values.
	facts []fact
	table struct {
		header []string
		rows   [][]line
	}
	// verbatim is preformatted text.
	verbatim struct {
		text string
		// note says what is missing from the text.
		note string
		// copyable text is Airlock's own, and has no margin in a terminal.
		copyable bool
	}
	// commands are lines to copy.
	commands []Command
	// fold is a titled part that a reader may close.
	fold struct {
		title line
		open  bool
		body  page
	}
	// hunks are one file's diff.
	hunks struct {
		path  string
		lines []diffLine
		note  string
	}
)

type item struct {
	tone  tone
	line  line
	under []line
}

type fact struct {
	label  string
	values []line
}

type diffLine struct {
	// kind is '+', '-', ' ', or '@' for a hunk's header and git's remarks.
	kind     byte
	old, new int
	text     string
	// from and to bound the part that differs from the line's counterpart.
	from, to int
}

func (heading) isBlock()   {}
func (banner) isBlock()    {}
func (paragraph) isBlock() {}
func (list) isBlock()      {}
func (facts) isBlock()     {}
func (table) isBlock()     {}
func (verbatim) isBlock()  {}
func (commands) isBlock()  {}
func (fold) isBlock()      {}
func (hunks) isBlock()     {}

// Caps on what one page shows of a record, which may be hostile.
const (
	maxSpan  = 2000
	maxItems = 200
)

func say(text string) span           { return span{text: clip(text, maxSpan)} }
func sayf(f string, a ...any) span   { return say(fmt.Sprintf(f, a...)) }
func toned(t tone, text string) span { return span{text: clip(text, maxSpan), tone: t} }
func literal(text string) span       { return span{text: clip(text, maxSpan), literal: true} }

// section returns a heading with its blocks, or nothing if they are all empty.
func section(title string, blocks ...block) page {
	if body := compact(blocks...); len(body) > 0 {
		return append(page{heading(title)}, body...)
	}
	return nil
}

func compact(blocks ...block) page {
	var kept page
	for _, b := range blocks {
		size := 1
		switch b := b.(type) {
		case list:
			size = len(b)
		case facts:
			size = len(b)
		case commands:
			size = len(b)
		case paragraph:
			size = len(b)
		case table:
			size = len(b.rows)
		}
		if size > 0 {
			kept = append(kept, b)
		}
	}
	return kept
}

// bullets lists sentences in one tone.
func bullets(t tone, sentences []string) list {
	return each(sentences, maxItems, func(s string) item { return sentence(t, s) })
}

// sentence makes an item of a message, whose further lines go under its first.
func sentence(t tone, message string) item {
	lines := mapped(strings.Split(clip(strings.TrimSpace(message), maxSpan), "\n"), quoted)
	return item{tone: t, line: lines[0], under: lines[1:]}
}

// each lists the first values, and says how many more there are.
func each[T any](values []T, limit int, show func(T) item) list {
	var items list
	for _, value := range values[:min(len(values), limit)] {
		items = append(items, show(value))
	}
	if len(values) > limit {
		items = append(items, item{tone: warn, line: line{sayf("and %d more, not listed here", len(values)-limit)}})
	}
	return items
}

// literals puts values on one line.
func literals(values []string) line {
	var l line
	for i, value := range values[:min(len(values), maxItems)] {
		if i > 0 {
			l = append(l, say(", "))
		}
		l = append(l, literal(value))
	}
	if len(values) > maxItems {
		l = append(l, sayf(" and %d more", len(values)-maxItems))
	}
	return l
}

// add appends a fact, unless it has no value.
func (f *facts) add(label string, values ...line) {
	var kept []line
	for _, value := range values[:min(len(values), maxItems)] {
		if strings.TrimSpace(value.String()) != "" {
			kept = append(kept, value)
		}
	}
	if len(values) > maxItems {
		kept = append(kept, line{sayf("and %d more", len(values)-maxItems)})
	}
	if kept != nil {
		*f = append(*f, fact{label, kept})
	}
}

func (l line) String() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

// mark is the sign that carries a tone where there is no colour.
func (t tone) mark() string {
	switch t {
	case good:
		return "✓"
	case warn:
		return "!"
	case bad:
		return "✗"
	default:
		return "•"
	}
}

func mapped[T, U any](values []T, convert func(T) U) []U {
	converted := make([]U, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}
