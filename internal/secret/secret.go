// Package secret says how a credential may be written, for the code that blanks it in
// an answer and the code that looks for it in a parcel. It is pure.
package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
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

// Spellings returns a distinct value as it is, and in hex, URL, JSON, HTML and base64 form, longest first.
func Spellings(value string) []string {
	quoted, _ := json.Marshal(value)
	inJSON, inHex := string(quoted[1:len(quoted)-1]), hex.EncodeToString([]byte(value))
	forms := []string{value, inHex, strings.ToUpper(inHex), inJSON, strings.ReplaceAll(inJSON, "/", `\/`)}
	inPairs, inHTML := strings.ReplaceAll(fmt.Sprintf("% x", value), " ", ":"), html.EscapeString(value)
	forms = append(forms, inPairs, strings.ToUpper(inPairs), inHTML, strings.NewReplacer("&#34;", "&quot;", "&#39;", "&#x27;").Replace(inHTML))
	inQuery := url.QueryEscape(value)
	// Encoders differ in what they leave as it is: these are Python's, JavaScript's and jq's, and a form's.
	others := []*strings.Replacer{
		strings.NewReplacer("%2F", "/"),
		strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*", "+", "%20"),
		strings.NewReplacer("%2A", "*", "~", "%7E"),
	}
	inURL := []string{inQuery, url.PathEscape(value)}
	for _, other := range others {
		inURL = append(inURL, other.Replace(inQuery))
	}
	for _, escaped := range inURL {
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
