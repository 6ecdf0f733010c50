//go:build linux

package agent

import (
	"cmp"
	"strings"

	"github.com/airlock-action/airlock/internal/run/remote"
)

func gemini() preset {
	key := remote.Credential{Header: "X-Goog-Api-Key"}
	return preset{
		program: "gemini", npmPackage: "@google/gemini-cli", version: "0.72.0",
		script: "bundle/gemini.js", invoke: invokeGemini, decode: decodeGemini,
		chatter:          []string{"YOLO mode is enabled", "Warning: 256-color", "Warning: Basic terminal", "at "},
		upstreamVariable: "GOOGLE_GEMINI_BASE_URL",
		keys:             []keySource{{"GEMINI_API_KEY", key}},
		routes: []string{
			"POST /v1beta/models/*:streamGenerateContent", "POST /v1beta/models/*:generateContent", "POST /v1beta/models/*:countTokens",
		},
		feature: geminiFeature,
	}
}

func geminiFeature(f field) string {
	kind := f.path[len(f.path)-1]
	switch {
	case f.is("cachedcontent"): // it brings its own tools
		return "cached content"
	case f.endsWith("filedata", "fileuri") && !f.under("args", "response"): // the provider would fetch it
		return webTools
	case !f.is("tools", kind) && !f.is("generatecontentrequest", "tools", kind), kind == "functiondeclarations":
		return ""
	case strings.Contains(kind, "googlesearch"), kind == "urlcontext", kind == "googlemaps", kind == "enterprisewebsearch":
		return webTools
	case kind == "mcpservers":
		return mcpTools
	case kind == "codeexecution":
		return codeTools
	}
	return otherTool(kind)
}

const (
	geminiSettings = `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false}
}
`
	geminiNoWeb = `[[rule]]
toolName = ["google_web_search", "web_fetch"]
decision = "deny"
priority = 999
`
)

func invokeGemini(s setting) Invocation {
	const settingsPath, policyPath = "/etc/airlock/gemini/settings.json", "/etc/airlock/gemini/no-web.toml"
	args := []string{"--approval-mode=yolo", "--output-format=stream-json"}
	if !s.permits(webTools) {
		args = append(args, "--policy="+policyPath)
	}
	for _, folder := range s.folders {
		args = append(args, "--include-directories="+folder)
	}
	return Invocation{
		Args: s.withModel("--model", args),
		Env: []string{
			"GOOGLE_GEMINI_BASE_URL=" + s.baseURL, "GEMINI_API_KEY=" + placeholderKey, "GEMINI_CLI_SYSTEM_SETTINGS_PATH=" + settingsPath,
			"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_TELEMETRY_ENABLED=false", "GEMINI_CLI_NO_RELAUNCH=true",
		},
		Files: map[string][]byte{settingsPath: []byte(geminiSettings), policyPath: []byte(geminiNoWeb)},
	}
}

type geminiEvent struct {
	Type, Role, Content, Message, Status string
	ToolName                             string `json:"tool_name"`
	Parameters                           toolInput
	Error                                struct{ Message string }
}

func decodeGemini(t *Transcript, line []byte) error {
	event, err := decodeEvent[geminiEvent](line)
	switch {
	case event.Type == "message" && event.Role == "assistant":
		t.say(event.Content)
	case event.Type == "tool_use":
		t.use(event.ToolName, event.Parameters)
	case event.Type == "error":
		t.warn(event.Message)
	case event.Type == "result" && event.Status == "success":
		t.finished = true
	case event.Type == "result":
		t.fail(cmp.Or(event.Error.Message, event.Status))
	}
	return err
}
