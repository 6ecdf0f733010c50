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
// JSON form, in any case and across line breaks. The zero value knows none.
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
	if s.In([]byte(text)) {
		return Withheld
	}
	return text
}

type watcher struct {
	Secrets
	window []byte
	found  bool
}

func (w *watcher) Write(text []byte) (int, error) {
	for chunk := range slices.Chunk(text, 64<<10) {
		if w.found || w.None() {
			break
		}
		w.window = squeeze(w.window, chunk)
		w.found = slices.ContainsFunc(w.forms, func(form []byte) bool { return bytes.Contains(w.window, form) })
		w.window = append(w.window[:0], w.window[max(0, len(w.window)-w.longest):]...)
	}
	return len(text), nil
}
