// Package secret says how a credential may be written, for the code that blanks it in
// an answer and the code that looks for it in a parcel. It is pure.
package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// A value under minBytes, or a plain word under minWordBytes, would match ordinary text.
const minBytes, minWordBytes = 6, 8

// Distinct reports whether finding the value in source code would mean that it leaked.
func Distinct(value string) bool {
	isWord := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(value) >= minWordBytes || len(value) >= minBytes && !isWord
}

// Spellings returns a distinct value as it is, and in hex, URL, JSON and base64 form, longest first.
func Spellings(value string) []string {
	quoted, _ := json.Marshal(value)
	inJSON, inHex := string(quoted[1:len(quoted)-1]), hex.EncodeToString([]byte(value))
	forms := []string{value, inHex, strings.ToUpper(inHex), inJSON, strings.ReplaceAll(inJSON, "/", `\/`)}
	inQuery := url.QueryEscape(value)
	for _, escaped := range []string{inQuery, url.PathEscape(value), strings.ReplaceAll(inQuery, "%2F", "/")} {
		forms = append(forms, escaped, lowerEscapes(escaped))
	}
	// Inside longer base64 a value starts at one of three offsets, and shares its edge characters.
	for offset := range 3 {
		padded := []byte(strings.Repeat("\x00", offset) + value)
		first, end := (offset*8+5)/6, len(padded)*8/6
		forms = append(forms, base64.StdEncoding.EncodeToString(padded)[first:end], base64.URLEncoding.EncodeToString(padded)[first:end])
	}
	slices.Sort(forms)
	slices.SortStableFunc(forms, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(forms)
}

func lowerEscapes(escaped string) string {
	parts := strings.Split(escaped, "%")
	for i := 1; i < len(parts); i++ {
		parts[i] = strings.ToLower(parts[i][:2]) + parts[i][2:]
	}
	return strings.Join(parts, "%")
}
