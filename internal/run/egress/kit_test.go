//go:build linux

package egress

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/testkit"
)

var silence = flag.Duration("silence", time.Second, "how long one event stream stays silent, up to 4m")

// openOn makes a network whose outside is made up: names resolve from the table, and a
// connection to anything but loopback goes to the given server instead. No packet leaves.
func openOn(t testing.TB, settings Config, names map[string]string, server string) *Network {
	t.Helper()
	d := newDialer(settings.Outside)
	d.lookup = func(_ context.Context, _, name string) ([]netip.Addr, error) {
		address, err := netip.ParseAddr(names[name])
		return []netip.Addr{address}, err
	}
	d.connect = func(ctx context.Context, _, target string) (net.Conn, error) {
		if !netip.MustParseAddrPort(target).Addr().IsLoopback() {
			target = server
		}
		return new(net.Dialer).DialContext(ctx, "tcp", target)
	}
	n, err := openWith(t.Context(), settings, d)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, n.Close()) })
	return n
}

func open(t testing.TB, settings Config) *Network { return openOn(t, settings, nil, "") }

func allowing(hosts ...config.Host) Config {
	return Config{Network: config.Network{Name: "deps", Hosts: hosts}}
}

// dialInside connects as a program in the sandbox would, through the sandbox's own resolver.
func (n *Network) dialInside(ctx context.Context, transport, target string) (conn net.Conn, err error) {
	name, port, _ := net.SplitHostPort(target)
	if !isAddress(name) {
		resolver := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, transport, _ string) (net.Conn, error) {
			return n.dialInside(ctx, transport, Resolver().String())
		}}
		addresses, err := resolver.LookupHost(ctx, name+".")
		if err != nil {
			return nil, err
		}
		name = addresses[0]
	}
	err = n.Do(func() (err error) {
		if conn, err = net.Dial(transport, net.JoinHostPort(name, port)); err == nil {
			err = conn.SetDeadline(time.Now().Add(5 * time.Minute))
		}
		return err
	})
	return conn, err
}

func (n *Network) mustDial(t testing.TB, target string) *net.TCPConn {
	t.Helper()
	conn, err := n.dialInside(t.Context(), "tcp", target)
	testkit.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.(*net.TCPConn)
}

func (n *Network) client() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: n.dialInside, DisableKeepAlives: true}}
}

func get(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.Join(err, fmt.Errorf("%s: %s", response.Status, body))
	}
	return string(body), err
}

func serveTCP(t testing.TB, handle func(*net.TCPConn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn.(*net.TCPConn))
			}()
		}
	}()
	return listener.Addr().String()
}

func serveHTTP(t testing.TB, handler http.HandlerFunc) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	server := &http.Server{Handler: handler}
	t.Cleanup(func() { server.Close() })
	go server.Serve(listener)
	return listener.Addr().String()
}

func sayHello(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }
