//go:build linux

package agent

import (
	"cmp"
	"strings"

	"github.com/airlock-action/airlock/internal/run/remote"
)

func claudeCode() preset {
	return preset{
		program: "claude", npmPackage: "@anthropic-ai/claude-code", version: "2.1.358",
		binary: "claude", needsLibc: true, invoke: invokeClaude, decode: decodeClaude,
		upstreamVariable: "ANTHROPIC_BASE_URL",
		keys:             []keySource{{"ANTHROPIC_API_KEY", remote.Credential{Header: "X-Api-Key"}}, {"ANTHROPIC_AUTH_TOKEN", bearer()}},
		routes:           []string{"POST /v1/messages", "POST /v1/messages/count_tokens"},
		feature:          claudeFeature,
	}
}

func claudeFeature(f field) string {
	switch {
	case f.is("mcpservers"):
		return mcpTools
	case f.is("container"):
		return codeTools
	case f.endsWith("source", "url") && !f.under("input", "inputschema", "schema"): // the provider would fetch it
		return webTools
	case !f.endsWith("tools", "type") || f.under("input", "inputschema", "schema"):
		return ""
	case f.text == "custom", f.startsWithAny("bash_2", "text_editor_2", "computer_2", "memory_2", "tool_search_tool_"):
		return ""
	case f.startsWithAny("web_search", "web_fetch"):
		return webTools
	case f.startsWithAny("mcp"):
		return mcpTools
	case f.startsWithAny("code_execution"):
		return codeTools
	}
	return otherTool(f.text)
}

func invokeClaude(s setting) Invocation {
	args := []string{"--print", "--permission-mode", "bypassPermissions", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"}
	if !s.permits(webTools) {
		args = append(args, "--disallowedTools=WebSearch,WebFetch")
	}
	return Invocation{
		Args: s.withModel("--model", args),
		Env: []string{
			"ANTHROPIC_BASE_URL=" + s.baseURL, "ANTHROPIC_API_KEY=" + placeholderKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"DISABLE_UPDATES=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1",
		},
	}
}

type claudeEvent struct {
	Type, Subtype, Result, Error string
	Errors                       []string
	IsError                      bool `json:"is_error"`
	Message                      struct {
		Content []struct {
			Type, Text, Name string
			Input            toolInput
		}
	}
}

func decodeClaude(t *Transcript, line []byte) error {
	event, err := decodeEvent[claudeEvent](line)
	switch {
	case event.Type == "assistant":
		for _, block := range event.Message.Content {
			switch t.pause(); block.Type {
			case "text":
				t.say(block.Text)
			case "tool_use":
				t.use(block.Name, block.Input)
			}
		}
		t.pause()
	case event.Subtype == "api_retry":
		t.warn("the model call failed and is tried again: " + event.Error)
	case event.Type == "result" && (event.IsError || event.Subtype != "success"):
		t.fail(cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype))
	case event.Type == "result":
		t.finished, t.message = true, cmp.Or(event.Result, t.message)
	}
	return err
}
