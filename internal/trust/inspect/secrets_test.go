package inspect_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/trust/inspect"
)

// highlighted colours the middle of the text as grep does.
func highlighted(text []byte) string {
	third := len(text) / 3
	return fmt.Sprintf("%s\x1b[01;31m\x1b[K%s\x1b[m\x1b[K%s", text[:third], text[third:2*third], text[2*third:])
}

func TestAKnownCredentialIsFoundInEveryFormAndAcrossWrites(t *testing.T) {
	secret, noise := rapid.StringMatching(`[!-~]{12,60}`), rapid.SliceOfN(rapid.Byte(), 0, 9)
	for seed := range 300 {
		value := secret.Example(seed)
		secrets, around := inspect.Know([]string{value}), noise.Example(seed)
		for _, encode := range []func([]byte) string{func(b []byte) string { return string(b) }, hex.EncodeToString, base64.StdEncoding.EncodeToString, base64.RawURLEncoding.EncodeToString, highlighted} {
			text := []byte(encode(slices.Concat(around, []byte(value), around)))
			found, _ := secrets.InStream(func(w io.Writer) error {
				for chunk := range slices.Chunk(text, 1+seed%7) {
					w.Write(chunk)
				}
				return nil
			})
			if half := []byte(encode([]byte(value[:len(value)/2]))); !found || secrets.In(half) {
				t.Fatalf("%q in %q: found is %v, and in its first half %v", value, text, found, secrets.In(half))
			}
		}
	}
}

func TestACredentialIsFoundAsOrdinaryEncodersWriteIt(t *testing.T) {
	secrets := inspect.Know([]string{`p!w@(*)~'"/`})
	for encoder, text := range map[string]string{
		"encodeURIComponent": `p!w%40(*)~'%22%2F`,
		"URLSearchParams":    `p%21w%40%28*%29%7E%27%22%2F`,
		"urllib.parse.quote": `p%21w%40%28%2A%29~%27%22/`,
		"html.escape":        `p!w@(*)~&#x27;&quot;/`,
		"openssl":            `70:21:77:40:28:2A:29:7E:27:22:2F`,
	} {
		if !secrets.In([]byte(text)) {
			t.Errorf("%s: %s is not found", encoder, text)
		}
	}
}

func TestValuesThatMatchOrdinaryTextAreNotSearchedFor(t *testing.T) {
	for value, searched := range map[string]bool{"": false, "x-1": false, "secret": false, "s3cret": true, "password": true} {
		if inspect.Know([]string{value}).None() == searched {
			t.Errorf("%q: want searched to be %v", value, searched)
		}
	}
}
