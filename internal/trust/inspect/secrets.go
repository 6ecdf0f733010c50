package inspect

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/secret"
)

// Withheld stands in the place of text that held a credential.
const Withheld = "[withheld: held a credential]"

// Secrets finds known credentials, written plainly or in base64, hex, URL or
// JSON form, in any case and across line breaks and colours. The zero value knows none.
type Secrets struct {
	forms   [][]byte
	longest int
}

// Know returns a finder for these values.
func Know(values []string) Secrets {
	var s Secrets
	for _, value := range values {
		if value = strings.TrimSpace(value); !secret.Distinct(value) {
			continue
		}
		for _, form := range secret.Spellings(value) {
			squeezed := squeeze(nil, []byte(form))
			if len(squeezed) > 0 && !slices.ContainsFunc(s.forms, func(known []byte) bool { return bytes.Equal(known, squeezed) }) {
				s.forms, s.longest = append(s.forms, squeezed), max(s.longest, len(squeezed))
			}
		}
	}
	return s
}

// squeeze appends text in lower case, without spaces and control bytes. That also undoes UTF-16.
func squeeze(to, text []byte) []byte {
	for _, c := range text {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c > ' ' {
			to = append(to, c)
		}
	}
	return to
}

// None reports whether there is nothing to look for.
func (s Secrets) None() bool { return len(s.forms) == 0 }

// In reports whether the text holds a credential.
func (s Secrets) In(text []byte) bool {
	found, _ := s.InStream(func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
	return found
}

// InStream reports whether what write writes holds a credential. It holds little of it at a time.
func (s Secrets) InStream(write func(io.Writer) error) (bool, error) {
	if s.None() {
		return false, nil
	}
	w := &watcher{Secrets: s}
	err := write(w)
	return w.found, err
}

// Withhold returns the text, or Withheld if it holds a credential.
func (s Secrets) Withhold(text string) string {
	if !s.None() && s.In([]byte(text)) {
		return Withheld
	}
	return text
}

// watcher searches the text both as it is and as a terminal would show it.
type watcher struct {
	Secrets
	raw, shown []byte
	colours    colourFilter
	found      bool
}

func (w *watcher) Write(text []byte) (int, error) {
	for chunk := range slices.Chunk(text, 64<<10) {
		if w.found || w.None() {
			break
		}
		w.raw, w.shown = squeeze(w.raw, chunk), squeeze(w.shown, w.colours.drop(chunk))
		w.found = w.holds(w.raw) || !bytes.Equal(w.raw, w.shown) && w.holds(w.shown)
		w.raw, w.shown = w.tail(w.raw), w.tail(w.shown)
	}
	return len(text), nil
}

func (s Secrets) holds(squeezed []byte) bool {
	return slices.ContainsFunc(s.forms, func(form []byte) bool { return bytes.Contains(squeezed, form) })
}

// tail keeps as much of a window as a credential could start in.
func (s Secrets) tail(window []byte) []byte {
	return append(window[:0], window[max(0, len(window)-s.longest):]...)
}

// colourFilter drops control sequences, such as `grep --color` puts inside a word, from a stream.
type colourFilter struct{ afterEscape, inSequence bool }

func (f *colourFilter) drop(text []byte) []byte {
	const escape = 0x1b
	if *f == (colourFilter{}) && bytes.IndexByte(text, escape) < 0 {
		return text
	}
	kept := make([]byte, 0, len(text))
	for _, c := range text {
		switch {
		case f.afterEscape && c == '[':
			f.inSequence = true
		case f.inSequence:
			f.inSequence = ' ' <= c && c <= '?'
		default:
			kept = append(kept, c)
		}
		f.afterEscape = c == escape
	}
	return kept
}
