//go:build linux

package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/airlock-action/airlock/internal/netrule"
)

const (
	rightRequest = "GET / HTTP/1.1\r\nHost: Dep.Test.:80\r\n\r\n"
	wrongRequest = "GET / HTTP/1.1\r\nHost: other.test\r\n\r\n"
)

func hello(name string) string {
	client, server := net.Pipe()
	defer server.Close()
	go tls.Client(client, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake()
	record := make([]byte, 16<<10)
	size, _ := server.Read(record)
	return string(record[:size])
}

func screened(client io.Reader) (string, error) {
	var upstream bytes.Buffer
	err := screen(&upstream, client, "dep.test", false)
	if err == nil {
		_, err = io.Copy(&upstream, client)
	}
	return upstream.String(), err
}

func inPieces(text string) []io.Reader {
	return []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))}
}

func TestScreenPassesBytesUnchanged(t *testing.T) {
	post := "POST / HTTP/1.1\r\nHost: dep.test\r\n"
	for name, text := range map[string]string{
		"TLS":                 hello("DEP.test") + "\x17\x03\x03rest",
		"two requests":        rightRequest + "\r\n" + rightRequest,
		"a request as a body": post + "Content-Length: 36\r\n\r\n" + wrongRequest + rightRequest,
		"a long body":         post + "Content-Length: 200000\r\n\r\n" + strings.Repeat("x", 200000) + rightRequest,
		"chunks":              post + "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\nSum: 1\r\n\r\n" + rightRequest,
		"a WebSocket":         "GET / HTTP/1.1\r\nHost: dep.test\r\nUpgrade: websocket\r\n\r\n\x81\x02hi",
		"SSH":                 "SSH-2.0-OpenSSH\r\n\x00\x01",
		"git":                 "0033git-upload-pack /a\x00host=dep.test\x00",
		"PostgreSQL":          "\x00\x00\x00\x08\x04\xd2\x16\x2f",
		"a JSON line":         `{"about": "HTTP/1.1 ` + strings.Repeat("x", 100000) + "\"}\n",
		"nothing":             "",
	} {
		for _, client := range inPieces(text) {
			if got, err := screened(client); got != text || err != nil {
				t.Errorf("%s: %v, after %d of %d bytes", name, err, len(got), len(text))
			}
		}
	}
}

func TestScreenStopsOtherNames(t *testing.T) {
	for name, text := range map[string]string{
		"TLS":                     hello("other.test"),
		"TLS with no name":        hello(""),
		"TLS after an alert":      "\x15\x03\x03\x00\x02\x01\x5a" + hello("other.test"),
		"the first request":       wrongRequest,
		"the second request":      rightRequest + wrongRequest,
		"after a refused upgrade": "GET / HTTP/1.1\r\nHost: dep.test\r\nUpgrade: x\r\n\r\n" + wrongRequest,
		"after blank lines":       "\r\n\r\n" + wrongRequest,
		"after junk":              rightRequest + "\x00" + wrongRequest,
		"two hosts":               "GET / HTTP/1.1\r\nHost: dep.test\r\nHost: other.test\r\n\r\n",
		"a spaced host":           "GET / HTTP/1.1\r\nHost: dep.test\r\nHost : other.test\r\n\r\n",
		"a host beside a URL":     "GET http://dep.test/ HTTP/1.1\r\nHost: other.test\r\n\r\n",
		"two lengths":             "POST / HTTP/1.1\r\nHost: dep.test\r\nContent-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n24\r\n" + wrongRequest + "\r\n0\r\n\r\n",
		"HTTP/2":                  "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\nother.test",
		"an endless head":         "GET / HTTP/1.1\r\nHost: other.test\r\n" + strings.Repeat("A: b\r\n", 20000),
	} {
		for _, client := range inPieces(text) {
			got, err := screened(client)
			if _, refused := errors.AsType[*nameError](err); !refused || strings.Contains(got, "other.test") {
				t.Errorf("%s: %v, and passed on %.80q", name, err, got)
			}
		}
	}
}

func FuzzNoServerReadsAnotherHost(f *testing.F) {
	f.Add(rightRequest + wrongRequest)
	f.Add("POST / HTTP/1.1\r\nHost: dep.test\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n" + wrongRequest)
	f.Fuzz(func(t *testing.T, text string) {
		passed, _ := screened(strings.NewReader(text))
		if !strings.HasPrefix(text, passed) {
			t.Fatalf("%q became %q", text, passed)
		}
		for server := bufio.NewReader(strings.NewReader(passed)); ; {
			request, err := http.ReadRequest(server)
			if err != nil {
				return
			}
			if name, _ := netrule.Normalize(hostOf(request.Host)); name != "dep.test" {
				t.Fatalf("a server would read the host %q from %q", request.Host, passed)
			}
			if _, err := io.Copy(io.Discard, request.Body); err != nil {
				return
			}
		}
	})
}
