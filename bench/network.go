//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"time"

	"github.com/airlock-action/airlock/internal/run/egress"
)

const (
	streamedEvents = 300
	eventPause     = 2 * time.Millisecond
)

// serve starts the test host on loopback.
func serve() *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/ok/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	mux.HandleFunc("/gibibyte", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(1<<30))
		chunk := make([]byte, 1<<20)
		for range 1 << 10 {
			_, _ = w.Write(chunk)
		}
	})
	mux.HandleFunc("/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for range streamedEvents {
			time.Sleep(eventPause)
			fmt.Fprintf(w, "data: %d\n\n", time.Now().UnixNano())
			_ = http.NewResponseController(w).Flush()
		}
	})
	return httptest.NewServer(mux)
}

// throughBoth times curl in Airlock's sandbox and in srt's. A quarter of the time is four times the rate.
func (l *lab) throughBoth(work, flags, path string) {
	server := serve()
	defer server.Close()
	address := server.Listener.Addr().String()
	// Without --noproxy, curl would pass by srt's proxy for a loopback address.
	curl := func(host string) []string {
		return clocked(fmt.Sprintf("curl -sSf --fail-early --noproxy '' %s 'http://%s%s'", flags, host, path))
	}
	got := inTurn(l.slowRuns(),
		l.byItsOwnClock(l.task(l.small(), l.exec(l.taskFile("served", allowlist(address)), curl("bench.test")...)...)),
		l.byItsOwnClock(l.task(l.small(), l.srt(address, curl(address)...)...)))
	l.ratio(work, got[0], "`srt`", got[1], 0.25)
}

func downloadRow(l *lab) { l.throughBoth("download 1 GiB from an allowed host", "", "/gibibyte") }

func connectionsRow(l *lab) {
	l.throughBoth("1,000 new connections to an allowed host", "-H 'Connection: close'", "/ok/[1-1000]")
}

// withClient returns a task's mounts that show this program at /client/bench.
func (l *lab) withClient() string {
	self, err := os.Executable()
	l.check(err)
	l.run(l.dir, "install", "-D", self, l.path("client/bench"))
	return fmt.Sprintf("mounts:\n  client:\n    read: [{from: %q, to: /client}]\n", l.path("client"))
}

func streamRow(l *lab) {
	server := serve()
	defer server.Close()
	config := l.taskFile("stream", l.withClient()+fmt.Sprintf("matrix: {mounts: [client]}\nremotes:\n  events: {upstream: %q, allow: [GET /events]}\n", server.URL))
	got := inTurn(l.slowRuns(),
		l.byItsOwnClock(l.task(l.small(), l.exec(config, "/client/bench", clientCommand, "delay", "http://events.airlock.internal/events")...)),
		l.byItsOwnClock(l.task(l.dir, l.path("client/bench"), clientCommand, "delay", server.URL+"/events")))
	l.within("delay that a remote adds to a streamed event", got[0].time-got[1].time, time.Millisecond)
}

func openConnectionsRow(l *lab) {
	server := serve()
	defer server.Close()
	config := l.taskFile("open", l.withClient()+fmt.Sprintf(
		"networks:\n  listed:\n    allow: [{host: bench.test, port: 80, to: %q}]\nmatrix: {network: [listed], mounts: [client]}\n", server.Listener.Addr()))
	hold := func(wanted int) (s sample, held int) {
		s = l.run(l.small(), l.exec(config, "/client/bench", clientCommand, "hold", strconv.Itoa(wanted))...)
		_, err := fmt.Sscan(s.stdout, &held)
		l.check(err)
		return s, held
	}
	s, held := hold(1000)
	if held != 1000 {
		l.check(fmt.Errorf("only %d of 1,000 connections were served", held))
	}
	l.memory("1,000 open connections, peak memory", s, 150)
	const beyond = egress.MaxConnections + 100
	_, held = hold(beyond)
	l.line(fmt.Sprintf("connections served, of %d at once", beyond), strconv.Itoa(held), "", "", fmt.Sprint("≤ ", egress.MaxConnections), holds(held <= egress.MaxConnections))
}
