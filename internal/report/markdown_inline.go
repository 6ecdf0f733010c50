package report

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// GitHub finds mentions, references and links in the rendered text, where a
// backslash no longer helps, and leaves only code alone. So every word that
// is more than a plain word is written as code.

func inline(l line) string {
	return joinSpans(l, "**", "**", func(text string) string {
		text, fence := fenced(text, 1)
		if len(fence) > 1 {
			text = " " + text + " "
		}
		return fence + text + fence
	})
}

// inlineHTML is for a fold's title, where Markdown is not read.
func inlineHTML(l line) string {
	return joinSpans(l, "<b>", "</b>", func(text string) string { return "<code>" + html.EscapeString(text) + "</code>" })
}

func joinSpans(l line, boldOn, boldOff string, code func(string) string) string {
	var out strings.Builder
	for _, s := range merged(l) {
		text := visible(oneLine(s.text))
		switch {
		case s.literal && strings.TrimSpace(text) != "":
			text = code(text)
		case s.tone == strong && strings.TrimSpace(text) != "":
			text = boldOn + prose(strings.TrimSpace(text), code) + boldOff
		default:
			text = prose(text, code)
		}
		// Two runs of backticks that touch would be read as one.
		if strings.HasPrefix(text, "`") && strings.HasSuffix(out.String(), "`") {
			out.WriteString(" ")
		}
		out.WriteString(text)
	}
	text := strings.TrimSpace(out.String())
	if rest := strings.TrimLeft(text, "0123456789"); rest != text && strings.IndexAny(rest, ".)") == 0 {
		return code(text[:len(text)-len(rest)]) + rest
	}
	return text
}

// merged joins neighbouring prose, so that a word is judged whole.
func merged(l line) (joined line) {
	for _, s := range l {
		if s.tone != strong {
			s.tone = plain
		}
		if last := len(joined) - 1; last >= 0 && !s.literal && !joined[last].literal && s.tone == joined[last].tone {
			joined[last].text += s.text
		} else if s.text != "" {
			joined = append(joined, s)
		}
	}
	return joined
}

func prose(text string, code func(string) string) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		rest := strings.TrimLeft(word, `("'`)
		core := strings.TrimRight(rest, `,.;:?)"'`)
		if !isPlainWord(core) {
			words[i] = word[:len(word)-len(rest)] + code(core) + rest[len(core):]
		}
	}
	return strings.Join(words, " ")
}

// isPlainWord accepts words such as "can't" and "read-only", and short figures such as "1.5s".
func isPlainWord(word string) bool {
	const shortestCommit = 7
	only := func(allowed func(rune) bool) bool { return strings.TrimFunc(word, allowed) == "" }
	switch {
	case word == "" || word == "✓" || word == "✗" || word == "…":
		return true
	case strings.HasSuffix(strings.ToLower(word), "www"):
		// With a dot it starts a link, which would swallow the backtick that opens the next piece of code.
		return false
	case '0' <= word[0] && word[0] <= '9':
		unit := strings.TrimLeft(strings.Replace(word, ":", "", 1), "0123456789.")
		return len(strings.ReplaceAll(word, "iB", "")) < shortestCommit && strings.TrimFunc(unit, unicode.IsLetter) == ""
	case len(word) >= shortestCommit && only(func(r rune) bool { return strings.ContainsRune("abcdefABCDEF", r) }):
		return false
	}
	return word[0] != '-' && only(func(r rune) bool { return unicode.IsLetter(r) || r == '-' || r == '\'' })
}

// fenced returns the backticks that enclose text. GitHub's parser matches no run of over 80
// in a line and counts to 255 in a block, so a long run in the text is shown as its count.
func fenced(text string, least int) (shown, fence string) {
	const longestRun = 20
	var out strings.Builder
	for {
		start := strings.IndexByte(text, '`')
		if start < 0 {
			return out.String() + text, strings.Repeat("`", least)
		}
		rest := strings.TrimLeft(text[start:], "`")
		if run := len(text) - start - len(rest); run > longestRun {
			fmt.Fprintf(&out, "%s<%d backticks>", text[:start], run)
		} else {
			out.WriteString(text[:start+run])
			least = max(least, run+1)
		}
		text = rest
	}
}

var closingKeyword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?i)\\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?)([:\\s`]+(?:[\\w./-]*#\\d|gh-\\d|https?://\\S+/(?:issues|pull)/\\d))")
})

// breakClosingKeywords puts a dot between a closing keyword and its issue, even in code:
// a squash merge may copy a pull request's text into a commit message, which has no code.
func breakClosingKeywords(text string) string {
	return closingKeyword().ReplaceAllString(text, "${1}·${2}")
}
