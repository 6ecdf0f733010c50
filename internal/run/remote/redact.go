//go:build linux

package remote

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Credential is a secret and the header that carries it.
type Credential struct {
	Header string `json:"header,omitempty"`
	Prefix string `json:"prefix,omitempty"`
	Value  string `json:"value,omitempty"`
}

// minDistinctBytes is the length below which a value, such as "test", is likely to occur by chance.
const minDistinctBytes = 8

// Distinct reports whether finding the value in source code would mean that it leaked.
func (c Credential) Distinct() bool { return len(c.Value) >= minDistinctBytes }

func (c Credential) addTo(header http.Header) {
	if c.Value != "" {
		header.Set(c.Header, c.Prefix+c.Value)
	}
}

// redactor holds the spellings of a secret that an upstream might echo.
type redactor [][]byte

func newRedactor(c Credential) redactor {
	if c.Value == "" {
		return nil
	}
	spellings := []string{c.Value, url.QueryEscape(c.Value), strings.ReplaceAll(c.Value, "/", `\/`)}
	if c.Distinct() {
		spellings = append(spellings,
			base64.RawStdEncoding.EncodeToString([]byte(c.Value)),
			base64.RawStdEncoding.EncodeToString([]byte(c.Prefix+c.Value)))
	}
	var r redactor
	seen := map[string]bool{}
	for _, spelling := range spellings {
		if !seen[spelling] {
			seen[spelling] = true
			r = append(r, []byte(spelling))
		}
	}
	return r
}

// blank overwrites each spelling in place, so that lengths stay true.
func (r redactor) blank(data []byte) {
	for _, secret := range r {
		for rest := data; ; {
			at := bytes.Index(rest, secret)
			if at < 0 {
				break
			}
			copy(rest[at:], bytes.Repeat([]byte("*"), len(secret)))
			rest = rest[at+len(secret):]
		}
	}
}

func (r redactor) text(text string) string {
	data := []byte(text)
	r.blank(data)
	return string(data)
}

// unfinished is the length of the longest end of data that may be the start of a secret.
func (r redactor) unfinished(data []byte) int {
	longest := 0
	for _, secret := range r {
		for n := min(len(secret)-1, len(data)); n > longest; n-- {
			if bytes.HasPrefix(secret, data[len(data)-n:]) {
				longest = n
			}
		}
	}
	return longest
}

// answer keeps the secret, and any session that it opened, out of a response.
func (r redactor) answer(response *http.Response) error {
	response.Header.Del("Set-Cookie")
	response.Header.Del("Alt-Svc")
	if len(r) == 0 {
		return nil
	}
	if coding := response.Header.Get("Content-Encoding"); coding != "" && coding != "identity" {
		return errors.New("the answer has an encoding that was not asked for, so it cannot be searched for the credential")
	}
	for name, values := range response.Header {
		if strings.Contains(strings.ToLower(name), strings.ToLower(string(r[0]))) && len(r[0]) >= minDistinctBytes {
			delete(response.Header, name)
		}
		for i, value := range values {
			values[i] = r.text(value)
		}
	}
	response.Body = &redactedBody{ReadCloser: response.Body, redactor: r}
	return nil
}

// redactedBody holds back only bytes that may turn out to be a secret, so an event is never delayed.
type redactedBody struct {
	io.ReadCloser
	redactor redactor
	pending  []byte
	ready    int
	err      error
}

func (b *redactedBody) Read(p []byte) (int, error) {
	for b.ready == 0 && b.err == nil && len(p) > 0 {
		var n int
		n, b.err = b.ReadCloser.Read(p)
		b.pending = append(b.pending, p[:n]...)
		b.redactor.blank(b.pending)
		b.ready = len(b.pending)
		if !errors.Is(b.err, io.EOF) {
			b.ready -= b.redactor.unfinished(b.pending)
		}
	}
	if b.ready == 0 {
		return 0, b.err
	}
	n := copy(p, b.pending[:b.ready])
	b.pending = b.pending[:copy(b.pending, b.pending[n:])]
	b.ready -= n
	return n, nil
}
