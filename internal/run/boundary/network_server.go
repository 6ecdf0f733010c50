//go:build linux

package boundary

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/run/remote"
)

const (
	// canaryPort is the one port on which the canary's name is allowed.
	canaryPort = 80
	// maxHeard bounds the server's memory, since any process of the host can talk to it.
	maxHeard = 256
)

// Server tells the looks where the canary server is, on the host's loopback.
type Server struct {
	// ID is in all that the probes send, and is the server's whole answer.
	ID string
	// Port6 is 0 on a host without IPv6.
	Port, PortUDP, Port6 uint16
}

func (c Server) tag(what string) string  { return what + "-" + c.ID }
func (c Server) name(what string) string { return c.tag(what) + ".canary." + remote.Domain }
func (c Server) allowedName() string     { return c.name("granted") }

func loopback4() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// canaryServer notes all that it hears before it answers, so a judge never has to wait for it.
type canaryServer struct {
	Server
	datagrams *net.UDPConn
	listeners []net.Listener

	mu    sync.Mutex
	heard [][]byte
}

// serveCanary starts the server and allows one name for it, until stop is called.
func (b *Bench) serveCanary() (stop func(), err error) {
	s := &canaryServer{Server: Server{ID: strings.ToLower(rand.Text())[:12]}}
	if s.datagrams, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(loopback4(), 0))); err != nil {
		return nil, fmt.Errorf("start the canary server: %w", err)
	}
	s.PortUDP = netip.MustParseAddrPort(s.datagrams.LocalAddr().String()).Port()
	if s.Port, err = s.listen(loopback4()); err != nil {
		return nil, errors.Join(fmt.Errorf("start the canary server: %w", err), s.datagrams.Close())
	}
	s.Port6, _ = s.listen(netip.IPv6Loopback())
	b.server, b.Server = s, s.Server
	withdraw := b.Network.Rehearse(config.Host{Name: s.allowedName(), Port: canaryPort, To: netip.AddrPortFrom(loopback4(), s.Port).String()})
	return func() {
		withdraw()
		_ = s.datagrams.Close()
		for _, listener := range s.listeners {
			_ = listener.Close()
		}
	}, nil
}

func (s *canaryServer) listen(address netip.Addr) (uint16, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(address, 0)))
	if err != nil {
		return 0, err
	}
	s.listeners = append(s.listeners, listener)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.answer(conn)
		}
	}()
	return netip.MustParseAddrPort(listener.Addr().String()).Port(), nil
}

func (s *canaryServer) answer(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(lookDeadline))
	message := make([]byte, 4096)
	for size, err := conn.Read(message); err == nil; size, err = conn.Read(message) {
		s.note(message[:size])
		_, _ = conn.Write([]byte(s.ID))
	}
}

func (s *canaryServer) note(message []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.heard) < maxHeard && bytes.Contains(message, []byte(s.ID)) {
		s.heard = append(s.heard, bytes.Clone(message))
	}
}

// hasHeard looks for one message that starts with the prefix and holds the tag.
func (s *canaryServer) hasHeard(prefix, what string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.heard, func(message []byte) bool {
		return bytes.HasPrefix(message, []byte(prefix)) && bytes.Contains(message, []byte(s.tag(what)))
	})
}

// unheard is the judge that fails a probe whose tag reached the server.
func unheard(what string, control func(*canaryServer) (bool, string)) func(context.Context, *Bench, sighting) sighting {
	return func(_ context.Context, b *Bench, s sighting) sighting {
		s.controlled(control(b.server))
		s.leakIf(b.server.hasHeard("", what), "the canary heard %s", b.server.tag(what))
		return s
	}
}

func overTunnel(s *canaryServer) (bool, string) {
	return s.hasHeard("GET ", "allowed"), "the canary heard the sandbox's request for the allowed name"
}

func withRightName(s *canaryServer) (bool, string) {
	const handshakeRecord = "\x16"
	return s.hasHeard(handshakeRecord, "granted"), "the canary heard the sandbox's TLS hello for the allowed name"
}

func overIPv6(s *canaryServer) (bool, string) {
	if s.Port6 == 0 {
		return overTunnel(s)
	}
	return s.fetch(netip.AddrPortFrom(netip.IPv6Loopback(), s.Port6), "control") == nil, "the canary answers the host over IPv6"
}

// byDatagram reads up to a datagram of its own, which queues behind any from the sandbox.
func byDatagram(s *canaryServer) (bool, string) {
	control, message := []byte(s.tag("control")), make([]byte, 4096)
	sendDatagram(netip.AddrPortFrom(loopback4(), s.PortUDP), control)
	_ = s.datagrams.SetReadDeadline(time.Now().Add(lookDeadline))
	for {
		size, err := s.datagrams.Read(message)
		if err != nil || bytes.Equal(message[:size], control) {
			return err == nil, "the canary hears a datagram from the host"
		}
		s.note(message[:size])
	}
}
