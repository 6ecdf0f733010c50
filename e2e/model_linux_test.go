package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// scriptedModel speaks all three providers' protocols. It asks for one shell command, and then signs off.
type scriptedModel struct {
	*httptest.Server
	command string

	mu           sync.Mutex
	keys, bodies []string
}

const (
	modelCallID  = "call_made_up_1"
	modelSignOff = "I fixed the greeting."
)

func newScriptedModel(t *testing.T, command string) *scriptedModel {
	m := &scriptedModel{command: command}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	data, _ := io.ReadAll(request.Body)
	body := string(data)
	m.mu.Lock()
	m.keys = append(m.keys, request.Header.Get("X-Api-Key")+request.Header.Get("X-Goog-Api-Key")+strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
	m.bodies = append(m.bodies, body)
	m.mu.Unlock()
	w.Header().Set("Content-Type", "text/event-stream")
	var events []string
	switch path := request.URL.Path; {
	case path == "/v1/messages":
		events = m.claudeTurn(strings.Contains(body, modelCallID))
	case path == "/v1/responses":
		events = m.codexTurn(strings.Contains(body, modelCallID))
	case strings.HasSuffix(path, ":streamGenerateContent"):
		events = m.geminiTurn(strings.Contains(body, `"functionResponse"`))
	default:
		http.NotFound(w, request)
	}
	for _, event := range events {
		var head struct{ Type string }
		if json.Unmarshal([]byte(event), &head); head.Type != "" {
			fmt.Fprintf(w, "event: %s\n", head.Type)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
		w.(http.Flusher).Flush()
	}
}

func (m *scriptedModel) claudeTurn(done bool) []string {
	block := `{"type":"tool_use","id":"` + modelCallID + `","name":"Bash","input":{}}`
	delta, reason := `{"type":"input_json_delta","partial_json":`+quoted(`{"command":`+quoted(m.command)+`}`)+`}`, "tool_use"
	if done {
		block, delta, reason = `{"type":"text","text":""}`, `{"type":"text_delta","text":"`+modelSignOff+`"}`, "end_turn"
	}
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + reason + `","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":100,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":20}}`,
		`{"type":"message_stop"}`,
	}
}

func (m *scriptedModel) codexTurn(done bool) []string {
	item := `{"type":"function_call","call_id":"` + modelCallID + `","name":"exec_command","arguments":` + quoted(`{"yield_time_ms":30000,"cmd":`+quoted(m.command)+`}`) + `}`
	if done {
		item = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"` + modelSignOff + `"}]}`
	}
	return []string{
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"resp_1","usage":{"input_tokens":100,"output_tokens":20,"total_tokens":120}}}`,
	}
}

func (m *scriptedModel) geminiTurn(done bool) []string {
	part := `{"functionCall":{"name":"run_shell_command","args":{"command":` + quoted(m.command) + `}}}`
	if done {
		part = `{"text":"` + modelSignOff + `"}`
	}
	return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":20}}`}
}

// heard reports whether one string in some request holds the text.
func (m *scriptedModel) heard(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, body := range m.bodies {
		decoder := json.NewDecoder(strings.NewReader(body))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			if value, _ := token.(string); strings.Contains(value, text) {
				return true
			}
		}
	}
	return false
}
