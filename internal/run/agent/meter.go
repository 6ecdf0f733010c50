//go:build linux

package agent

import (
	"bytes"
	"encoding/json"
	"strconv"
)

const (
	maxEventBytes = 8 << 20
	// bytesPerStreamedToken allows for the event around each few tokens.
	bytesPerStreamedToken = 64
)

// meter reads the usage out of one answer, a stream of events or a single document, as it passes.
type meter struct {
	guard        *Guard
	requestBytes int
	// pending is the unfinished line of a stream, or the whole of a document.
	pending          []byte
	streams, hasData bool
	// uncounted is the size of the events since the last one that held a usage.
	uncounted     int
	input, output int64
	countsByKey   map[string]int64
}

func (m *meter) Write(p []byte) (int, error) {
	if len(m.pending) < maxEventBytes {
		m.pending = append(m.pending, p...)
	}
	if start := bytes.TrimSpace(m.pending); !m.streams && (len(start) == 0 || start[0] == '{' || start[0] == '[') {
		return len(p), nil
	}
	m.streams = true
	if end := bytes.LastIndexByte(p, '\n'); end >= 0 {
		for line := range bytes.Lines(m.pending) {
			if bytes.HasSuffix(line, []byte("\n")) {
				m.read(line)
			}
		}
		m.pending = append(m.pending[:0], p[end+1:]...)
	}
	return len(p), nil
}

// read takes the highest value of each count, since providers repeat running totals.
func (m *meter) read(event []byte) {
	event, isData := bytes.CutPrefix(event, []byte("data:"))
	if isData {
		m.hasData, m.uncounted = true, m.uncounted+len(event)
	}
	if !bytes.Contains(event, []byte(`"usage`)) {
		return
	}
	if m.countsByKey == nil {
		m.countsByKey = map[string]int64{}
	}
	_ = walk(event, func(f field) { // an answer that was cut gives what it has
		count, err := strconv.ParseInt(f.text, 10, 64)
		key := f.path[len(f.path)-1]
		if err == nil && (f.is("usage", key) || f.is("message", "usage", key) || f.is("response", "usage", key) || f.is("usagemetadata", key)) {
			m.countsByKey[key], m.uncounted = max(m.countsByKey[key], count), 0
		}
	})
	c := m.countsByKey
	input := c["inputtokens"] + c["cachecreationinputtokens"] + c["cachereadinputtokens"] + c["prompttokencount"] + c["tooluseprompttokencount"]
	output := c["outputtokens"] + c["candidatestokencount"] + c["thoughtstokencount"]
	m.guard.budget.report(input-m.input, output-m.output)
	m.input, m.output = input, output
}

func (m *meter) Close() error {
	m.read(m.pending)
	m.guard.budget.settle(m.requestBytes, int64(m.unreported()))
	<-m.guard.slots
	return nil
}

// unreported estimates what a cut answer cost, so that hanging up early does not evade the budget. An error page costs nothing.
func (m *meter) unreported() (tokens int) {
	switch {
	case m.hasData:
		tokens = m.uncounted / bytesPerStreamedToken
	case m.streams || len(m.pending) == 0 || m.output > 0 || json.Valid(m.pending):
		return 0
	default:
		tokens = len(m.pending) / bytesPerToken
	}
	if m.input == 0 {
		tokens += m.requestBytes / bytesPerToken
	}
	return tokens
}
