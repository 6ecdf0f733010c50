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

	"github.com/airlock-action/airlock/internal/netrule"
)

// maxOpeningBytes bounds a TLS hello or an HTTP head that is held back for checking.
const maxOpeningBytes = 64 << 10

// nameError says that a client asked an allowed address for something else than the allowed name.
// Servers that share an address would oblige.
type nameError struct{ reason string }

func (e *nameError) Error() string { return e.reason }

// screener reads from a client and passes bytes on only once they are checked.
type screener struct {
	client   io.Reader
	upstream io.Writer
	name     string
	// held is what has been read and is still needed; its first `sent` bytes have been passed on.
	held []byte
	sent int
	// onlyHTTP is set after a request that asked for no other protocol.
	onlyHTTP bool
}

// screen forwards a client's bytes for as long as they name hosts: a TLS hello, or every HTTP/1 request.
// It returns nil when the rest, if any, is opaque. Dedicated means that the rule chose the server by address.
func screen(upstream io.Writer, client io.Reader, name string, dedicated bool) error {
	s := &screener{client: client, upstream: upstream, name: name}
	for {
		kind, err := s.sniff()
		switch {
		case err != nil:
		case s.onlyHTTP && kind != speaksHTTP:
			err = &nameError{"something else than HTTP followed an HTTP request"}
		case kind == speaksTLS:
			err = s.checkHello()
		case kind == speaksHTTP2 && !dedicated:
			err = &nameError{"HTTP/2 without TLS hides the host it asks for; give the rule a `to`"}
		case kind == speaksHTTP:
			if err = s.checkRequest(); err == nil {
				continue
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		return s.release(len(s.held))
	}
}

// Read holds on to all that it reads from the client.
func (s *screener) Read(p []byte) (int, error) {
	if len(s.held) > maxOpeningBytes {
		return 0, &nameError{"the request's head is too long to check"}
	}
	n, err := s.client.Read(p)
	s.held = append(s.held, p[:n]...)
	return n, err
}

// release passes on and forgets the first n held bytes.
func (s *screener) release(n int) (err error) {
	if n > s.sent {
		_, err = s.upstream.Write(s.held[s.sent:n])
	}
	s.held, s.sent = s.held[n:], max(s.sent-n, 0)
	return err
}

// replay reads from the first held byte onwards.
func (s *screener) replay() (io.Reader, *bytes.Reader) {
	held := bytes.NewReader(s.held)
	return io.MultiReader(held, s), held
}

func (s *screener) checkHello() error {
	var hello *tls.ClientHelloInfo
	reader, _ := s.replay()
	_ = tls.Server(listenOnly{reader: reader}, &tls.Config{GetConfigForClient: func(read *tls.ClientHelloInfo) (*tls.Config, error) {
		hello = read
		return nil, io.EOF
	}}).Handshake() //nolint:noctx // it ends with the hello, or when the client is closed
	switch {
	case hello == nil:
		return &nameError{"the TLS hello could not be read"}
	case hello.ServerName != "":
		return s.compare("TLS", hello.ServerName)
	case isAddress(s.name) || !strings.Contains(s.name, "."): // clients send no server name for these
		return nil
	}
	return &nameError{"TLS asked for no server name"}
}

// checkRequest passes on one request. It never returns io.EOF, which would release what is held.
func (s *screener) checkRequest() error {
	_ = s.release(len(s.held) - len(bytes.TrimLeft(s.held, "\r\n")))
	source, unread := s.replay()
	reader := bufio.NewReader(source)
	parsed := func() int { return len(s.held) - unread.Len() - reader.Buffered() }
	request, err := http.ReadRequest(reader)
	if err != nil || ambiguousHead(s.held[:parsed()], request) {
		return &nameError{"the HTTP request is malformed, or has more than one reading"}
	}
	if err := s.compare("HTTP", hostOf(request.Host)); err != nil {
		return err
	}
	s.onlyHTTP = request.Header.Get("Upgrade") == ""
	for buffer := make([]byte, 8<<10); ; {
		if failure := s.release(parsed()); failure != nil || errors.Is(err, io.EOF) {
			return failure
		}
		if _, err = request.Body.Read(buffer); err != nil && !errors.Is(err, io.EOF) {
			return errors.New("the request's body was cut")
		}
	}
}

// ambiguousHead reports a head in which a server might find another host or another end than Go does.
func ambiguousHead(head []byte, request *http.Request) bool {
	head = bytes.ToLower(bytes.ReplaceAll(head, []byte("\r\n"), []byte("\n")))
	has := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	for name := range request.Header {
		if strings.Contains(name, " ") {
			return true
		}
	}
	return has("\r") || has("\n ") || has("\n\t") ||
		has("\ntransfer-encoding:") && (has("\ncontent-length:") || request.TransferEncoding == nil) ||
		request.URL.Host != "" && has("\nhost:") && !has("\nhost: "+strings.ToLower(request.URL.Host)+"\n")
}

func hostOf(authority string) string {
	if name, _, err := net.SplitHostPort(authority); err == nil {
		return name
	}
	return authority
}

func (s *screener) compare(protocol, asked string) error {
	if name, err := netrule.Normalize(asked); err != nil || name != s.name {
		return &nameError{protocol + " asked for another host: " + printable(asked)}
	}
	return nil
}

// listenOnly lets crypto/tls parse a hello without answering it.
type listenOnly struct {
	net.Conn
	reader io.Reader
}

func (c listenOnly) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (listenOnly) Write(p []byte) (int, error)  { return len(p), nil }
