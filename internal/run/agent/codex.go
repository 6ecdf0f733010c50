//go:build linux

package agent

import (
	"fmt"
	"slices"
	"strings"
)

func codex() preset {
	return preset{
		program: "codex", npmPackage: "@openai/codex", version: "0.177.4",
		binary: "vendor/*/*/codex", invoke: invokeCodex, decode: decodeCodex,
		upstreamVariable: "OPENAI_BASE_URL",
		keys:             []keySource{{"OPENAI_API_KEY", bearer()}, {"CODEX_API_KEY", bearer()}},
		routes:           []string{"POST /v1/responses", "POST /v1/responses/compact"},
		feature:          codexFeature,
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

func invokeCodex(s setting) Invocation {
	args := []string{"exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check"}
	settings := []string{
		`model_provider="airlock"`,
		fmt.Sprintf(`model_providers.airlock={name="Airlock", base_url=%q, env_key="OPENAI_API_KEY", wire_api="responses", supports_websockets=false}`, s.baseURL+"/v1"),
		"check_for_update_on_startup=false", "analytics.enabled=false", "feedback.enabled=false", "features.plugins=false", "features.apps=false",
		`otel.exporter="none"`, `otel.metrics_exporter="none"`,
		"allow_login_shell=false", // a login shell would reset PATH, and lose the toolchains on it
	}
	if !s.permits(webTools) {
		settings = append(settings, `web_search="disabled"`)
	}
	for _, assignment := range settings {
		args = append(args, "--config", assignment)
	}
	return Invocation{Args: append(s.withModel("--model", args), "-"), Env: []string{"OPENAI_API_KEY=" + placeholderKey}}
}

type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          struct {
		Type, Text, Command, Message, Tool string
		Changes                            []struct{ Path, Kind string }
	}
}

func decodeCodex(t *Transcript, line []byte) error {
	event, err := decodeEvent[codexEvent](line)
	switch item := event.Item; event.Type + " " + item.Type {
	case "item.started command_execution":
		t.use("shell", toolInput{Command: item.Command})
	case "item.started mcp_tool_call":
		t.use(item.Tool, toolInput{})
	case "item.completed file_change":
		for _, change := range item.Changes {
			t.use(change.Kind, toolInput{Path: change.Path})
		}
	case "item.completed agent_message":
		t.say(item.Text)
		t.pause()
	case "item.completed error", "error ":
		t.warn(item.Message + event.Message)
	case "turn.failed ":
		t.fail(event.Error.Message)
	case "turn.completed ":
		t.finished = true
	}
	return err
}
