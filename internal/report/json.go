package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
)

// JSON writes one indented document. It reads back exactly, and is still inert
// in a terminal or a log, because what Text would spell out is escaped.
func JSON[T any](w io.Writer, document T) error {
	var encoded, out strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	// Outside strings there is no "#", and nothing hidden.
	afterHash := false
	for _, r := range encoded.String() {
		if isHidden(r, 0) || r == '#' && afterHash {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		} else {
			out.WriteRune(r)
		}
		afterHash = r == '#' || afterHash && r > '~'
	}
	_, err := io.WriteString(w, out.String())
	return err
}
