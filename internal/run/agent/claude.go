//go:build linux

package agent

import "github.com/airlock-action/airlock/internal/run/remote"

func claudeCode() preset {
	return preset{
		program: "claude", npmPackage: "@anthropic-ai/claude-code", version: "2.1.358",
		upstream: "https://api.anthropic.com", upstreamVariable: "ANTHROPIC_BASE_URL",
		keys:    []keySource{{"ANTHROPIC_API_KEY", remote.Credential{Header: "X-Api-Key"}}, {"ANTHROPIC_AUTH_TOKEN", bearer()}},
		routes:  []string{"POST /v1/messages", "POST /v1/messages/count_tokens"},
		feature: claudeFeature,
	}
}

func claudeFeature(f field) string {
	switch {
	case f.is("mcpservers"):
		return mcpTools
	case f.is("container"):
		return codeTools
	case f.endsWith("source", "url") && !f.under("input", "inputschema"): // the provider would fetch it
		return webTools
	case !f.endsWith("tools", "type") || f.under("input", "inputschema"):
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
