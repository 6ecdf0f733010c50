//go:build linux

package egress

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/netrule"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/remote"
	"github.com/airlock-action/airlock/internal/testkit"
)

func TestDenialsAreCountedOnOneLineWithTheirFix(t *testing.T) {
	n := open(t, allowing(config.Host{Name: "docs.test", Port: 443, To: serveHTTP(t, sayHello)}))
	for range 200 {
		if _, err := get(n.client(), "https://Other.test/"); err == nil {
			t.Fatal("an unlisted host answered")
		}
	}
	if _, err := get(n.client(), "http://docs.test/"); err == nil {
		t.Fatal("an unlisted port answered")
	}
	get(n.client(), "https://pypi.org/")
	want := []parcel.Connection{
		{Host: "docs.test", Port: 80, Count: 1, Reason: "not in the allowlist", Fix: "add `- docs.test:80` to networks.deps.allow"},
		{Host: "other.test", Count: 200, Reason: "not in the allowlist", Fix: "add `- other.test` to networks.deps.allow"},
		{Host: "pypi.org", Count: 1, Reason: "not in the allowlist", Fix: "add `- pypi` to networks.deps.allow"},
	}
	if got := n.Activity().Connections; !slices.Equal(got, want) {
		t.Fatalf("got %+v", got)
	}
}

func TestAttemptsOnRawAddressesAreCounted(t *testing.T) {
	n := open(t, Config{})
	// Connecting a UDP socket only asks the kernel for a route, and sends nothing.
	attempt := func() {
		if _, err := n.dialInside(t.Context(), "udp", "192.0.2.1:443"); !errors.Is(err, syscall.ENETUNREACH) {
			t.Fatal(err)
		}
	}
	attempt()
	withdraw := n.Rehearse()
	attempt()
	withdraw()
	attempt()
	testkit.Must(t, n.Close())
	if lines := n.Activity().Connections; len(lines) != 1 || lines[0].Allowed || lines[0].Count != 2 || !strings.Contains(lines[0].Fix, "to:") {
		t.Fatalf("%+v", lines)
	}
}

func TestCallingARemoteOverHTTPSNamesTheFix(t *testing.T) {
	n := open(t, Config{Remotes: []config.Remote{{Name: "api", Upstream: "http://" + serveHTTP(t, sayHello), Allow: []string{"GET /"}}}})
	get(n.client(), "https://api.airlock.internal/")
	if lines := n.Activity().Connections; len(lines) != 1 || lines[0].Fix != "call it as http://api.airlock.internal" {
		t.Fatalf("%+v", lines)
	}
}

func TestAShortCredentialIsNamedInTheRecord(t *testing.T) {
	outside := Outside{Credentials: map[string]string{"SHORT": "test", "BRIEF": "s3cret", "LONG": "made-up-token"}}
	limitations := open(t, Config{Outside: outside}).Limitations()
	if !slices.Equal(outside.Secrets(), []string{"made-up-token", "s3cret"}) || len(limitations) != 1 || !strings.HasSuffix(limitations[0], ": SHORT.") {
		t.Fatal(outside.Secrets(), limitations)
	}
}

func TestAFloodOfNamesLeavesABoundedRecord(t *testing.T) {
	n := open(t, Config{})
	for i := range maxDecisions + 50 {
		n.dialInside(t.Context(), "tcp", fmt.Sprintf("host%d.test:443", i))
	}
	if lines := n.Activity().Connections; len(lines) != maxDecisions+1 || lines[0].Count != 50 {
		t.Fatalf("%d lines, the first %+v", len(lines), lines[0])
	}
}

func TestTheTaskKeepsItsPorts(t *testing.T) {
	n := open(t, allowing(config.Host{Name: "dep.test", Port: 80, To: serveHTTP(t, sayHello)}))
	n.mustDial(t, "dep.test:80")
	for _, port := range []string{"53", "80", "443", "5432", "8080"} {
		var listener net.Listener
		testkit.Must(t, n.Do(func() (err error) {
			if datagrams, err := net.ListenPacket("udp4", "0.0.0.0:"+port); err != nil || datagrams.Close() != nil {
				return err
			}
			listener, err = net.Listen("tcp4", "0.0.0.0:"+port)
			return err
		}))
		defer listener.Close()
		go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "own") }))
	}
	own, _ := get(n.client(), "http://127.0.0.1/")
	if outside, err := get(n.client(), "http://dep.test/"); own != "own" || outside != "hello" {
		t.Fatal(own, outside, err)
	}
}

