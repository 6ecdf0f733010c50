//go:build linux

package remote

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/secret"
)

// Credential is a secret and the header that carries it.
type Credential struct {
	Header string `json:"header,omitempty"`
	Prefix string `json:"prefix,omitempty"`
	Value  string `json:"value,omitempty"`
}

// minTokenBytes tells a login's generated token from a password that may be an ordinary word.
const minTokenBytes = 16

// Secrets returns the values that can be searched for: the credential, and the login that a Basic one encodes.
func (c Credential) Secrets() []string {
	values := []string{c.Value}
	if login, err := base64.StdEncoding.DecodeString(c.Value); err == nil && strings.EqualFold(strings.TrimSpace(c.Prefix), "Basic") {
		user, password, _ := strings.Cut(string(login), ":")
		if password != "" {
			values = append(values, string(login), url.UserPassword(user, password).String())
		}
		if token := cmp.Or(password, user); len(token) >= minTokenBytes {
			values = append(values, token)
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return !secret.Distinct(value) })
}

// Short reports a credential, such as "test", that cannot be told from ordinary text.
func (c Credential) Short() bool { return c.Value != "" && !secret.Distinct(c.Value) }

func (c Credential) addTo(header http.Header) {
	if c.Value != "" {
		header.Set(c.Header, c.Prefix+c.Value)
	}
}

// redactor holds the spellings of a secret that an upstream might echo.
type redactor struct {
	spellings [][]byte
	short     bool
	// carriesCode says that a good answer is code or a package, which blanking a short credential would corrupt.
	carriesCode bool
}

func newRedactor(c Credential, carriesCode bool) redactor {
	var spellings []string
	for _, value := range c.Secrets() {
		spellings = append(spellings, secret.Spellings(value)...)
	}
	if c.Short() {
		spellings = append(spellings, c.Value, url.QueryEscape(c.Value))
	}
	r := redactor{short: c.Short(), carriesCode: carriesCode}
	for _, spelling := range spellings {
		if !slices.ContainsFunc(r.spellings, func(known []byte) bool { return string(known) == spelling }) {
			r.spellings = append(r.spellings, []byte(spelling))
		}
	}
	return r
}

// blank overwrites each spelling in place, so that lengths stay true.
func (r redactor) blank(data []byte) {
	for _, spelling := range r.spellings {
		for rest := data; ; {
			at := bytes.Index(rest, spelling)
			if at < 0 {
				break
			}
			copy(rest[at:], bytes.Repeat([]byte("*"), len(spelling)))
			rest = rest[at+len(spelling):]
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
	for _, spelling := range r.spellings {
		for n := min(len(spelling)-1, len(data)); n > longest; n-- {
			if bytes.HasPrefix(spelling, data[len(data)-n:]) {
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
	if len(r.spellings) == 0 {
		return nil
	}
	if slices.ContainsFunc(response.Header.Values("Content-Encoding"), func(coding string) bool { return coding != "" && coding != "identity" }) {
		return errors.New("the answer has an encoding that was not asked for, so it cannot be searched for the credential")
	}
	r.header(response.Header)
	if spared := r.short && r.carriesCode && response.StatusCode < http.StatusMultipleChoices; !spared {
		response.Body = &redactedBody{ReadCloser: response.Body, redactor: r}
	}
	return nil
}

func (r redactor) header(header http.Header) {
	for name, values := range header {
		if r.short && (name == "Content-Length" || name == "Content-Type") {
			continue
		}
		// Go has changed the case of the name.
		lower := bytes.ToLower([]byte(name))
		if !r.short && slices.ContainsFunc(r.spellings, func(spelling []byte) bool { return bytes.Contains(lower, bytes.ToLower(spelling)) }) {
			delete(header, name)
		}
		for i, value := range values {
			values[i] = r.text(value)
		}
	}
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
