package report

import (
	"fmt"
	"slices"
	"strings"
)

// markdown renders a page as GitHub's Markdown.
type markdown struct {
	out strings.Builder
}

func renderMarkdown(p page) string {
	m := &markdown{}
	m.page(p)
	return breakClosingKeywords(Text(strings.TrimRight(m.out.String(), "\n") + "\n"))
}

// fitMarkdown renders the fullest page that is within limit bytes. build shows
// 1/shrink of what it could, and says what it leaves out.
func fitMarkdown(limit int, build func(shrink int) page) string {
	for shrink := 1; shrink < 1<<12; shrink *= 2 {
		if text := renderMarkdown(build(shrink)); len(text) <= limit {
			return text
		}
	}
	const cut = "**Cut here: the rest does not fit.**\n"
	p := build(1 << 30)
	if first, ok := p[0].(banner); ok {
		p = slices.Concat(page{banner{tone: first.tone, title: first.title}}, mapped(first.details, func(l line) block { return paragraph(l) }), p[1:])
	}
	for ; len(p) > 0; p = p[:len(p)*3/4] {
		if text := renderMarkdown(p) + "\n" + cut; len(text) <= limit {
			return text
		}
	}
	return cut[:min(len(cut), limit)]
}

func (m *markdown) page(p page) {
	for _, b := range p {
		m.block(b)
		m.out.WriteString("\n")
	}
}

func (m *markdown) printf(format string, args ...any) { fmt.Fprintf(&m.out, format, args...) }

func (m *markdown) block(b block) {
	switch b := b.(type) {
	case heading:
		m.printf("### %s\n", inline(line{say(string(b))}))
	case banner:
		m.printf("## %s%s\n", emoji(b.tone), inline(line{say(b.title)}))
		for _, detail := range b.details {
			m.printf("\n%s\n", inline(detail))
		}
	case paragraph:
		m.printf("%s\n", inline(line(b)))
	case list:
		for _, it := range b {
			m.printf("- %s%s\n", emoji(it.tone), inline(it.line))
			for _, under := range it.under {
				m.printf("  - %s\n", inline(under))
			}
		}
	case facts:
		m.facts(b)
	case table:
		m.table(b)
	case verbatim:
		m.fence("text", b.text, b.note)
	case commands:
		for _, c := range b {
			m.printf("%s:\n\n", inline(line{say(capital(c.Purpose))}))
			m.fence("text", oneLine(c.Line), "")
			m.printf("\n")
		}
	case fold:
		m.printf("<details%s><summary>%s</summary>\n\n", map[bool]string{true: " open"}[b.open], inlineHTML(b.title))
		m.page(b.body)
		m.printf("</details>\n")
	case hunks:
		m.fence("diff", strings.Join(mapped(b.lines, diffLine.String), "\n"), b.note)
	}
}

func (m *markdown) facts(f facts) {
	for _, one := range f {
		m.printf("- %s:", inline(line{toned(strong, one.label)}))
		separator := "\n  - "
		if len(one.values) == 1 {
			separator = " "
		}
		m.printf("%s%s\n", separator, strings.Join(mapped(one.values, inline), separator))
	}
}

func (m *markdown) table(t table) {
	m.printf("| %s |\n|%s\n", strings.Join(t.header, " | "), strings.Repeat("---|", len(t.header)))
	for _, row := range t.rows {
		cells := mapped(row, func(cell line) string {
			// Parsers differ on an escaped bar after a backslash, so a look-alike stands in.
			return strings.ReplaceAll(inline(cell), "|", "¦")
		})
		m.printf("%s |\n", strings.NewReplacer("| ✓", "| ✅", "| ✗", "| ❌", "| untested", "| ⚠️ untested").Replace("| "+strings.Join(cells, " | ")))
	}
}

func (m *markdown) fence(language, text, note string) {
	if text != "" {
		text, fence := fenced(text, 3)
		m.printf("%s%s\n%s\n%[1]s\n", fence, language, visible(strings.TrimSuffix(text, "\n")))
	}
	if note != "" {
		m.printf("\n%s%s\n", emoji(warn), inline(quoted(note)))
	}
}

func emoji(t tone) string { return map[tone]string{good: "✅ ", warn: "⚠️ ", bad: "❌ "}[t] }

func capital(text string) string {
	if text != "" && 'a' <= text[0] && text[0] <= 'z' {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}