func TestNamesThatLeadToPrivateAddressesAreRefused(t *testing.T) {
	names := map[string]string{"a.site.test": "1.2.3.4", "b.site.test": "10.0.0.1", "c.site.test": "169.254.169.254", "metadata.test": "169.254.169.254"}
	var reached atomic.Int64
	server := serveHTTP(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	n := openOn(t, allowing(config.Host{Name: "*.site.test", Port: 80}, config.Host{Name: "d.site.test", Port: 80, To: "metadata.test:80"}), names, server)
	for _, label := range []string{"a", "b", "c", "d"} {
		get(n.client(), "http://"+label+".site.test/")
	}
	lines := n.Activity().Connections
	if reached.Load() != 1 || !lines[0].Allowed || !strings.Contains(lines[1].Fix, "to:") ||
		!strings.Contains(lines[2].Reason, "never") || !strings.Contains(lines[3].Reason, "never") || lines[3].Allowed {
		t.Fatalf("%d requests arrived: %+v", reached.Load(), lines)
	}
}

func TestOneBadAddressRefusesTheName(t *testing.T) {
	good, own := netip.MustParseAddr("1.2.3.4"), netip.MustParseAddr("1.2.3.5")
	for _, bad := range []netip.Addr{own, netip.MustParseAddr("::ffff:127.0.0.1")} {
		if vet([]netip.Addr{good, bad}, []netip.Addr{own}, netrule.Public) == nil {
			t.Errorf("%s passed", bad)
		}
	}
	testkit.Must(t, vet([]netip.Addr{good}, []netip.Addr{own}, netrule.Public))
}

func TestADeadAddressDoesNotStallAName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		working, _ := net.Pipe()
		d := &dialer{connect: func(ctx context.Context, _, target string) (net.Conn, error) {
			switch target {
			case "1.2.3.1:80":
				<-ctx.Done()
			case "1.2.3.3:80":
				return working, nil
			}
			return nil, errors.New("refused")
		}}
		began := time.Now()
		conn, err := d.race(t.Context(), []netip.Addr{netip.MustParseAddr("1.2.3.1"), netip.MustParseAddr("1.2.3.2"), netip.MustParseAddr("1.2.3.3")}, "80")
		if conn != working || time.Since(began) != attemptDelay {
			t.Fatal(err, time.Since(began))
		}
	})
}

func TestASilentNameServerDoesNotStallAProxy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, reached := newDialer(Outside{Proxy: Proxy{HTTPS: "http://proxy.test:3128"}}), errors.New("the proxy was dialled in time")
		d.lookup = func(ctx context.Context, _, _ string) ([]netip.Addr, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		d.connect = func(ctx context.Context, _, _ string) (net.Conn, error) { return nil, cmp.Or(ctx.Err(), reached) }
		began := time.Now()
		for range 5 {
			if _, err := d.dial(t.Context(), "far.test:443", netrule.Public); !errors.Is(err, reached) {
				t.Fatal(err)
			}
		}
		if d.isPrivate(t.Context(), "far.test") || time.Since(began) != proxiedLookupTimeout {
			t.Fatal(time.Since(began))
		}
	})
}

func TestLearningAllowsOnlyPublicHosts(t *testing.T) {
	names := map[string]string{"new.test": "1.2.3.4", "intranet.test": "10.0.0.1", "api.test": "1.2.3.4"}
	settings := Config{Learn: true, Remotes: []config.Remote{{Name: "api", Upstream: "http://api.test", Allow: []string{"GET /one"}}}}
	n := openOn(t, settings, names, serveHTTP(t, sayHello))
	for url, works := range map[string]bool{"http://new.test": true, "http://new.test:443": true, "http://intranet.test": false, "http://api.test/two": false} {
		if _, err := get(n.client(), url); (err == nil) != works {
			t.Errorf("%s: %v", url, err)
		}
	}
	if items := Learned(n.Activity().Connections); !slices.Equal(items, []string{"new.test", "new.test:80"}) {
		t.Fatal(items)
	}
}

