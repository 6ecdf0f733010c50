//go:build linux

package agent

import (
	"bytes"
	"strconv"
)

const (
	maxEventBytes = 8 << 20
	bytesPerToken = 4
)

// meter reads the usage out of one answer, a stream of events or a single document, as it passes.
type meter struct {
	guard        *Guard
	requestBytes int
	// pending is the unfinished line of a stream, or the whole of a document.
	pending     []byte
	streamed    int
	input       int64
	output      int64
	countsByKey map[string]int64
}

func (m *meter) Write(p []byte) (int, error) {
	if len(m.pending) < maxEventBytes {
		m.pending = append(m.pending, p...)
	}
	if start := bytes.TrimSpace(m.pending); m.streamed == 0 && (len(start) == 0 || start[0] == '{' || start[0] == '[') {
		return len(p), nil
	}
	m.streamed += len(p)
	if end := bytes.LastIndexByte(p, '\n'); end >= 0 {
		for line := range bytes.Lines(m.pending) {
			m.read(line)
		}
		m.pending = append(m.pending[:0], p[end+1:]...)
	}
	return len(p), nil
}

// read takes the highest value of each count, since providers repeat running totals.
func (m *meter) read(event []byte) {
	if !bytes.Contains(event, []byte(`"usage`)) {
		return
	}
	if m.countsByKey == nil {
		m.countsByKey = map[string]int64{}
	}
	_ = walk(bytes.TrimPrefix(event, []byte("data:")), func(f field) { // an unfinished line is read again when it is whole
		count, err := strconv.ParseInt(f.text, 10, 64)
		key := f.path[len(f.path)-1]
		if err == nil && (f.is("usage", key) || f.is("message", "usage", key) || f.is("response", "usage", key) || f.is("usagemetadata", key)) {
			m.countsByKey[key] = max(m.countsByKey[key], count)
		}
	})
	c := m.countsByKey
	input := c["inputtokens"] + c["cachecreationinputtokens"] + c["cachereadinputtokens"] + c["prompttokencount"] + c["tooluseprompttokencount"]
	output := c["outputtokens"] + c["candidatestokencount"] + c["thoughtstokencount"]
	m.guard.mu.Lock()
	defer m.guard.mu.Unlock()
	m.guard.usage.InputTokens += input - m.input
	m.guard.usage.OutputTokens += output - m.output
	m.input, m.output = input, output
}

// Close charges an estimate for a stream that ended with no usage, so that hanging up early does not evade the budget.
func (m *meter) Close() error {
	m.read(m.pending)
	if m.streamed > 0 && m.input+m.output == 0 {
		m.guard.mu.Lock()
		m.guard.unreported += int64(m.requestBytes / bytesPerToken)
		m.guard.mu.Unlock()
	}
	<-m.guard.slots
	return nil
}
