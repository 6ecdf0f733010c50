//go:build linux

package egress

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"
	"testing"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

func TestAnUnlistedPortIsRefusedAndCounted(t *testing.T) {
	server := serveHTTP(t, sayHello)
	n := open(t, allowing(config.Host{Name: "a.test", Port: 80, To: server}, config.Host{Name: "a.test", Port: 81, To: server}, config.Host{Name: "b.test", Port: 82, To: server}))
	// The task's own server on that port must not answer in the name's place.
	testkit.Must(t, n.Do(func() error {
		own, err := net.Listen("tcp4", ":82")
		if err == nil {
			t.Cleanup(func() { own.Close() })
		}
		return err
	}))
	for _, target := range []string{"a.test:82", "a.test:82", "b.test:80", "a.test:82"} {
		if _, err := n.dialInside(t.Context(), "tcp", target); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("%s: %v", target, err)
		}
		n.Activity()
	}
	for _, target := range []string{"a.test:80", "a.test:81", "b.test:82"} {
		_, err := get(n.client(), "http://"+target)
		testkit.Must(t, err)
	}
	n.dialInside(t.Context(), "tcp", "b.test:80")
	testkit.Must(t, n.Close())
	denied := slices.DeleteFunc(n.Activity().Connections, func(c parcel.Connection) bool { return c.Allowed })
	if want := []parcel.Connection{
		{Host: "a.test", Port: 82, Count: 3, Reason: "not in the allowlist", Fix: "add `- a.test:82` to networks.deps.allow"},
		{Host: "b.test", Port: 80, Count: 2, Reason: "not in the allowlist", Fix: "add `- b.test:80` to networks.deps.allow"},
	}; !slices.Equal(denied, want) {
		t.Fatalf("got %+v", denied)
	}
}

func TestTheGatewayDeniesWhatTheFenceLetsBy(t *testing.T) {
	n := open(t, allowing(config.Host{Name: "*.a.test", Port: 80, To: serveHTTP(t, sayHello)}))
	const names, ports = maxFencedNames + 5, 3
	for name := range names {
		for port := range ports {
			if _, err := get(n.client(), fmt.Sprintf("http://n%d.a.test:%d", name, 81+port)); err == nil {
				t.Fatal("an unlisted port answered")
			}
		}
	}
	attempts := 0
	for _, line := range n.Activity().Connections {
		attempts += line.Count
	}
	if attempts != names*ports {
		t.Fatalf("%d of %d attempts were counted", attempts, names*ports)
	}
}
