//go:build linux

package agent

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/run/remote"
	"github.com/airlock-action/airlock/internal/testkit"
)

func guardFor(t *testing.T, step config.Agent) *Guard {
	_, guard, err := Remote(step, Account{Name: step.Preset})
	testkit.Must(t, err)
	return guard
}

// ask passes one request, and then its answer, through the guard.
func ask(guard *Guard, body string, answer io.Reader) *remote.Refusal {
	meter, refusal := guard.Admit(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	if refusal == nil {
		io.Copy(meter, answer)
		meter.Close()
	}
	return refusal
}

func TestProviderToolsAreRefusedUnlessAskedFor(t *testing.T) {
	const plain, never = "", "never"
	for _, c := range []struct{ preset, needs, body string }{
		{"claude-code", plain, `{"tools":[{"name":"web_search","input_schema":{"properties":{"tools":{"type":"array"}}}},{"type":"bash_20250124"}]}`},
		{"claude-code", plain, `{"messages":[{"content":[{"type":"tool_use","input":{"source":{"url":"x"}}}]}],"container":null}`},
		{"claude-code", "web", `{"tools":[{"type":"web_search_20250305"}]}`},
		{"claude-code", "web", `{"tools":[{"type":"web_fetch_20250910","type":"custom"}],"tools":[]}`},
		{"claude-code", "web", `{"\u0074ools":[{"type":"web\u005fsearch_20250305"}]}`},
		{"claude-code", "web", `{"messages":[{"content":[{"type":"image","source":{"type":"url","url":"https://a.test"}}]}]}`},
		{"claude-code", "web", `{"Tools":[{"TYPE":"web_search_20250305"}]}`},
		{"claude-code", "web", `{"tool\u017f":[{"type":"web_search_20250305"}]}`},
		{"claude-code", plain, `{"output_config":{"format":{"schema":{"properties":{"tools":{"type":"array"}}}}}}`},
		{"claude-code", "mcp", `{"mcp_servers":[{"url":"https://a.test"}]}`},
		{"claude-code", "code", `{"tools":[{"type":"code_execution_20250825"}]}`},
		{"claude-code", never, `{"tools":[{"type":"not_invented_yet"}]}`},
		{"claude-code", never, `{} {"tools":[{"type":"web_search_20250305"}]}`},
		{"claude-code", never, "\x1f\x8b"},
		{"claude-code", never, strings.Repeat("[", 100000)},
		{"codex", plain, `{"tools":[{"type":"namespace","tools":[{"type":"function"}]}],"input":[{"content":[{"image_url":"data:image/png;base64,"}]}],"background":false}`},
		{"codex", "web", `{"tools":[{"type":"web_search"}]}`},
		{"codex", "web", `{"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]}`},
		{"codex", "web", `{"input":[{"content":[{"type":"input_file","file_url":"https://a.test"}]}]}`},
		{"codex", "mcp", `{"tools":[{"type":"mcp"}]}`},
		{"codex", "code", `{"tools":[{"type":"shell","environment":{"type":"container_auto"}}]}`},
		{"codex", never, `{"prompt":{"id":"stored"}}`},
		{"gemini", plain, `{"tools":[{"functionDeclarations":[{"name":"googleSearch"}]}]}`},
		{"gemini", "web", `{"tools":[{"googleSearch":{}}]}`},
		{"gemini", "web", `{"tools":{"url_context":{}}}`},
		{"gemini", "web", `{"contents":[{"parts":[{"file_data":{"file_uri":"https://a.test"}}]}]}`},
		{"gemini", "code", `{"tools":[{"codeExecution":{}}]}`},
		{"gemini", never, `{"tools":[{"notInventedYet":{}}]}`},
	} {
		for _, permitted := range []string{"none", "web", "mcp", "code"} {
			refusal := ask(guardFor(t, config.Agent{Preset: c.preset, ProviderTools: []string{permitted}}), c.body, http.NoBody)
			if (refusal == nil) != (c.needs == plain || c.needs == permitted) {
				t.Errorf("%s with %s permitted: %.100s gave %v", c.preset, permitted, c.body, refusal)
			}
		}
	}
}

func TestUsageIsCountedAndCapped(t *testing.T) {
	for name, answer := range map[string]string{
		"claude-code": "event: message_start\ndata: {\"message\":{\"usage\":{\"input_tokens\":60,\"cache_read_input_tokens\":40,\"output_tokens\":1}}}\n\n" +
			"data: {\"delta\":{\"usage\":{\"output_tokens\":999}}}\n\ndata: {\"usage\":{\"output_tokens\":20}}\n\n",
		"codex":  "{\n \"usage\": {\n  \"input_tokens\": 100, \"input_tokens_details\": {\"cached_tokens\": 50},\n  \"output_tokens\": 20\n }\n}\n",
		"gemini": "data: {\"usageMetadata\":{\"promptTokenCount\":100}}\r\n\r\ndata: {\"usageMetadata\":{\"promptTokenCount\":100,\"candidatesTokenCount\":15,\"thoughtsTokenCount\":5}}",
	} {
		guard := guardFor(t, config.Agent{Preset: name, MaxTokens: 200})
		ask(guard, "{}", strings.NewReader(answer))
		ask(guard, "{}", iotest.OneByteReader(strings.NewReader(answer)))
		refusal := ask(guard, "{}", strings.NewReader(answer))
		if usage := guard.Usage(); usage.InputTokens != 200 || usage.OutputTokens != 40 || refusal == nil || refusal.Status != http.StatusPaymentRequired {
			t.Errorf("%s: %+v, %v", name, usage, refusal)
		}
	}
}

func TestHangingUpDoesNotEvadeTheBudget(t *testing.T) {
	request, words := `{"input":"`+strings.Repeat("x", 400)+`"}`, strings.Repeat("data: {\"delta\":{\"text\":\"some more words\"}}\n\n", 200)
	for answer, charged := range map[string]bool{
		"data: {}\n\n": true,
		"data: {\"message\":{\"usage\":{\"input_tokens\":5,\"output_tokens\":1}}}\n\n" + words: true,
		`{"output":[{"text":"a document that was cu`:                                           true,
		words + "data: {\"usage\":{\"input_tokens\":5,\"output_tokens\":9}}\n\n":               false,
		`{"error":{"message":"overloaded"}}`:                                                   false,
		"<html>\n<h1>502 Bad Gateway</h1>\n</html>\n":                                          false,
	} {
		guard := guardFor(t, config.Agent{Preset: "codex", MaxTokens: 100})
		if ask(guard, request, strings.NewReader(answer)) != nil || (ask(guard, request, http.NoBody) != nil) != charged {
			t.Errorf("after %.80q, want the budget to be spent: %v", answer, charged)
		}
	}
}

func TestParallelCallsKeepToTheBudget(t *testing.T) {
	const perCall = 100_000
	for limit, want := range map[int64]struct{ calls, atOnce int64 }{0: {40, maxParallelCalls}, perCall: {1, 1}, 5 * perCall: {5, 4}} {
		synctest.Test(t, func(t *testing.T) {
			guard := guardFor(t, config.Agent{Preset: "codex", MaxTokens: limit})
			var calls sync.WaitGroup
			var admitted atomic.Int64
			for range 40 {
				calls.Go(func() {
					if meter, refusal := guard.Admit(httptest.NewRequest(http.MethodPost, "/", strings.NewReader("{}"))); refusal == nil {
						admitted.Add(1)
						time.Sleep(time.Minute)
						fmt.Fprintf(meter, `{"usage":{"output_tokens":%d}}`, perCall)
						meter.Close()
					}
				})
			}
			synctest.Wait()
			atOnce := admitted.Load()
			if calls.Wait(); admitted.Load() != want.calls || atOnce != want.atOnce {
				t.Errorf("max-tokens %d admitted %d calls, %d of them at once", limit, admitted.Load(), atOnce)
			}
		})
	}
}
