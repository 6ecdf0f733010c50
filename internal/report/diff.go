package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxDiffLine = 4000
	// lineCost is what a row weighs beside its text, so that a budget bounds rows too.
	lineCost = 16
	// maxBlanks is the longest run of blanks that is shown as it is. A longer one pushes code out of sight.
	maxBlanks = 100
)

func (l diffLine) String() string {
	if l.kind == '@' {
		return l.text
	}
	return string(l.kind) + l.text
}

func diffCost(diff string) int { return len(diff) + lineCost*strings.Count(diff, "\n") }

// parseHunks numbers the lines of a file's diff that fit the budget. whole says that nothing was left out.
func parseHunks(diff string, budget int) (lines []diffLine, whole bool) {
	whole = true
	var old, now int
	for raw := range strings.Lines(diff) {
		text := strings.TrimSuffix(raw, "\n")
		if budget -= min(len(raw), maxDiffLine) + lineCost; budget < 0 {
			whole = false
			break
		}
		l := diffLine{kind: raw[0]}
		switch l.kind {
		case '+':
			l.new, now, text = now, now+1, text[1:]
		case '-':
			l.old, old, text = old, old+1, text[1:]
		case ' ':
			l.old, l.new, old, now, text = old, now, old+1, now+1, text[1:]
		default:
			l.kind = '@'
			if fields := strings.Fields(text); len(fields) > 2 && fields[0] == "@@" {
				// A header that does not scan only leaves the numbers as they were.
				_, _ = fmt.Sscanf(fields[1], "-%d", &old)
				_, _ = fmt.Sscanf(fields[2], "+%d", &now)
			}
		}
		text = foldBlanks(text)
		l.text, whole = clip(text, maxDiffLine), whole && len(text) <= maxDiffLine
		lines = append(lines, l)
	}
	markChanges(lines)
	return lines, whole
}

func foldBlanks(text string) string {
	var out strings.Builder
	for len(text) > maxBlanks {
		start := strings.IndexFunc(text, isBlank)
		if start < 0 {
			break
		}
		rest := strings.TrimLeftFunc(text[start:], isBlank)
		run := text[start : len(text)-len(rest)]
		if len(run) > maxBlanks {
			run = fmt.Sprintf(" <%d blanks> ", utf8.RuneCountInString(run))
		}
		out.WriteString(text[:start] + run)
		text = rest
	}
	return out.String() + text
}

func isBlank(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) }

// markChanges finds the part that differs, where as many lines were added as removed.
func markChanges(lines []diffLine) {
	runOf := func(kind byte, start int) int {
		if n := slices.IndexFunc(lines[start:], func(l diffLine) bool { return l.kind != kind }); n >= 0 {
			return n
		}
		return len(lines) - start
	}
	for i := 0; i < len(lines); {
		removed := runOf('-', i)
		added := runOf('+', i+removed)
		for j := 0; removed == added && j < removed; j++ {
			markPair(&lines[i+j], &lines[i+removed+j])
		}
		i += max(1, removed+added)
	}
}

func markPair(a, b *diffLine) {
	shortest := min(len(a.text), len(b.text))
	head, tail := 0, 0
	for head < shortest && a.text[head] == b.text[head] {
		head++
	}
	for head > 0 && isWordByte(a.text[head-1]) {
		head--
	}
	for tail < shortest-head && a.text[len(a.text)-1-tail] == b.text[len(b.text)-1-tail] {
		tail++
	}
	for tail > 0 && isWordByte(a.text[len(a.text)-tail]) {
		tail--
	}
	// Lines with little in common read better unmarked.
	if 3*(head+tail) >= max(len(a.text), len(b.text)) {
		a.from, a.to, b.from, b.to = head, len(a.text)-tail, head, len(b.text)-tail
	}
}

func isWordByte(c byte) bool {
	return c >= utf8.RuneSelf || c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
}

// fairShare returns the most that one may take of a budget so that small ones get
// all they need. A huge first file then cannot push the others out of view.
func fairShare(needs []int, budget int) int {
	slices.Sort(needs)
	for i, need := range needs {
		if share := budget / (len(needs) - i); need > share {
			return share
		}
		budget -= need
	}
	return slices.Max(append(needs, 0)) + lineCost
}
