package github

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	maxTries = 6
	// maxWait is a little over the hour after which the primary limit resets.
	maxWait = 65 * time.Minute
	// These stay under GitHub's secondary limits of 900 points and 80 writes a minute.
	pointsPerMinute = 800
	writesPerMinute = 70
	maxRefusalBody  = 64 << 10
)

// Clock is the time that rate limits are waited out in.
type Clock interface {
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

type realClock struct{}

func (realClock) Now() time.Time { return time.Now() }

func (realClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// transport adds the token, paces requests, and repeats those that are safe to repeat.
type transport struct {
	Config
	api  *url.URL
	next http.RoundTripper

	mu             sync.Mutex
	since          time.Time
	points, writes int
}

func newTransport(api *url.URL, config Config) *transport {
	if config.Clock == nil {
		config.Clock = realClock{}
	}
	if config.Log == nil {
		config.Log = io.Discard
	}
	next := &http.Transport{Proxy: http.ProxyFromEnvironment, ResponseHeaderTimeout: time.Minute, TLSHandshakeTimeout: 30 * time.Second, MaxIdleConnsPerHost: auditWorkers}
	return &transport{Config: config, api: api, next: next}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	for try := 1; ; try++ {
		response, err := t.send(request)
		wait, again := t.delay(request, response, try)
		if !again || try == maxTries || wait > maxWait || request.Context().Err() != nil {
			return response, err
		}
		if response != nil {
			_ = response.Body.Close()
		}
		if wait >= 10*time.Second {
			fmt.Fprintf(t.Log, "Waiting %s for GitHub's rate limit.\n", wait.Round(time.Second))
		}
		if err := t.Clock.Sleep(request.Context(), wait); err != nil {
			return nil, err
		}
	}
}

func (t *transport) send(original *http.Request) (response *http.Response, err error) {
	request := original.Clone(original.Context())
	if original.GetBody != nil {
		if request.Body, err = original.GetBody(); err != nil {
			return nil, err
		}
	}
	if request.URL.Scheme == t.api.Scheme && request.URL.Host == t.api.Host {
		if t.Token != "" {
			request.Header.Set("Authorization", "Bearer "+t.Token)
		}
		if err := t.pace(request); err != nil {
			return nil, err
		}
	}
	response, err = t.next.RoundTrip(request)
	if err == nil && response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		// Knowing this, go-github would fail a call that is past the limit rather than let it wait.
		response.Header.Del("X-RateLimit-Reset")
	}
	return response, err
}

// pace rests a whole minute after each minute's allowance, so no window of GitHub's holds more.
func (t *transport) pace(request *http.Request) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Clock.Now().Sub(t.since) > time.Minute {
		t.points, t.writes = 0, 0
	}
	if t.points >= pointsPerMinute || t.writes >= writesPerMinute {
		fmt.Fprintln(t.Log, "Waiting 1m0s to stay inside GitHub's rate limit.")
		if err := t.Clock.Sleep(request.Context(), time.Minute); err != nil {
			return err
		}
		t.points, t.writes = 0, 0
	}
	t.since = t.Clock.Now()
	t.points++
	if request.Method != http.MethodGet {
		t.points += 4
		t.writes++
	}
	return nil
}

// delay says whether to try again, and after how long. A nil response is a lost answer.
func (t *transport) delay(request *http.Request, response *http.Response, try int) (time.Duration, bool) {
	if response == nil || response.StatusCode >= http.StatusInternalServerError {
		return 250 * time.Millisecond << (try - 1), repeatable(request)
	}
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset, err := strconv.ParseInt(response.Header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && response.Header.Get("X-RateLimit-Remaining") == "0" {
		// An anonymous caller is better served by a token than by an hour's wait.
		return max(time.Unix(reset, 0).Sub(t.Clock.Now()), 0) + time.Second, t.Token != ""
	}
	return time.Minute << (try - 1), response.StatusCode == http.StatusTooManyRequests || mentionsLimit(response)
}

// repeatable reports whether a request that may have taken effect can be sent again.
// Git objects are named by content, and GitHub refuses a second ref or pull request.
func repeatable(request *http.Request) bool {
	if request.Method != http.MethodPost {
		return true
	}
	for _, end := range []string{"/git/blobs", "/git/trees", "/git/commits", "/git/refs", "/pulls", "/graphql"} {
		if strings.HasSuffix(request.URL.Path, end) {
			return true
		}
	}
	return false
}

func mentionsLimit(response *http.Response) bool {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBody))
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte("secondary rate limit"))
}
