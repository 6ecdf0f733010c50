//go:build linux

package remote

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/testkit"
)

const token = "made-up-token-0123456789"

type rig struct {
	url, file string
	journal   *Journal
	reached   atomic.Int64
}

func newRig(t testing.TB, maxCalls int, upstream http.HandlerFunc) *rig {
	r := &rig{file: filepath.Join(t.TempDir(), "journal")}
	r.journal = NewJournal(r.file)
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.reached.Add(1)
		upstream(w, request)
	}))
	t.Cleanup(outside.Close)
	handler, err := New(Spec{
		Name: "status", Upstream: outside.URL + "/api", MaxCalls: maxCalls,
		Credential: Credential{Header: "Authorization", Prefix: "Bearer ", Value: token},
		Allow:      []string{"GET /v1/services/*", "POST /v1/notes"},
	}, outside.Client().Transport, r.journal)
	testkit.Must(t, err)
	inside := httptest.NewServer(handler)
	t.Cleanup(inside.Close)
	r.url = inside.URL
	return r
}

// call sends the target exactly as it is spelt, and follows no redirect.
func call(t testing.TB, base, method, target string, headers ...string) (*http.Response, string) {
	t.Helper()
	request, err := http.NewRequest(method, base, nil)
	testkit.Must(t, err)
	request.URL.Opaque, request.URL.RawQuery, _ = strings.Cut(target, "?")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	testkit.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	return response, string(body)
}

func TestRemoteSendsItsOwnCredentialAndNoneOfTheClients(t *testing.T) {
	var seen *http.Request
	r := newRig(t, 0, func(_ http.ResponseWriter, request *http.Request) { seen = request })
	call(t, r.url, "GET", "/v1/%73ervices/db?b=1&access_token=mine&a=%20&_method=DELETE",
		"Authorization", "Bearer mine", "X-Api-Key", "mine", "Cookie", "a=mine", "X-HTTP-Method-Override", "mine", "X-Original-URL", "/mine", "X-Kept", "yes")
	if seen.RequestURI != "/api/v1/services/db?b=1&a=%20" || seen.Header.Get("Authorization") != "Bearer "+token ||
		seen.Header.Get("X-Kept") != "yes" || strings.Contains(fmt.Sprint(seen.Header), "mine") {
		t.Fatalf("the upstream saw %s with %v", seen.RequestURI, seen.Header)
	}
}

func TestRemoteRefusesOtherRoutes(t *testing.T) {
	r := newRig(t, 0, func(http.ResponseWriter, *http.Request) {})
	for _, line := range []string{
		"DELETE /v1/services/db", "GET /v1/notes", "GET /v1/services/db/keys", "GET /v1/services/", "GET /v1/services/..", "GET /v1/services/%2e%2e",
		"GET /v1/services/../../admin", "GET /v1/services/a%2fb", "GET /v1/services/..;", "GET /v1//services/db", "GET /v1/services/%252e%252e", "get /v1/services/db",
	} {
		method, target, _ := strings.Cut(line, " ")
		if response, body := call(t, r.url, method, target); response.StatusCode != http.StatusForbidden || !strings.Contains(body, "Airlock: ") {
			t.Errorf("%s: %s %s", line, response.Status, body)
		}
	}
	if calls := r.journal.Calls(); r.reached.Load() != 0 || len(calls) != 12 || calls[0].Outcome != refused {
		t.Fatalf("%d calls reached the upstream; the journal has %v", r.reached.Load(), calls)
	}
}

func TestMaxCalls(t *testing.T) {
	r := newRig(t, 3, func(http.ResponseWriter, *http.Request) {})
	var body string
	for range maxRefusals + 10 {
		_, body = call(t, r.url, "GET", "/v1/services/db")
	}
	calls := r.journal.Calls()
	if r.reached.Load() != 3 || !strings.Contains(body, "max-calls of 3") || calls[len(calls)-1].Reason != "7 more calls were refused" {
		t.Fatalf("%d calls reached the upstream; the last got %s and is noted as %v", r.reached.Load(), body, calls[len(calls)-1])
	}
}

func TestMaxCallsHoldsUnderParallelCalls(t *testing.T) {
	r := newRig(t, 5, func(http.ResponseWriter, *http.Request) { time.Sleep(20 * time.Millisecond) })
	var callers sync.WaitGroup
	for range 40 {
		callers.Go(func() { call(t, r.url, "POST", "/v1/notes") })
	}
	if callers.Wait(); r.reached.Load() != 5 {
		t.Fatalf("%d calls reached the upstream", r.reached.Load())
	}
}

func TestEchoedCredentialStaysOutside(t *testing.T) {
	r := newRig(t, 0, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("X-Request-Id", request.Header.Get("Authorization"))
		w.Header().Set("Set-Cookie", "session=1")
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		fmt.Fprintf(packed, "you sent %s, range %q", request.Header.Get("Authorization"), request.Header.Get("Range"))
		packed.Close()
	})
	response, body := call(t, r.url, "GET", "/v1/services/db", "Accept-Encoding", "gzip", "Range", "bytes=0-20")
	file, _ := os.ReadFile(r.file)
	if body != "you sent Bearer "+strings.Repeat("*", len(token))+`, range ""` || len(response.Cookies()) > 0 || strings.Contains(fmt.Sprint(response.Header, string(file)), token) {
		t.Fatalf("%q with %v; journal %s", body, response.Header, file)
	}
}

