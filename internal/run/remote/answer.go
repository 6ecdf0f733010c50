//go:build linux

package remote

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
)

// Refusal is an answer of Airlock's own.
type Refusal struct {
	Status int
	Reason string
}

func forbidden(reason string) *Refusal { return &Refusal{Status: http.StatusForbidden, Reason: reason} }

// failureStatus tells a fault that will not pass from one that may: agents retry a 502 for minutes.
func failureStatus(err error) int {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return http.StatusForbidden
	}
	return http.StatusBadGateway
}

// write answers in the shape that the SDKs of all three model providers show to their user.
func (r *Refusal) write(w http.ResponseWriter) {
	type detail struct {
		Type    string `json:"type"`
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	w.Header().Set("Content-Type", "application/json")
	if r.Status < http.StatusInternalServerError {
		w.Header().Set("X-Should-Retry", "false")
	}
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(struct {
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{"permission_error", r.Status, "Airlock: " + r.Reason}})
}

// dropHopHeaders removes what concerns one connection only, upgrades included.
func dropHopHeaders(header http.Header) {
	for name := range strings.SplitSeq(strings.Join(header.Values("Connection"), ","), ",") {
		header.Del(strings.TrimSpace(name))
	}
	for _, name := range []string{"Connection", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect"} {
		header.Del(name)
	}
}

// relay passes a response on as it arrives, and shows its body to the observer.
func relay(w http.ResponseWriter, response *http.Response, observer io.Writer) {
	dropHopHeaders(response.Header)
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	client := flushingWriter{w}
	_, _ = client.Write(nil)
	if _, err := io.Copy(io.MultiWriter(observer, client), response.Body); err != nil {
		panic(http.ErrAbortHandler) // a cut answer must not look complete
	}
}

type flushingWriter struct{ to http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, _ := f.to.Write(p) // Flush reports a client that has gone
	return max(n, len(p)), http.NewResponseController(f.to).Flush()
}
