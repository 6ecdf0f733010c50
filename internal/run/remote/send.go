//go:build linux

package remote

import (
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/airlock-action/airlock/internal/parcel"
)

// outbound builds the upstream's request, with the remote's credential and none of the client's.
func (r *Remote) outbound(request *http.Request, path string) *http.Request {
	out := request.Clone(request.Context())
	target := *r.upstream
	target.RawPath = r.upstream.EscapedPath() + path
	target.Path, _ = url.PathUnescape(target.RawPath) // both halves were escaped here
	target.RawQuery = cleanQuery(r.upstream.RawQuery, request.URL.RawQuery)
	out.URL, out.Host, out.RequestURI, out.Close, out.Trailer = &target, "", "", false, nil
	if out.ContentLength == 0 {
		out.Body = nil
	}
	dropHopHeaders(out.Header)
	for name := range out.Header {
		if withheldHeader(name) {
			delete(out.Header, name)
		}
	}
	r.spec.Credential.addTo(out.Header)
	return out
}

// withheldHeader names headers that carry a credential, that make a server act on another method
// or path than the checked one, or that would let an echoed secret come back packed or in pieces.
func withheldHeader(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	parts := []string{"authorization", "api-key", "apikey", "cookie", "method", "forwarded", "x-original-", "x-rewrite-"}
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) }) ||
		slices.Contains([]string{"private-token", "job-token", "x-auth-token", "x-access-token", "accept-encoding", "range", "if-range"}, name)
}

// cleanQuery drops parameters that carry a credential or override the method, and keeps the rest as they were spelt.
func cleanQuery(fixed, query string) string {
	withheld := []string{"_method", "$httpmethod", "x-http-method-override", "access_token", "private_token", "api_key", "api-key", "apikey"}
	kept := slices.DeleteFunc(strings.Split(strings.ReplaceAll(query, ";", "%3B"), "&"), func(pair string) bool {
		raw, _, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(raw)
		return err != nil || slices.Contains(withheld, strings.ToLower(name))
	})
	return strings.Trim(fixed+"&"+strings.Join(kept, "&"), "&")
}

// send journals a call, sends it, and journals how it ended.
func (r *Remote) send(out *http.Request, call parcel.Call) (*http.Response, error) {
	call.Outcome, call.Reason = unknown, "sent, and not answered; the upstream may have acted on it"
	call.Reference = references(out.Header, "Idempotency-Key", "X-Request-Id")
	number, err := r.journal.begin(call)
	if err != nil {
		call.Outcome, call.Reason = failed, "not sent, because the journal could not be written"
		r.journal.finish(number, call)
		return nil, fmt.Errorf("%s: %w", call.Reason, err)
	}
	// Go repeats a write that has one of these headers in its usual spelling, though the upstream may not honour it.
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, has := out.Header[name]; has {
			delete(out.Header, name)
			out.Header[strings.ToLower(name)] = values
		}
	}
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := r.transport.RoundTrip(out.WithContext(httptrace.WithClientTrace(out.Context(), trace)))
	switch {
	case err == nil:
		call.Outcome, call.Status, call.Reason = answered, response.StatusCode, ""
		given := references(response.Header, "Request-Id", "X-Request-Id", "X-Github-Request-Id", "X-Amzn-Requestid", "Location")
		call.Reference = r.redactor.text(strings.Trim(call.Reference+"; "+given, "; "))
		if err = r.redactor.answer(response); err != nil {
			call.Reason = "not passed on: " + err.Error()
			_ = response.Body.Close()
		}
	case !connected.Load() || isRead(out.Method):
		call.Outcome, call.Reason = failed, r.redactor.text(err.Error())
	}
	r.journal.finish(number, call)
	if err != nil {
		return nil, fmt.Errorf("the remote %s failed: %w", r.spec.Name, err)
	}
	return response, nil
}

func isRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }

func references(header http.Header, names ...string) string {
	var found []string
	for _, name := range names {
		if value := header.Get(name); value != "" {
			found = append(found, name+": "+value)
		}
	}
	return strings.Join(found, "; ")
}
