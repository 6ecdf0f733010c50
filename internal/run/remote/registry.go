//go:build linux

package remote

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/netrule"
	"github.com/airlock-action/airlock/internal/parcel"
)

const maxRedirects = 10

// Registry is a place that packages are downloaded from, under its real name.
type Registry struct {
	Preset string `json:"preset"`
	// URL is what clients ask for. Only paths under it are served.
	URL string `json:"url"`
	// Mirror, if set, is asked in URL's place.
	Mirror     string     `json:"mirror,omitempty"`
	Credential Credential `json:"credential,omitzero"`
	// Closed and Open are path patterns under URL. A closed path is refused unless it is also open.
	Closed []string `json:"closed,omitempty"`
	Open   []string `json:"open,omitempty"`
}

// Downloads is the HTTP handler for the registries on one host. It serves reads only.
type Downloads struct {
	Registries []Registry
	// Transport returns what reaches a target on behalf of a registry.
	Transport func(registry, target *url.URL) http.RoundTripper
	Journal   *Journal
}

func (d *Downloads) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	registry, rest, refusal := d.decide(request)
	call := parcel.Call{Remote: registry.Preset, Method: request.Method, Path: request.URL.EscapedPath()}
	if refusal != nil {
		d.Journal.refuse(call, refusal.Status, refusal.Reason)
		http.Error(w, "Airlock: "+refusal.Reason, refusal.Status)
		return
	}
	secrets := newRedactor(registry.Credential, true)
	response, err := d.fetch(request, registry, rest)
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		err = secrets.answer(response)
	}
	if err != nil {
		reason := secrets.text(err.Error())
		d.Journal.refuse(call, http.StatusBadGateway, reason)
		http.Error(w, "Airlock: "+reason, http.StatusBadGateway)
		return
	}
	relay(w, response, io.Discard)
}

// decide picks the registry with the longest path that covers a request, and returns the rest of the path.
func (d *Downloads) decide(request *http.Request) (Registry, string, *Refusal) {
	chosen, depth := d.Registries[0], -1
	if !isRead(request.Method) || request.ContentLength != 0 {
		return chosen, "", forbidden(fmt.Sprintf("the %s preset only downloads; use a remote to write", chosen.Preset))
	}
	segments, err := netrule.SplitPath(request.URL.EscapedPath())
	if err != nil {
		return chosen, "", forbidden(err.Error())
	}
	for _, registry := range d.Registries {
		if base := baseSegments(registry.URL); len(base) > depth && len(base) < len(segments) && slices.Equal(base, segments[:len(base)]) {
			chosen, depth = registry, len(base)
		}
	}
	if depth < 0 || matchesAny(chosen.Closed, segments[depth:]) && !matchesAny(chosen.Open, segments[depth:]) {
		return chosen, "", forbidden(fmt.Sprintf("the %s preset serves only packages under %s", chosen.Preset, chosen.URL))
	}
	// Registries tell "a%2fb" from "a%2Fb", so the checked path goes on as it was spelt.
	return chosen, strings.SplitN(request.URL.EscapedPath(), "/", depth+2)[depth+1], nil
}

func baseSegments(address string) []string {
	parsed, err := url.Parse(address)
	if err != nil || strings.Trim(parsed.Path, "/") == "" {
		return nil
	}
	segments := strings.Split(strings.Trim(parsed.EscapedPath(), "/"), "/")
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // EscapedPath is well formed
	}
	return segments
}

func matchesAny(patterns, segments []string) bool {
	flat := strings.Split(strings.Join(segments, "/"), "/")
	return slices.ContainsFunc(patterns, func(pattern string) bool { return netrule.MatchPath(strings.Split(pattern, "/"), flat) })
}

// fetch follows redirects itself, so that a storage host never has to be reachable from inside.
func (d *Downloads) fetch(request *http.Request, registry Registry, rest string) (*http.Response, error) {
	base := strings.TrimRight(registry.URL, "/") + "/"
	if registry.Mirror != "" {
		base = strings.TrimRight(registry.Mirror, "/") + "/"
	}
	first, err := url.Parse(base + rest)
	if err != nil {
		return nil, err
	}
	first.RawQuery = cleanQuery("", request.URL.RawQuery)
	for target, hops := first, 0; hops <= maxRedirects; hops++ {
		out := (&http.Request{Method: request.Method, URL: target, Header: downloadHeaders(request, registry)}).WithContext(request.Context())
		if strings.HasPrefix(target.String(), base) {
			registry.Credential.addTo(out.Header)
		}
		response, err := d.Transport(first, target).RoundTrip(out)
		if err != nil {
			return nil, fmt.Errorf("download from %s: %w", target.Host, err)
		}
		next, err := response.Location()
		if err != nil || response.StatusCode/100 != 3 {
			return response, nil //nolint:nilerr // an answer with no Location is the final one
		}
		_ = response.Body.Close()
		if next.Scheme != "https" && next.Scheme != target.Scheme {
			return nil, fmt.Errorf("%s redirected to an address that is not https", target.Host)
		}
		target = next
	}
	return nil, errors.New("the registry redirected too many times")
}

func downloadHeaders(request *http.Request, registry Registry) http.Header {
	names := []string{"Accept", "User-Agent", "If-None-Match", "If-Modified-Since", "Cache-Control"}
	if registry.Credential.Value == "" {
		names = append(names, "Accept-Encoding", "Range", "If-Range")
	}
	header := http.Header{}
	for _, name := range names {
		if value := request.Header.Get(name); value != "" {
			header.Set(name, value)
		}
	}
	return header
}
