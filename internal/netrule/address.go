// Package netrule holds the decisions on names, addresses and routes that the
// task file and the running sandbox must agree on. It is pure.
package netrule

import (
	"net/netip"
	"slices"
	"sync"
)

// Class is how far from the public internet an address lies.
type Class int

// Forbidden addresses can never be allowed: a cloud's metadata service hands out the machine's own credentials.
const (
	Forbidden Class = iota
	Private
	Public
)

func prefixes(texts ...string) func() []netip.Prefix {
	return sync.OnceValue(func() (parsed []netip.Prefix) {
		for _, text := range texts {
			parsed = append(parsed, netip.MustParsePrefix(text))
		}
		return parsed
	})
}

var (
	// Beside link-local ranges: the metadata services of Azure, Alibaba, Oracle, AWS and Google.
	forbiddenRanges = prefixes("169.254.0.0/16", "fe80::/10", "168.63.129.16/32", "100.100.100.200/32", "192.0.0.192/32",
		"fd00:ec2::/32", "fd20:ce::/32", "fd00:c1::/32", "224.0.0.0/4", "ff00::/8", "255.255.255.255/32")
	privateRanges = prefixes("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24",
		"192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32")
	globalIPv6 = prefixes("2000::/3")
	nat64      = prefixes("64:ff9b::/96", "64:ff9b:1::/48")
	sixToFour  = prefixes("2002::/16")
)

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// Classify judges an IPv4 address that is wrapped in an IPv6 one as itself.
func Classify(address netip.Addr) Class {
	address = address.WithZone("").Unmap()
	raw := address.As16()
	switch {
	case !address.IsValid() || within(forbiddenRanges(), address):
		return Forbidden
	case within(nat64(), address):
		return Classify(netip.AddrFrom4([4]byte(raw[12:])))
	case within(sixToFour(), address):
		return Classify(netip.AddrFrom4([4]byte(raw[2:6])))
	case within(privateRanges(), address), address.Is6() && !within(globalIPv6(), address):
		return Private
	}
	return Public
}
