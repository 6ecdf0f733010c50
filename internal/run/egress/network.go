//go:build linux

package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/nftables"
	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/netrule"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/agent"
	"github.com/airlock-action/airlock/internal/run/remote"
)

// Config is what one sandbox may reach. The zero value gives loopback only.
type Config struct {
	Network config.Network
	Remotes []config.Remote
	// Agents are all of the plan's agent steps, in order.
	Agents   []config.Agent
	Outside  Outside
	Services []Service
	// Learn allows every public host.
	Learn bool
	// Journal is the file that calls to remotes are appended to.
	Journal string
	// Earlier are the calls from the entry's other sandboxes, which count toward max-calls too.
	Earlier []parcel.Call
}

// Service is a server in another namespace that the sandbox reaches by name.
type Service struct {
	Name string
	Port uint16
	Dial func(context.Context) (net.Conn, error)
}

// Network is a namespace with no route out, and the listeners in it that carry what is allowed.
type Network struct {
	config    Config
	namespace *namespace
	firewall  *nftables.Conn
	ports     *portFence
	listener  *net.TCPListener
	datagrams *net.UDPConn
	unrouted  *routeCounter
	open      atomic.Int64

	// regime is the lasting one, except during a rehearsal.
	regime  atomic.Pointer[regime]
	lasting *regime
	stop    context.CancelFunc
	closing sync.Once

	book       *book
	dialer     *dialer
	transports map[netrule.Class]*http.Transport
	authority  *authority
	journal    *remote.Journal
	remotes    []*remote.Remote
	guards     []*agent.Guard
	files      map[string][]byte
	env        []string
}

// regime is a policy and the decisions made under it. Its connections end with its context.
type regime struct {
	ctx       context.Context //nolint:containedctx // it outlives any one call
	policy    policy
	decisions *decisions
}

// Open makes a network, which carries connections until it is closed or the context ends.
func Open(ctx context.Context, config Config) (*Network, error) {
	return openWith(ctx, config, newDialer(config.Outside))
}

func openWith(ctx context.Context, config Config, dialer *dialer) (*Network, error) {
	n := &Network{
		config: config, book: newBook(), dialer: dialer, journal: remote.NewJournal(config.Journal), files: map[string][]byte{},
		transports: map[netrule.Class]*http.Transport{netrule.Public: dialer.transport(netrule.Public), netrule.Private: dialer.transport(netrule.Private)},
	}
	ctx, n.stop = context.WithCancel(ctx)
	n.lasting = &regime{ctx: ctx, decisions: newDecisions(config.Network.Name), policy: policy{
		hosts: config.Network.Hosts, learn: config.Learn, served: map[endpoint]action{},
	}}
	n.regime.Store(n.lasting)
	for _, step := range []func() error{n.addRemotes, n.addModels, n.addPresets, n.addNames, n.addTrust, n.listen} {
		if err := step(); err != nil {
			return nil, errors.Join(err, n.Close())
		}
	}
	go n.serveConnections()
	go n.serveDatagrams()
	return n, nil
}

func (n *Network) listen() (err error) {
	ranges := []netip.Prefix{LocalRange()}
	resolver := netip.PrefixFrom(Resolver().Addr(), 32)
	diversions := []diversion{
		{unix.IPPROTO_TCP, syntheticRange(), 0}, {unix.IPPROTO_TCP, resolver, Resolver().Port()}, {unix.IPPROTO_UDP, resolver, Resolver().Port()},
	}
	for pinned := range n.book.pinned {
		address := netip.PrefixFrom(pinned.Addr(), 32)
		diversions = append(diversions, diversion{unix.IPPROTO_TCP, address, pinned.Port()})
		if !pinned.Addr().IsLoopback() {
			ranges = append(ranges, address)
		}
	}
	if n.namespace, err = newNamespace(); err != nil {
		return err
	}
	return n.Do(func() (err error) {
		if err := raiseLoopback(ranges); err != nil {
			return err
		}
		if n.unrouted, err = openRouteCounter(); err != nil {
			return err
		}
		if n.firewall, err = divert(diversions); err != nil {
			return fault.Failf("set up the sandbox's network: %w", err).
				WithFix("The kernel needs nftables with NAT: the modules nf_tables, nft_chain_nat and nft_nat.")
		}
		n.ports = newPortFence(n.firewall)
		if n.listener, err = net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(Gateway())); err != nil {
			return fmt.Errorf("listen in the sandbox's network: %w", err)
		}
		n.datagrams, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(Gateway()))
		return err
	})
}

// Path names the namespace for this process and its children.
func (n *Network) Path() string { return n.namespace.path }

// Do runs work on a thread inside the namespace. Sockets and processes that work itself
// makes stay there; goroutines that it starts are outside, so dial addresses, not names.
func (n *Network) Do(work func() error) error { return n.namespace.do(work) }

// Rehearse also allows the given hosts, and keeps every decision out of Activity, until
// withdraw is called. That also ends the connections made in the meantime.
func (n *Network) Rehearse(grants ...config.Host) (withdraw func()) {
	n.noteUnrouted()
	before := n.regime.Load()
	ctx, cancel := context.WithCancel(before.ctx)
	rehearsal := &regime{ctx: ctx, policy: before.policy, decisions: newDecisions("")}
	rehearsal.policy.hosts = slices.Concat(before.policy.hosts, grants)
	n.regime.Store(rehearsal)
	return func() {
		n.noteUnrouted()
		n.regime.CompareAndSwap(rehearsal, before)
		cancel()
	}
}

// Close ends every connection. Activity stays readable.
func (n *Network) Close() (err error) {
	n.closing.Do(func() {
		n.stop()
		for _, transport := range n.transports {
			transport.CloseIdleConnections()
		}
		if n.listener != nil {
			err = n.listener.Close()
		}
		if n.datagrams != nil {
			err = errors.Join(err, n.datagrams.Close())
		}
		if n.unrouted != nil {
			n.noteUnrouted()
			err = errors.Join(err, n.unrouted.file.Close())
		}
		if n.firewall != nil {
			n.noteRefusedPorts()
			n.ports.close()
			go func() { _ = n.firewall.CloseLasting() }() // it may wait for an RCU grace period
		}
		if n.namespace != nil {
			err = errors.Join(err, n.namespace.file.Close())
		}
	})
	return err
}
