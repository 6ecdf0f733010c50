//go:build linux

package agent

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/remote"
)

// The provider-side tools that a step can permit.
const (
	webTools  = "web"
	mcpTools  = "mcp"
	codeTools = "code"
)

const (
	maxRequestBytes = 32 << 20
	// maxParallelCalls bounds the requests held in memory.
	maxParallelCalls = 16
)

// Guard keeps a model remote to inference, within a budget. The agent's shell can call
// the remote too, so the CLI's own switches are no boundary.
type Guard struct {
	name    string
	step    config.Agent
	feature func(field) string
	slots   chan struct{}
	budget  *budget
}

// Remote returns the remote that a step's CLI talks to, and its guard.
func Remote(step config.Agent, account Account) (remote.Spec, *Guard, error) {
	p, err := lookUp(step.Preset)
	if err != nil {
		return remote.Spec{}, nil, err
	}
	guard := &Guard{name: account.Name, step: step, feature: p.feature, slots: make(chan struct{}, maxParallelCalls), budget: newBudget(step.MaxTokens)}
	return remote.Spec{Name: account.Name, Upstream: account.Upstream, Credential: account.Credential, Allow: p.routes, Guard: guard}, guard, nil
}

// Admit implements remote.Guard.
func (g *Guard) Admit(request *http.Request) (io.WriteCloser, *remote.Refusal) {
	select {
	case g.slots <- struct{}{}:
	case <-request.Context().Done():
		return nil, runEnding()
	}
	body, refusal := g.judge(request)
	if refusal == nil {
		refusal = g.budget.reserve(request.Context(), len(body))
	}
	if refusal != nil {
		<-g.slots
		return nil, refusal
	}
	request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	// The provider must read the body as it was judged, and take nothing from the query but its format.
	request.Header.Set("Content-Type", "application/json")
	request.Header.Del("Content-Encoding")
	query := request.URL.Query()
	for name := range query {
		if !slices.Contains([]string{"alt", "beta", "api-version"}, name) {
			query.Del(name)
		}
	}
	request.URL.RawQuery = query.Encode()
	return &meter{guard: g, requestBytes: len(body)}, nil
}

func (g *Guard) judge(request *http.Request) ([]byte, *remote.Refusal) {
	refuse := func(format string, args ...any) ([]byte, *remote.Refusal) {
		return nil, &remote.Refusal{Status: http.StatusForbidden, Reason: fmt.Sprintf(format, args...)}
	}
	body, err := io.ReadAll(io.LimitReader(request.Body, maxRequestBytes+1))
	if err != nil || len(body) > maxRequestBytes {
		return refuse("the request was cut, or has more than %d MiB", maxRequestBytes>>20)
	}
	unwanted := ""
	err = walk(body, func(f field) {
		if feature := g.feature(f); feature != "" && !slices.Contains(g.step.ProviderTools, feature) {
			unwanted = feature
		}
	})
	switch {
	case err != nil:
		return refuse("the request is not plain JSON: %v", err)
	case slices.Contains([]string{webTools, mcpTools, codeTools}, unwanted):
		return refuse("the provider's %s tools are refused; to permit them, add `provider-tools: [%s]` to the step", unwanted, unwanted)
	case unwanted != "":
		return refuse("%.80s is not plain inference, and is refused", unwanted)
	}
	return body, nil
}

// Usage returns the tokens that the provider has reported so far.
func (g *Guard) Usage() parcel.Usage {
	input, output := g.budget.reported()
	return parcel.Usage{Remote: g.name, InputTokens: input, OutputTokens: output}
}

// Permitted returns the record's line for each kind of provider-side tool that is allowed.
func (g *Guard) Permitted() (lines []string) {
	for _, kind := range g.step.ProviderTools {
		lines = append(lines, fmt.Sprintf("%s: the provider's %s tools", g.name, kind))
	}
	return lines
}

// Limitations says what the step's settings leave open.
func (g *Guard) Limitations() []string {
	if len(g.step.ProviderTools) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s may use the provider's %s tools, which act outside the sandbox and its allowlist.",
		g.name, strings.Join(g.step.ProviderTools, ", "))}
}

// otherTool names a tool that is known neither to run in the sandbox nor to be of a kind that can be permitted.
func otherTool(kind string) string { return fmt.Sprintf("the tool %q", kind) }
