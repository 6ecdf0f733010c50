// Package fakehub is a stateful GitHub for tests. Real git repositories stand
// behind it, and every request and answer is held to GitHub's OpenAPI description.
package fakehub

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	gh "github.com/google/go-github/v66/github"
)

const (
	// Org owns every repository.
	Org = "acme"
	// Bot is the account of a job's token.
	Bot = "github-actions[bot]"
	// ActionsApp is the id of the GitHub Actions app.
	ActionsApp = 15368
	prefix     = "/api/v3"
)

// Hub is one GitHub. Tests may set its fields between calls.
type Hub struct {
	// URL serves git; API serves the REST API.
	URL, API string
	Clock    *Clock
	// RetryAfter is how many seconds the fault TooManyRequests asks for.
	RetryAfter int
	// Rulesets are the organisation's.
	Rulesets []Ruleset
	// FreePlan refuses rulesets as GitHub does where the plan has none.
	FreePlan bool
	// Files are served at URL, by path.
	Files map[string][]byte

	t       testing.TB
	storage string
	mu      sync.Mutex
	repos   []*Repo
	tokens  map[string]*token
	calls   []string
	fault   func(call string) Fault
	lastID  int64
}

// New starts a GitHub on loopback.
func New(t testing.TB) *Hub {
	t.Helper()
	h := &Hub{t: t, Clock: &Clock{}, Files: map[string][]byte{}, tokens: map[string]*token{"": {permissions: []string{"contents: read"}}}, lastID: 1000}
	description := loadDescription(t)
	mux := http.NewServeMux()
	for _, r := range routes() {
		mux.HandleFunc(r.pattern(), func(w http.ResponseWriter, request *http.Request) { h.serve(description, r, w, request) })
	}
	mux.HandleFunc("POST /api/graphql", h.serveGraphQL)
	mux.HandleFunc("PUT /_artifacts/{repo}/{run}/{name}", h.serveUpload)
	mux.HandleFunc("/", h.serveWeb)
	server, storage := httptest.NewServer(mux), httptest.NewServer(http.HandlerFunc(h.serveStorage))
	t.Cleanup(server.Close)
	t.Cleanup(storage.Close)
	h.URL, h.API, h.storage = server.URL, server.URL+prefix, storage.URL
	return h
}

// Token returns a token with permissions such as "contents: write". With none, it may do anything.
func (h *Hub) Token(login string, permissions ...string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	value := fmt.Sprintf("ghs_made_up_%d", h.nextID())
	h.tokens[value] = &token{login: login, permissions: permissions}
	return value
}

// Calls returns the API calls since it was last asked, each as "METHOD TEMPLATE".
func (h *Hub) Calls() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	calls := h.calls
	h.calls = nil
	return calls
}

// SetFault has a function, or none, decide the fate of each API call. It waits for any call in progress.
func (h *Hub) SetFault(fault func(call string) Fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fault = fault
}

func (h *Hub) nextID() int64 {
	h.lastID++
	return h.lastID
}

// exchange is one API call in progress.
type exchange struct {
	*http.Request
	hub    *Hub
	repo   *Repo
	caller *token
	body   []byte
	header http.Header
}

// answer is a status and whatever encodes as its JSON body.
type answer struct {
	status int
	body   any
}

func refuse(status int, format string, args ...any) answer {
	return answer{status, map[string]string{"message": fmt.Sprintf(format, args...), "documentation_url": "https://docs.github.com/rest"}}
}

func notFound() answer { return refuse(http.StatusNotFound, "Not Found") }

func (h *Hub) serve(d *description, r route, w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	x := &exchange{Request: request, hub: h, body: body, header: w.Header(), repo: h.find(request.PathValue("repo"))}
	if err := d.checkRequest(r, x); err != nil {
		h.t.Errorf("%s breaks GitHub's description: %v", r.call, err)
	}
	result := h.withFaults(r.call, x, func() answer { return r.authorised(x) })
	encoded, err := d.encodeAnswer(r, result)
	if err != nil {
		h.t.Errorf("the answer to %s breaks GitHub's description: %v", r.call, err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(result.status)
	_, _ = w.Write(encoded)
}

func decode[T any](x *exchange) (value T) {
	if err := json.NewDecoder(bytes.NewReader(x.body)).Decode(&value); err != nil {
		x.hub.t.Errorf("%s %s: %v", x.Method, x.URL.Path, err)
	}
	return value
}

func (x *exchange) number(name string) int64 {
	n, _ := strconv.ParseInt(x.PathValue(name), 10, 64)
	return n
}

// page cuts a list as GitHub does, and links to the next page.
func page[T any](x *exchange, items []T) []T {
	query := x.URL.Query()
	size, number := 30, 1
	if n, err := strconv.Atoi(query.Get("per_page")); err == nil {
		size = min(n, 100)
	}
	if n, err := strconv.Atoi(query.Get("page")); err == nil {
		number = n
	}
	if number*size < len(items) {
		query.Set("page", strconv.Itoa(number+1))
		x.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, x.hub.URL, x.URL.EscapedPath(), query.Encode()))
	}
	return append([]T{}, items[min((number-1)*size, len(items)):min(number*size, len(items))]...)
}

func newestFirst[T any](items []T, keep func(T) bool) []T {
	kept := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
	slices.Reverse(kept)
	return kept
}

func account(login string) *gh.User {
	kind := "User"
	if strings.HasSuffix(login, "[bot]") {
		kind = "Bot"
	}
	return &gh.User{Login: &login, Type: &kind}
}
