package strict

import (
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxQuoted     = 80
	maxChoices    = 20
	maxCandidates = 500
)

// Nearest returns the valid word that is closest to word, or "" if none is close.
func Nearest(word string, valid []string) string {
	word = strings.ToLower(shorten(word, maxQuoted))
	nearest, least := "", max(3, len(word)/3+1)
	for _, candidate := range valid[:min(len(valid), maxCandidates)] {
		lower := strings.ToLower(shorten(candidate, maxQuoted))
		distance := levenshtein.ComputeDistance(word, lower)
		if len(word) >= 3 && (strings.HasPrefix(lower, word) || len(lower) >= 3 && strings.HasPrefix(word, lower)) {
			distance = min(distance, 2)
		}
		if distance < least && distance < len(lower) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// Suggest returns the end of a message about a bad word: the nearest valid one, or the choices.
func Suggest(word string, valid []string) string {
	switch nearest := Nearest(word, valid); {
	case len(valid) == 0:
		return "there is none to choose from"
	case len(valid) == 1:
		return "the only choice is " + Quote(valid[0])
	case nearest != "":
		return "did you mean " + Quote(nearest) + "?"
	case len(valid) > maxChoices:
		return "choose from " + strings.Join(valid[:maxChoices], ", ") + " and more"
	default:
		return "choose from " + strings.Join(valid, ", ")
	}
}

// Quote shows a bad value in a message, escaped and cut to a readable length.
func Quote(value string) string { return strconv.Quote(shorten(value, maxQuoted)) }

func shorten(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + "…"
}

// Nearest is the function of that name, until the document holds all the problems that it will
// report. A file of many bad names and many valid ones would otherwise cost their product.
func (d *Document) Nearest(word string, valid []string) string {
	if len(d.problems) >= MaxProblems {
		return ""
	}
	return Nearest(word, valid)
}

// Suggest is the function of that name, bounded as Nearest is.
func (d *Document) Suggest(word string, valid []string) string {
	if len(d.problems) >= MaxProblems {
		return ""
	}
	return Suggest(word, valid)
}