func TestAnswerThatCannotBeSearchedIsWithheld(t *testing.T) {
	for _, codings := range [][]string{{"br"}, {"identity", "gzip"}} {
		r := newRig(t, 0, func(w http.ResponseWriter, _ *http.Request) { w.Header()["Content-Encoding"] = codings })
		if response, body := call(t, r.url, "GET", "/v1/services/db", "Accept-Encoding", "identity"); response.StatusCode != http.StatusBadGateway {
			t.Error(codings, response.Status, body)
		}
		if journal, _ := os.ReadFile(r.file); !strings.Contains(string(journal), "not passed on") {
			t.Errorf("the journal holds %s", journal)
		}
	}
}

func TestRedactionHoldsWhereverAStreamIsSplit(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{token, token[:5], token[5:], "m", "\n\n", "text"}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "pieces"), "")
		var chunks []io.Reader
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			chunks, rest = append(chunks, strings.NewReader(rest[:n])), rest[n:]
		}
		body := &redactedBody{ReadCloser: io.NopCloser(io.MultiReader(chunks...)), redactor: newRedactor(Credential{Value: token}, false)}
		var reader io.Reader = body
		if rapid.Bool().Draw(t, "slow") {
			reader = iotest.OneByteReader(body)
		}
		if got, _ := io.ReadAll(reader); string(got) != strings.ReplaceAll(text, token, strings.Repeat("*", len(token))) {
			t.Fatalf("%q became %q", text, got)
		}
	})
}

func TestRedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	r := newRig(t, 0, func(w http.ResponseWriter, request *http.Request) {
		http.Redirect(w, request, request.URL.Query().Get("to"), http.StatusFound)
	})
	for to, want := range map[string]string{elsewhere.URL + "/x": elsewhere.URL + "/x", "/api/admin": r.url + "/admin"} {
		if response, _ := call(t, r.url, "GET", "/v1/services/db?to="+to); response.Header.Get("Location") != want {
			t.Errorf("%s became %s", to, response.Header.Get("Location"))
		}
	}
}

func TestCallIsJournalledBeforeItIsSent(t *testing.T) {
	var r *rig
	var before []byte
	r = newRig(t, 0, func(w http.ResponseWriter, _ *http.Request) {
		before, _ = os.ReadFile(r.file)
		w.Header().Set("Location", "/notes/7")
		w.WriteHeader(http.StatusCreated)
	})
	call(t, r.url, "POST", "/v1/notes", "Idempotency-Key", "k1")
	after, _ := os.ReadFile(r.file)
	sample, err := os.ReadFile("testdata/journal-v1.jsonl")
	testkit.Must(t, err)
	if !bytes.Equal(after, sample) || bytes.Count(before, []byte("\n")) != 1 || !bytes.HasPrefix(after, before) {
		t.Fatalf("before:\n%safter:\n%s", before, after)
	}
	if read := ReadJournal("testdata/journal-v1.jsonl"); !slices.Equal(read, r.journal.Calls()) {
		t.Fatalf("the sample reads as %v", read)
	}
}

func TestNothingIsSentWithoutAJournal(t *testing.T) {
	r := newRig(t, 0, func(http.ResponseWriter, *http.Request) {})
	testkit.Must(t, os.Mkdir(r.file, 0o700))
	if response, _ := call(t, r.url, "POST", "/v1/notes"); response.StatusCode != http.StatusBadGateway || r.reached.Load() != 0 {
		t.Fatal(response.Status, r.reached.Load())
	}
}

func TestUnansweredWriteIsUnknown(t *testing.T) {
	r := newRig(t, 0, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	call(t, r.url, "POST", "/v1/notes", "Idempotency-Key", "k1")
	call(t, r.url, "GET", "/v1/services/db")
	if calls := r.journal.Calls(); calls[0].Outcome != unknown || calls[0].Reference != "Idempotency-Key: k1" || calls[1].Outcome != failed {
		t.Fatal(calls)
	}
}

// A write on a reused connection is not repeated, whatever its headers: the upstream may not honour them.
func TestWriteIsNeverSentTwice(t *testing.T) {
	r := newRig(t, 0, func(_ http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost {
			panic(http.ErrAbortHandler)
		}
	})
	call(t, r.url, "GET", "/v1/services/db")
	call(t, r.url, "POST", "/v1/notes", "Idempotency-Key", "k1")
	if r.reached.Load() != 2 {
		t.Fatalf("%d requests reached the upstream", r.reached.Load())
	}
}

// BenchmarkStreamedEvent times one event's way from the upstream, through the remote, to the client.
func BenchmarkStreamedEvent(b *testing.B) {
	next := make(chan struct{})
	r := newRig(b, 0, func(w http.ResponseWriter, _ *http.Request) {
		for w.(http.Flusher).Flush(); ; w.(http.Flusher).Flush() {
			if _, more := <-next; !more {
				return
			}
			fmt.Fprintln(w, "data: {}")
		}
	})
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/v1/services/events", nil)
	response, err := http.DefaultClient.Do(request)
	testkit.Must(b, err)
	defer response.Body.Close()
	defer close(next)
	for events := bufio.NewScanner(response.Body); b.Loop(); {
		if next <- struct{}{}; !events.Scan() {
			b.Fatal(events.Err())
		}
	}
}
