//go:build linux

package agent

import (
	"slices"
	"strings"
)

func codex() preset {
	return preset{
		program: "codex", npmPackage: "@openai/codex", version: "0.177.4",
		upstream: "https://api.openai.com", upstreamVariable: "OPENAI_BASE_URL",
		keys:    []keySource{{"OPENAI_API_KEY", bearer()}, {"CODEX_API_KEY", bearer()}},
		routes:  []string{"POST /v1/responses", "POST /v1/responses/compact"},
		feature: codexFeature,
	}
}

func codexFeature(f field) string {
	switch {
	case f.under("parameters", "schema"):
		return ""
	case f.is("background") && f.text != "false":
		return "a background response"
	case f.is("prompt"): // a stored prompt brings its own tools
		return "a stored prompt"
	case f.is("model") && strings.Contains(f.text, "search"):
		return webTools
	case (f.endsWith("imageurl") || f.endsWith("imageurl", "url") || f.endsWith("fileurl")) && f.text != "" && !f.startsWithAny("data:"):
		return webTools
	case f.endsWith("tools", "environment", "type") && f.text != "local":
		return codeTools
	case !f.endsWith("tools", "type"):
		return ""
	case slices.Contains([]string{"function", "custom", "namespace", "local_shell", "shell", "apply_patch", "tool_search"}, f.text):
		return ""
	case f.startsWithAny("web_search"):
		return webTools
	case f.text == "mcp":
		return mcpTools
	case f.text == "code_interpreter":
		return codeTools
	}
	return otherTool(f.text)
}
