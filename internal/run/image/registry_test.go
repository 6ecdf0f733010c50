//go:build linux

package image

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// nowhere answers without sending anything.
type nowhere struct{}

func (nowhere) RoundTrip(*http.Request) (*http.Response, error) { return &http.Response{}, nil }

func TestLoginCrossesNoNetworkInTheClear(t *testing.T) {
	for url, want := range map[string]bool{
		"https://registry.example/v2/": true, "http://127.0.0.1:5000/v2/": true, "http://localhost:5000/v2/": true, "http://[::1]:5000/v2/": true,
		"http://10.0.0.7:5000/v2/": false, "http://registry.local/v2/": false, "http://localhost.example/v2/": false,
	} {
		if _, err := (encrypted{nowhere{}}).RoundTrip(httptest.NewRequest(http.MethodGet, url, nil)); (err == nil) != want {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
