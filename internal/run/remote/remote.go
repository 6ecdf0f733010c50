//go:build linux

// Package remote performs narrow operations on outside services for a sandbox,
// with credentials that never enter it.
package remote

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/airlock-action/airlock/internal/netrule"
	"github.com/airlock-action/airlock/internal/parcel"
)

// Domain ends the name of everything that Airlock itself serves to a sandbox.
const Domain = "airlock.internal"

// DefaultMaxCalls bounds a remote that sets no max-calls.
const DefaultMaxCalls = 10_000

// Spec describes a remote.
type Spec struct {
	Name       string
	Upstream   string
	Credential Credential
	Allow      []string
	MaxCalls   int
	// Guard, if set, also judges the content of each call.
	Guard Guard
}

// Guard judges a call whose route is allowed. It may replace the request's body.
type Guard interface {
	// Admit returns a writer that is shown the answer, and closed when the call is over.
	Admit(*http.Request) (io.WriteCloser, *Refusal)
}

// Remote is the HTTP handler that stands in for an upstream.
type Remote struct {
	spec      Spec
	upstream  *url.URL
	routes    []netrule.Route
	redactor  redactor
	transport http.RoundTripper
	journal   *Journal
	calls     atomic.Int64
}

// New checks a spec. The transport must not follow redirects.
func New(spec Spec, transport http.RoundTripper, journal *Journal) (*Remote, error) {
	upstream, err := url.Parse(strings.TrimRight(spec.Upstream, "/"))
	if err != nil || upstream.Host == "" || upstream.User != nil || upstream.Scheme != "https" && upstream.Scheme != "http" {
		return nil, fmt.Errorf("the upstream of %s must be an http or https address with no user name", spec.Name)
	}
	spec.MaxCalls = cmp.Or(spec.MaxCalls, DefaultMaxCalls)
	r := &Remote{spec: spec, upstream: upstream, transport: transport, journal: journal}
	r.redactor = newRedactor(spec.Credential, spec.Guard != nil)
	for _, text := range spec.Allow {
		allowed, err := netrule.ParseRoute(text)
		if err != nil {
			return nil, fmt.Errorf("remote %s: %w", spec.Name, err)
		}
		r.routes = append(r.routes, allowed)
	}
	return r, nil
}

// Charge counts toward max-calls those of the calls that were let through to this remote.
func (r *Remote) Charge(calls []parcel.Call) {
	for _, call := range calls {
		if call.Remote == r.spec.Name && call.Outcome != refused {
			r.calls.Add(1)
		}
	}
}

// Permitted returns one "NAME: METHOD UPSTREAM/PATH" for each route.
func (r *Remote) Permitted() []string {
	var lines []string
	for _, allowed := range r.spec.Allow {
		method, path, _ := strings.Cut(allowed, " ")
		lines = append(lines, fmt.Sprintf("%s: %s %s%s", r.spec.Name, method, r.upstream, path))
	}
	return lines
}

func (r *Remote) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	call := parcel.Call{Remote: r.spec.Name, Method: request.Method, Path: request.URL.EscapedPath()}
	observer := io.Discard
	path, refusal := r.decide(request)
	if refusal == nil && r.spec.Guard != nil {
		var meter io.WriteCloser
		if meter, refusal = r.spec.Guard.Admit(request); refusal == nil {
			defer func() { _ = meter.Close() }()
			observer = meter
		}
	}
	if refusal == nil && r.calls.Add(1) > int64(r.spec.MaxCalls) {
		refusal = forbidden(fmt.Sprintf("the remote %s has used its max-calls of %d", r.spec.Name, r.spec.MaxCalls))
	}
	if refusal != nil {
		r.journal.refuse(call, refusal.Status, refusal.Reason)
		refusal.write(w)
		return
	}
	// An upstream may answer while the request is still being sent.
	_ = http.NewResponseController(w).EnableFullDuplex()
	defer func() { _ = request.Body.Close() }()
	response, err := r.send(r.outbound(request, path), call)
	if err != nil {
		(&Refusal{Status: failureStatus(err), Reason: r.redactor.text(err.Error())}).write(w)
		return
	}
	defer func() { _ = response.Body.Close() }()
	r.rewrite(response, request)
	relay(w, response, observer)
}

// decide returns the normalised path of a call that a route allows.
func (r *Remote) decide(request *http.Request) (string, *Refusal) {
	segments, err := netrule.SplitPath(request.URL.EscapedPath())
	if err != nil {
		return "", forbidden(err.Error())
	}
	if !slices.ContainsFunc(r.routes, func(allowed netrule.Route) bool { return allowed.Matches(request.Method, segments) }) {
		return "", forbidden(fmt.Sprintf("the remote %s has no route for %s %s", r.spec.Name, request.Method, request.URL.EscapedPath()))
	}
	return netrule.JoinPath(segments), nil
}

// rewrite adapts an answer's headers to the client inside.
func (r *Remote) rewrite(response *http.Response, request *http.Request) {
	if response.StatusCode == http.StatusUnauthorized {
		response.Header.Set("X-Should-Retry", "false") // the client has no other key to try
	}
	// A redirect within the upstream comes back here, where its route is checked afresh.
	if target, err := response.Location(); err == nil {
		if path, within := strings.CutPrefix(target.String(), r.upstream.String()+"/"); within {
			response.Header.Set("Location", "http://"+request.Host+"/"+path)
		}
	}
}
