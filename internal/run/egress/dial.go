//go:build linux

package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/airlock-action/airlock/internal/netrule"
)

const (
	dialTimeout = 30 * time.Second
	// proxiedLookupTimeout is for networks that drop queries for outside names, since their proxy resolves those.
	proxiedLookupTimeout = 3 * time.Second
	lookupLife           = 30 * time.Second
	maxLookups           = 1024
)

// dialer makes every connection that leaves the machine on a sandbox's behalf.
type dialer struct {
	lookup  func(ctx context.Context, network, name string) ([]netip.Addr, error)
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	proxy   func(*url.URL) (*url.URL, error)
	own     func() []netip.Addr
	roots   func() *x509.CertPool

	mu     sync.Mutex
	recent map[string]lookupResult
}

type lookupResult struct {
	addresses []netip.Addr
	err       error
	expires   time.Time
}

func newDialer(outside Outside) *dialer {
	return &dialer{
		lookup:  net.DefaultResolver.LookupNetIP,
		connect: new(net.Dialer).DialContext,
		proxy:   outside.Proxy.chooser(),
		own:     sync.OnceValue(ownAddresses),
		roots:   sync.OnceValue(outside.roots),
		recent:  map[string]lookupResult{},
	}
}

func ownAddresses() (own []netip.Addr) {
	found, _ := net.InterfaceAddrs() // without them the fixed ranges still hold
	for _, address := range found {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

// dial resolves a name once, judges the result, and connects to those very addresses.
func (d *dialer) dial(ctx context.Context, target string, permitted netrule.Class) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	name, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	proxy, err := d.proxyFor(target, port)
	if err != nil {
		return nil, err
	}
	var addresses []netip.Addr
	if proxy != nil {
		addresses = d.resolveBesideProxy(ctx, name)
	} else if addresses, err = d.resolve(ctx, name); err != nil {
		return nil, err
	}
	var own []netip.Addr
	if permitted == netrule.Public {
		own = d.own()
	}
	if err := vet(addresses, own, permitted); err != nil {
		return nil, err
	}
	if proxy != nil {
		return d.through(ctx, proxy, target)
	}
	return d.race(ctx, addresses, port)
}

func (d *dialer) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{address}, nil
	}
	d.mu.Lock()
	known := d.recent[name]
	d.mu.Unlock()
	if time.Now().Before(known.expires) {
		return known.addresses, known.err
	}
	addresses, err := d.lookup(ctx, "ip", name)
	if err != nil {
		return nil, err
	}
	d.remember(name, lookupResult{addresses: addresses})
	return addresses, nil
}

// resolveBesideProxy returns no address for a name that only the proxy can resolve, and remembers a lookup that stalled.
func (d *dialer) resolveBesideProxy(ctx context.Context, name string) []netip.Addr {
	brief, cancel := context.WithTimeout(ctx, proxiedLookupTimeout)
	defer cancel()
	addresses, err := d.resolve(brief, name)
	if err != nil && brief.Err() != nil && ctx.Err() == nil {
		d.remember(name, lookupResult{err: err})
	}
	return addresses
}

func (d *dialer) remember(name string, result lookupResult) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.recent) >= maxLookups {
		clear(d.recent)
	}
	result.expires = time.Now().Add(lookupLife)
	d.recent[name] = result
}

// isPrivate reports whether a name is known to lead only to private addresses.
func (d *dialer) isPrivate(ctx context.Context, name string) bool {
	addresses, err := d.resolve(ctx, name)
	return err == nil && !slices.ContainsFunc(addresses, func(address netip.Addr) bool { return netrule.Classify(address) != netrule.Private })
}

// transport has no deadline on answers: a model may be silent for minutes.
func (d *dialer) transport(permitted netrule.Class) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, target string) (net.Conn, error) { return d.dial(ctx, target, permitted) },
		DialTLSContext: func(ctx context.Context, _, target string) (net.Conn, error) {
			conn, err := d.dial(ctx, target, permitted)
			if err != nil {
				return nil, err
			}
			name, _, _ := net.SplitHostPort(target) // dial has parsed it
			return d.secure(ctx, conn, name)
		},
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     30 * time.Second,
	}
}

func (d *dialer) secure(ctx context.Context, conn net.Conn, name string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	secured := tls.Client(conn, &tls.Config{ServerName: name, RootCAs: d.roots(), MinVersion: tls.VersionTLS12})
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
			err = errors.Join(err, errors.New("to trust a private CA, set "+caFileVariable))
		}
		return nil, err
	}
	return secured, nil
}
