//go:build linux

package egress

import (
	"bytes"

	"golang.org/x/net/http/httpguts"
)

type protocol int

const (
	undecided protocol = iota
	speaksTLS
	speaksHTTP
	speaksHTTP2
	speaksOther
)

// sniff passes on an unfinished first line, since another protocol may be waiting for an answer to it.
// No HTTP server acts before the head is complete.
func (s *screener) sniff() (protocol, error) {
	for buffer := make([]byte, 2048); ; {
		if kind := recognise(s.held); kind != undecided {
			return kind, nil
		}
		if _, err := s.upstream.Write(s.held[s.sent:]); err != nil {
			return undecided, err
		}
		s.sent = len(s.held)
		if _, err := s.Read(buffer); err != nil {
			return undecided, err
		}
	}
}

func recognise(opening []byte) protocol {
	const maxMethodBytes = 1024
	const firstRecordType, lastRecordType, versionMajor = 20, 24, 3
	if len(opening) > 0 && opening[0] >= firstRecordType && opening[0] <= lastRecordType {
		switch {
		case len(opening) == 1:
			return undecided
		case opening[1] == versionMajor:
			return speaksTLS
		}
	}
	line, _, complete := bytes.Cut(bytes.TrimLeft(opening, " \t\r\n"), []byte("\n"))
	method := line
	if end := bytes.IndexAny(line, " \t\r"); end >= 0 {
		method = line[:end]
	}
	switch {
	case len(method) > maxMethodBytes, bytes.ContainsFunc(method, func(r rune) bool { return !httpguts.IsTokenRune(r) }), bytes.IndexByte(line, 0) >= 0:
		return speaksOther
	case !complete:
		return undecided
	case bytes.HasPrefix(line, []byte("PRI * HTTP/2")):
		return speaksHTTP2
	case bytes.Contains(bytes.ToUpper(line[len(method):]), []byte("HTTP/")):
		return speaksHTTP
	}
	return speaksOther
}
