//go:build linux

package remote

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestDownloadsServeOnlyReadsUnderTheRegistry(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintf(w, "stored, with login %q", request.Header.Get("Authorization"))
	}))
	defer storage.Close()
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case strings.HasSuffix(request.URL.Path, ".tgz"):
			http.Redirect(w, request, storage.URL, http.StatusFound)
		case strings.HasSuffix(request.URL.Path, "loop"):
			http.Redirect(w, request, request.URL.Path, http.StatusFound)
		default:
			fmt.Fprint(w, request.RequestURI, " ", request.Header.Get("Authorization") == "Bearer "+token)
		}
	}))
	defer registry.Close()
	inside := httptest.NewServer(&Downloads{
		Registries: []Registry{{
			Preset: "npm", URL: registry.URL + "/repo", Closed: []string{"-/**"}, Open: []string{"-/ping"},
			Credential: Credential{Header: "Authorization", Prefix: "Bearer ", Value: token},
		}},
		Transport: func(_, _ *url.URL) http.RoundTripper { return http.DefaultTransport }, Journal: NewJournal(""),
	})
	defer inside.Close()
	for line, want := range map[string]string{
		"GET /repo/@a%2fb":            "/repo/@a%2fb true",
		"GET /repo/-/ping":            "/repo/-/ping true",
		"GET /repo/a/-/a.tgz":         `stored, with login ""`,
		"GET /repo/loop":              "too many times",
		"PUT /repo/a":                 "only downloads",
		"DELETE /repo/a":              "only downloads",
		"GET /repo/-/npm/v1/tokens":   "only packages",
		"GET /repo/-%2fnpm/v1/tokens": "only packages",
		"GET /repository/a":           "only packages",
		"GET /repo/../admin":          "ambiguous",
		"GET /repo/a%2f..%2f..%2fb":   "ambiguous",
	} {
		method, target, _ := strings.Cut(line, " ")
		if _, body := call(t, inside.URL, method, target, "Authorization", "Bearer mine"); !strings.Contains(body, want) {
			t.Errorf("%s: got %q, want %q", line, body, want)
		}
	}
}