func TestServerMaySpeakFirstAndClientMayHalfClose(t *testing.T) {
	server := serveTCP(t, func(conn *net.TCPConn) {
		fmt.Fprintln(conn, "welcome")
		io.CopyN(conn, conn, int64(len("ping")))
		size, _ := io.Copy(io.Discard, conn)
		fmt.Fprint(conn, size)
	})
	settings := allowing(config.Host{Name: "mail.test", Port: 25, To: server})
	settings.Services = []Service{{Name: "db", Port: 5432, Dial: func(context.Context) (net.Conn, error) { return net.Dial("tcp", server) }}}
	n := open(t, settings)
	for _, target := range []string{"mail.test:25", "db:5432"} {
		conn := n.mustDial(t, target)
		greeting, echo := make([]byte, len("welcome\n")), make([]byte, len("ping"))
		io.ReadFull(conn, greeting)
		fmt.Fprint(conn, "ping")
		io.ReadFull(conn, echo)
		conn.Write(make([]byte, 1<<20))
		conn.CloseWrite()
		if rest, err := io.ReadAll(conn); string(slices.Concat(greeting, echo, rest)) != "welcome\nping1048576" {
			t.Fatalf("%s: %q %q %q %v", target, greeting, echo, rest, err)
		}
	}
}

// Each event is sent only once the one before it has arrived, so any buffering would hang.
func TestTenEventStreamsAreUnbufferedAndUncut(t *testing.T) {
	var turns sync.Map
	server := serveHTTP(t, func(w http.ResponseWriter, request *http.Request) {
		turn, _ := turns.Load(request.URL.Path)
		for event := range turn.(chan int) {
			fmt.Fprintf(w, "data: %d\n\n", event)
			w.(http.Flusher).Flush()
		}
	})
	settings := allowing(config.Host{Name: "events.test", Port: 80, To: server})
	settings.Remotes = []config.Remote{{Name: "events", Upstream: "http://" + server, Allow: []string{"GET /**"}, Credential: &config.Credential{Env: "KEY", Header: "X-Key"}}}
	settings.Outside.Credentials = map[string]string{"KEY": "data-made-up-key"}
	n := open(t, settings)
	var streams sync.WaitGroup
	for _, host := range []string{"events.test", "events." + remote.Domain} {
		for i := range 10 {
			path, turn := fmt.Sprint("/", host, i), make(chan int, 1)
			turns.Store(path, turn)
			conn := n.mustDial(t, host+":80")
			fmt.Fprintf(conn, "GET %s HTTP/1.0\r\nHost: %s\r\n\r\n", path, host)
			if i == 0 {
				conn.CloseWrite()
			}
			streams.Go(func() {
				defer close(turn)
				lines := bufio.NewScanner(conn)
				for event := range 5 {
					if i == 1 && event == 3 {
						time.Sleep(*silence)
					}
					for turn <- event; lines.Text() != fmt.Sprint("data: ", event); {
						if !lines.Scan() {
							t.Errorf("%s was cut at event %d: %v", path, event, lines.Err())
							return
						}
					}
				}
			})
		}
	}
	streams.Wait()
}

func TestConnectionsPastTheCapAreRefused(t *testing.T) {
	server := serveTCP(t, func(conn *net.TCPConn) {
		conn.Write([]byte{1})
		conn.Read(make([]byte, 1))
	})
	n := open(t, allowing(config.Host{Name: "many.test", Port: 9000, To: server}))
	address, _ := n.book.address("many.test")
	greeted := func() (net.Conn, bool) {
		conn, err := n.dialInside(t.Context(), "tcp", address.String()+":9000")
		if err == nil {
			t.Cleanup(func() { conn.Close() })
			_, err = conn.Read(make([]byte, 1))
		}
		return conn, err == nil
	}
	var last net.Conn
	for i := range MaxConnections + 1 {
		conn, works := greeted()
		if works != (i < MaxConnections) {
			t.Fatalf("connection %d: %v", i+1, works)
		} else if works {
			last = conn
		}
	}
	if line := n.Activity().Connections[0]; line.Reason != "more than 2048 connections were open at once" {
		t.Fatal(line)
	}
	last.Close()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, works := greeted(); works {
			return
		}
	}
	t.Fatal("a closed connection made no room")
}

func TestRehearsalLeavesNoGrantAndNoTrace(t *testing.T) {
	n := open(t, Config{})
	withdraw := n.Rehearse(config.Host{Name: "canary.test", Port: 80, To: serveHTTP(t, sayHello)})
	_, err := get(n.client(), "http://canary.test/")
	testkit.Must(t, err)
	kept := n.mustDial(t, "canary.test:80")
	get(n.client(), "http://other.test/")
	if withdraw(); len(n.Activity().Connections) > 0 {
		t.Fatal(n.Activity())
	}
	if _, err := kept.Read(make([]byte, 1)); err == nil {
		t.Fatal("a connection outlived its grant")
	}
	if _, err := get(n.client(), "http://"+kept.RemoteAddr().String()); err == nil || n.Activity().Connections[0].Allowed {
		t.Fatal("an address outlived its grant")
	}
}

