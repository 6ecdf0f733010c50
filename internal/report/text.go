// Package report holds every view: terminal, Markdown, HTML and JUnit. All
// that it shows may come from the sandbox, and stays text.
package report

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text makes untrusted text inert for a terminal and for an Actions log.
// Control, invisible and direction-changing characters are spelled out, and a
// backslash breaks each workflow command. Line feeds and tabs stay.
func Text(text string) string {
	if isPlainASCII(text) && !strings.Contains(text, "::") && !strings.Contains(text, "##[") {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	// The runner's search skips characters that have no sort weight, so only
	// ASCII counts: these are the line's last two such, and how many it has had.
	var before, last rune
	seen := 0
	for _, r := range visible(text) {
		if r == ':' && last == ':' && seen == 1 || r == '[' && last == '#' && before == '#' {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		switch {
		case r == '\n':
			before, last, seen = 0, 0, 0
		case r > ' ' && r < utf8.RuneSelf:
			before, last, seen = last, r, seen+1
		case seen > 0 && r <= ' ':
			before, last, seen = last, r, seen+1
		}
	}
	return out.String()
}

// Line is Text for something that must stay on one line, such as a path.
func Line(text string) string { return Text(oneLine(text)) }

func oneLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\n", `\n`), "\t", `\t`)
}

// visible spells out whatever a reader could not see, or a terminal would obey.
func visible(text string) string {
	if isPlainASCII(text) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	reveal(text, func(plain string) { out.WriteString(plain) }, func(spelled string) { out.WriteString(spelled) })
	return out.String()
}

// isPlainASCII spares most text, such as a build's output, the slower look at each character.
func isPlainASCII(text string) bool {
	for i := range len(text) {
		if c := text[i]; c > '~' || c < ' ' && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

// reveal passes on text in order: its ordinary stretches, and each hidden character spelled out.
func reveal(text string, plain, hidden func(string)) {
	start, previous := 0, rune(0)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if invalid := r == utf8.RuneError && size == 1; invalid || isHidden(r, previous) {
			plain(text[start:i])
			hidden(spell(r, text[i], size))
			start = i + size
		}
		i, previous = i+size, r
	}
	plain(text[start:])
}

func isHidden(r, previous rune) bool {
	const emojiStyle = '\ufe0f'
	switch {
	case r < utf8.RuneSelf:
		return r < ' ' && r != '\n' && r != '\t' || r == '\x7f'
	case r == emojiStyle:
		return !unicode.Is(unicode.So, previous)
	}
	return !unicode.IsGraphic(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func spell(r rune, first byte, size int) string {
	switch {
	case r == '\r':
		return `\r`
	case size == 1:
		return fmt.Sprintf(`\x%02x`, first)
	}
	return fmt.Sprintf("<U+%04X>", r)
}

// uncoloured drops the sequences that only colour or tidy a line, so that
// ordinary tools' output reads well. Text spells out all others.
func uncoloured(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "\x1b[")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		text = strings.TrimLeft(after, "0123456789;:?")
		if text != "" && strings.ContainsRune("mKGhl", rune(text[0])) {
			text = text[1:]
			continue
		}
		out.WriteString("\x1b[")
		text = after
	}
}

// clip cuts text to about limit bytes, and says how much it left out.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	kept := text[:runeBoundary(text, limit)]
	return fmt.Sprintf("%s … [%s not shown]", kept, count(len(text)-len(kept), "more byte"))
}

// runeBoundary returns the last index up to limit at which no character is split.
func runeBoundary[T string | []byte](text T, limit int) int {
	for i := limit; i > max(0, limit-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			return i
		}
	}
	return limit
}

// count writes a number with its noun.
func count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ry"):
		return fmt.Sprintf("%d %sies", n, strings.TrimSuffix(noun, "y"))
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func abbreviated(digest string) string { return digest[:min(len(digest), 12)] }
