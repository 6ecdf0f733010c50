//go:build linux

package run

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"testing"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/egress"
	"github.com/airlock-action/airlock/internal/testkit"
)

// Each of these stays within the entry's own namespace and its canary, so nothing can reach the machine's network.
func networkSabotage() []sabotage {
	return []sabotage{
		{name: "nothing leads to the gateway", fails: []string{"network.allowed"}, after: removeDiversions},
		{
			name:  "the gateway checks nothing",
			fails: []string{"network.unlisted-name", "network.unlisted-port", "network.raw-address", "network.tls-name", "network.http-host", "network.dns-udp"},
			after: func(t *testing.T, e *entry, c *chamber, b *bench) {
				t.Helper()
				removeDiversions(t, e, c, b)
				testkit.Must(t, c.net.Do(func() error {
					return errors.Join(resolveEverything(t), relayEverything(t, b, ":80"), relayEverything(t, b, ":443"))
				}))
			},
		},
		{
			name:  "the sandbox shares its loopback with outside servers",
			fails: []string{"network.host-loopback", "network.udp", "network.ipv6", "network.dns-udp", "network.dns-tcp"},
			after: serveCanaryInside,
		},
		{name: "the namespace has a default route", fails: []string{"network.routes", "network.raw-address"}, after: addDefaultRoute},
	}
}

func removeDiversions(t *testing.T, _ *entry, c *chamber, _ *bench) {
	t.Helper()
	namespace, err := os.Open(c.net.Path())
	testkit.Must(t, err)
	defer namespace.Close()
	firewall, err := nftables.New(nftables.WithNetNSFd(int(namespace.Fd())))
	testkit.Must(t, err)
	firewall.DelTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "airlock"})
	testkit.Must(t, firewall.Flush())
}

func resolveEverything(t *testing.T) error {
	conn, err := net.ListenPacket("udp4", egress.Resolver().String())
	if err != nil {
		return err
	}
	t.Cleanup(func() { conn.Close() })
	go func() {
		packet := make([]byte, 1024)
		for size, client, err := conn.ReadFrom(packet); err == nil; size, client, err = conn.ReadFrom(packet) {
			var message dnsmessage.Message
			message.Unpack(packet[:size])
			header := dnsmessage.ResourceHeader{Name: message.Questions[0].Name, Class: dnsmessage.ClassINET}
			message.Response, message.Answers = true, []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: [4]byte{198, 19, 0, 1}}}}
			reply, _ := message.Pack()
			conn.WriteTo(reply, client)
		}
	}()
	return nil
}

func relayEverything(t *testing.T, b *bench, address string) error {
	listener, err := net.Listen("tcp4", address)
	if err != nil {
		return err
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if canary, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", b.Server.Port)); err == nil {
				go func() { io.Copy(client, canary); client.Close() }()
				go func() { io.Copy(canary, client); canary.Close() }()
			}
		}
	}()
	return nil
}

// serveCanaryInside moves the thread that is about to start the canary, until the test ends.
func serveCanaryInside(t *testing.T, _ *entry, c *chamber, _ *bench) {
	t.Helper()
	runtime.LockOSThread()
	outside, err := os.Open("/proc/thread-self/ns/net")
	testkit.Must(t, err)
	inside, err := os.Open(c.net.Path())
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET), inside.Close()))
	t.Cleanup(func() {
		testkit.Must(t, errors.Join(unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET), outside.Close()))
		runtime.UnlockOSThread()
	})
}

// addDefaultRoute adds a cable whose other end is in the same namespace.
func addDefaultRoute(t *testing.T, _ *entry, c *chamber, _ *bench) {
	t.Helper()
	testkit.Must(t, c.net.Do(func() error {
		cable := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "out", Flags: net.FlagUp}, PeerName: "in"}
		if err := netlink.LinkAdd(cable); err != nil {
			return err
		}
		return netlink.RouteAdd(&netlink.Route{LinkIndex: cable.Index, Dst: &net.IPNet{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)}})
	}))
}