func TestClosingEndsConnectionsAndLeavesAWriteUnknown(t *testing.T) {
	arrived := make(chan struct{})
	server := serveHTTP(t, func(_ http.ResponseWriter, request *http.Request) {
		close(arrived)
		<-request.Context().Done()
	})
	n := open(t, Config{Remotes: []config.Remote{{Name: "notes", Upstream: "http://" + server, Allow: []string{"POST /notes"}}}})
	conn := n.mustDial(t, "notes.airlock.internal:80")
	fmt.Fprint(conn, "POST /notes HTTP/1.1\r\nHost: notes.airlock.internal\r\nIdempotency-Key: k1\r\n\r\n")
	<-arrived
	testkit.Must(t, n.Close())
	io.ReadAll(conn)
	if calls := n.Activity().Calls; len(calls) != 1 || calls[0].Outcome != "unknown" || calls[0].Reference != "Idempotency-Key: k1" {
		t.Fatal(calls)
	}
}

func TestProxyComesAfterTheAllowlist(t *testing.T) {
	origin, asked := serveHTTP(t, sayHello), make(chan string, 10)
	user := url.UserPassword("runner", "made-up-p@ssword")
	proxy := serveTCP(t, func(conn *net.TCPConn) {
		request, _ := http.ReadRequest(bufio.NewReader(conn))
		asked <- fmt.Sprint(request.Method, " ", request.Host, " ", request.Header.Get("Proxy-Authorization") == "Basic "+basic(user))
		upstream, _ := net.Dial("tcp", origin)
		defer upstream.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(upstream, conn)
		io.Copy(conn, upstream)
	})
	settings := allowing(config.Host{Name: "*.site.test", Port: 8080})
	settings.Outside.Proxy = Proxy{HTTPS: "http://" + user.String() + "@" + proxy, Except: "direct.site.test"}
	n := openOn(t, settings, map[string]string{"inner.site.test": "10.0.0.1", "direct.site.test": "1.2.3.4"}, origin)
	for name, works := range map[string]bool{"far.site.test": true, "direct.site.test": true, "inner.site.test": false, "other.test": false} {
		if _, err := get(n.client(), "http://"+name+":8080/"); (err == nil) != works {
			t.Errorf("%s: %v", name, err)
		}
	}
	if first := <-asked; first != "CONNECT far.site.test:8080 true" || len(asked) > 0 {
		t.Fatalf("the proxy saw %q and %d more", first, len(asked))
	}
	if strings.Contains(fmt.Sprintf("%s %s %s", n.Env(), n.Files(), n.Limitations()), "made-up") || !slices.Contains(settings.Outside.Secrets(), "made-up-p@ssword") {
		t.Fatal("the password is visible, or is not among the secrets")
	}
}

func TestPublicRegistryCannotRedirectToAPrivateAddress(t *testing.T) {
	server := serveHTTP(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Host == "registry.test" {
			http.Redirect(w, request, "http:/"+request.URL.Path, http.StatusFound)
		}
	})
	settings := Config{Network: config.Network{Presets: []string{"npm"}}}
	settings.Outside.Presets = map[string]Preset{"npm": {Registries: []remote.Registry{{Preset: "npm", URL: "http://registry.test"}}}}
	n := openOn(t, settings, map[string]string{"registry.test": "1.2.3.4", "storage.test": "1.2.3.5", "intranet.test": "10.0.0.1"}, server)
	for url, works := range map[string]bool{"http://registry.test/storage.test": true, "http://registry.test/intranet.test": false, "http://storage.test": false} {
		if _, err := get(n.client(), url); (err == nil) != works {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestAnUntrustedUpstreamGetsNothing(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request arrived") }))
	defer server.Close()
	n := open(t, Config{Remotes: []config.Remote{{Name: "api", Upstream: server.URL, Allow: []string{"GET /"}}}})
	if _, err := get(n.client(), "http://api.airlock.internal/"); !strings.HasPrefix(fmt.Sprint(err), "403") || !strings.Contains(err.Error(), caFileVariable) {
		t.Fatal(err)
	}
}
