//go:build linux

package agent

import (
	"strings"

	"github.com/airlock-action/airlock/internal/run/remote"
)

func gemini() preset {
	key := remote.Credential{Header: "X-Goog-Api-Key"}
	return preset{
		program: "gemini", npmPackage: "@google/gemini-cli", version: "0.72.0",
		upstream: "https://generativelanguage.googleapis.com", upstreamVariable: "GOOGLE_GEMINI_BASE_URL",
		keys: []keySource{{"GEMINI_API_KEY", key}},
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
