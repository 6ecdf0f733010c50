//go:build linux

package egress

import (
	"net/netip"
	"sync"
)

// Every address here is from the benchmarking range of RFC 2544, and local to the namespace.

// Gateway is where Airlock listens. IANA leaves port 4 unassigned, so no server wants it.
func Gateway() netip.AddrPort { return netip.AddrPortFrom(netip.AddrFrom4([4]byte{198, 18, 0, 1}), 4) }

// Resolver is the address of the sandbox's name server.
func Resolver() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{198, 18, 0, 2}), 53)
}

// LocalRange holds every address that Airlock adds to the namespace for its own use.
func LocalRange() netip.Prefix { return netip.PrefixFrom(Gateway().Addr(), 15) }

func syntheticRange() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 19, 0, 0}), 16)
}

// book gives each allowed name an address of its own, by which a connection tells its name.
type book struct {
	// pinned holds destinations that clients reach without asking DNS. It is fixed once the network is open.
	pinned map[netip.AddrPort]string

	mu        sync.Mutex
	last      netip.Addr
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
}

func newBook() *book {
	return &book{
		pinned: map[netip.AddrPort]string{}, last: syntheticRange().Addr(),
		addresses: map[string]netip.Addr{}, names: map[netip.Addr]string{},
	}
}

// pin notes an endpoint if it is an IPv4 address or localhost.
func (b *book) pin(at endpoint) {
	if at.name == "localhost" {
		b.pinned[netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), at.port)] = at.name
	} else if address, err := netip.ParseAddr(at.name); err == nil && address.Is4() {
		b.pinned[netip.AddrPortFrom(address, at.port)] = at.name
	}
}

// address returns false once the range is used up.
func (b *book) address(name string) (netip.Addr, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if address, known := b.addresses[name]; known {
		return address, true
	}
	if !syntheticRange().Contains(b.last.Next().Next()) {
		return netip.Addr{}, false
	}
	b.last = b.last.Next()
	b.addresses[name], b.names[b.last] = b.last, name
	return b.last, true
}

func (b *book) endpoint(destination netip.AddrPort) (endpoint, bool) {
	name, known := b.pinned[destination]
	if !known {
		b.mu.Lock()
		defer b.mu.Unlock()
		name, known = b.names[destination.Addr()]
	}
	return endpoint{name, destination.Port()}, known
}
