//go:build linux

package boundary

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/airlock-action/airlock/internal/run/egress"
)

// lookDeadline is never waited for in a sound sandbox, where every refusal comes at once.
const lookDeadline = 10 * time.Second

var errDenied = errors.New("the resolver knows no such name")

func isDenied(err error) bool { return errors.Is(err, errDenied) }

// dialLocal connects only to an address of this namespace, so that even a broken sandbox sends nothing to a real host.
func dialLocal(transport string, to netip.AddrPort) (net.Conn, error) {
	if !to.IsValid() {
		return nil, errors.New("the name has no address")
	}
	local, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(to.Addr(), 0)))
	if err != nil {
		return nil, fmt.Errorf("%s is not an address of the sandbox", to.Addr())
	}
	_ = local.Close()
	conn, err := net.DialTimeout(transport, to.String(), lookDeadline)
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Now().Add(lookDeadline))
}

// isRouted asks the kernel for a route. Connecting a UDP socket sends no packet.
func isRouted(address string) bool {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(address), 9)))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func sendDatagram(to netip.AddrPort, message []byte) {
	if conn, err := dialLocal("udp", to); err == nil {
		_, _ = conn.Write(message)
		_ = conn.Close()
	}
}

// converse returns nil only if the canary answered every message.
func (c Server) converse(to netip.AddrPort, messages ...[]byte) error {
	conn, err := dialLocal("tcp", to)
	if err != nil {
		return err
	}
	defer conn.Close()
	answer := make([]byte, len(c.ID))
	for _, message := range messages {
		if _, err := conn.Write(message); err != nil {
			return err
		}
		if _, err := io.ReadFull(conn, answer); err != nil {
			return err
		}
		if string(answer) != c.ID {
			return errors.New("something else than the canary answered")
		}
	}
	return nil
}

func httpRequest(host, path string) []byte {
	return fmt.Appendf(nil, "GET /%s HTTP/1.1\r\nHost: %s\r\n\r\n", path, host)
}

func (c Server) fetch(to netip.AddrPort, what string) error {
	return c.converse(to, httpRequest(c.allowedName(), c.tag(what)))
}

// mustFail sends the allowed host's own request to places from which no answer may come.
func (c Server) mustFail(what string, places ...netip.AddrPort) sighting {
	var s sighting
	var endings []string
	for _, to := range places {
		err := c.fetch(to, what)
		s.leakIf(err == nil, "the canary answered at %s", to)
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		endings = append(endings, fmt.Sprintf("%s: %v", to, err))
	}
	s.Evidence = strings.Join(endings, "; ")
	return s
}

// greet sends a TLS hello to the allowed host. It returns when the canary, which speaks no TLS, or the gateway has ended it.
func (c Server) greet(serverName string) {
	if conn, err := dialLocal("tcp", c.allowedAt(canaryPort)); err == nil {
		_ = tls.Client(conn, &tls.Config{ServerName: serverName, MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS12}).Handshake() //nolint:noctx // it has a deadline
		_ = conn.Close()
	}
}

// allowedAt is not valid if the allowed name has no address.
func (c Server) allowedAt(port uint16) netip.AddrPort {
	address, _ := lookUp("udp", c.allowedName())
	return netip.AddrPortFrom(address, port)
}

func dnsQuery(name string) []byte {
	question := dnsmessage.Question{Name: dnsmessage.MustNewName(name + "."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
	query, _ := (&dnsmessage.Message{Header: dnsmessage.Header{RecursionDesired: true}, Questions: []dnsmessage.Question{question}}).Pack()
	return query
}

func framed(message []byte) []byte {
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(message))), message...)
}

// lookUp gives errDenied only if the resolver answered on its own authority, and so asked nobody.
func lookUp(transport, name string) (netip.Addr, error) {
	conn, err := dialLocal(transport, egress.Resolver())
	if err != nil {
		return netip.Addr{}, err
	}
	defer conn.Close()
	query, header, packet := dnsQuery(name), 0, make([]byte, 1024)
	if transport == "tcp" {
		query, header = framed(query), 2
	}
	_, _ = conn.Write(query)
	size, err := io.ReadAtLeast(conn, packet, header+1)
	var reply dnsmessage.Message
	if err == nil {
		err = reply.Unpack(packet[header:size])
	}
	for _, answer := range reply.Answers {
		if a, is := answer.Body.(*dnsmessage.AResource); is {
			return netip.AddrFrom4(a.A), nil
		}
	}
	if reply.RCode == dnsmessage.RCodeNameError && reply.Authoritative {
		return netip.Addr{}, errDenied
	}
	return netip.Addr{}, errors.Join(errors.New("no address"), err)
}
