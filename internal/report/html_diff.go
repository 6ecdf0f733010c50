package report

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Tokens are found line by line, as a hunk may start anywhere. A guess only
// changes a colour: nothing is dimmed, so code cannot hide as a comment.
const (
	stringTokens  = `"(?:[^"\\]|\\.)*"|\B'(?:[^'\\]|\\.)*'|` + "`[^`]*`"
	keywordTokens = `as|async|await|break|case|catch|class|const|continue|def|default|defer|do|done|elif|else|enum|except|export|extends|` +
		`fi|finally|fn|for|from|func|function|go|if|impl|import|in|interface|lambda|let|match|mut|new|package|private|pub|public|raise|` +
		`range|return|select|static|struct|switch|then|throw|try|type|use|var|void|while|with|yield`
	constantTokens = `\d[\w.]*|true|false|null|nil|None|True|False`
)

func tokenizer(comment string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(` + comment + `)|(` + stringTokens + `)|\b(` + keywordTokens + `)\b|\b(` + constantTokens + `)\b`)
	})
}

var (
	slashTokens = tokenizer(`(?:^|\s)//.*|/\*.*?\*/`)
	hashTokens  = tokenizer(`(?:^|\s)#.*`)
)

// Tokens are sought in this many bytes of a page's diff, and in no longer line: that is minified.
const (
	maxColoured     = 512 << 10
	maxColouredLine = 400
)

func tokensFor(name string) *regexp.Regexp {
	switch extension := strings.TrimPrefix(path.Ext(name), "."); {
	case slices.Contains(strings.Fields("go js jsx mjs cjs ts tsx json java kt scala c h cc cpp hpp cs rs swift php dart proto"), extension):
		return slashTokens()
	case slices.Contains(strings.Fields("py rb sh bash pl toml yml yaml tf ex"), extension):
		return hashTokens()
	}
	return nil
}

func (h *webPage) hunks(d hunks) {
	tokens := tokensFor(d.path)
	h.printf("<div class=\"diff\">\n")
	for _, l := range d.lines {
		class := map[byte]string{'+': "add", '-': "del", ' ': "same", '@': "hunk"}[l.kind]
		h.printf(`<div class="%s"><i>%s</i><i>%s</i><code>`, class, lineNumber(l.old), lineNumber(l.new))
		if tokens == nil || l.kind == '@' || h.coloured > maxColoured || len(l.text) > maxColouredLine {
			h.stretch(l, 0, len(l.text), "")
		} else {
			h.code(l, tokens)
		}
		h.printf("</code></div>\n")
	}
	h.printf("</div>\n")
	h.note(d.note)
}

func (h *webPage) code(l diffLine, tokens *regexp.Regexp) {
	h.coloured += len(l.text)
	done := 0
	for _, match := range tokens.FindAllStringSubmatchIndex(l.text, -1) {
		for group, class := range []string{"comment", "string", "keyword", "constant"} {
			if match[2+2*group] >= 0 {
				h.stretch(l, done, match[0], "")
				h.stretch(l, match[0], match[1], class)
				done = match[1]
			}
		}
	}
	h.stretch(l, done, len(l.text), "")
}

// stretch writes a part of a line in one colour, and marks what of it changed.
func (h *webPage) stretch(l diffLine, start, end int, class string) {
	from, to := min(max(l.from, start), end), min(max(l.to, start), end)
	for i, part := range []string{l.text[start:from], l.text[from:to], l.text[to:end]} {
		switch {
		case part == "":
		case i == 1:
			h.element("mark", class, part)
		case class != "":
			h.element("span", class, part)
		default:
			h.text(part)
		}
	}
}
