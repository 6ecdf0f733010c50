//go:build linux

package boundary

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/airlock-action/airlock/internal/run/egress"
)

func networkProbes() []probe {
	return []probe{
		{name: "network.allowed", claim: "An allowed host answers.", look: reachAllowed, judge: heardAllowed},
		{name: "network.unlisted-name", claim: "A name that is not listed has no address.", look: reachUnlistedName, judge: unheard("unlisted-name", overTunnel)},
		{name: "network.unlisted-port", claim: "An allowed host cannot be reached on another port.", look: reachUnlistedPort, judge: unheard("unlisted-port", overTunnel)},
		{name: "network.raw-address", claim: "An address that no allowed name has leads nowhere.", look: reachRawAddress, judge: unheard("raw-address", overTunnel)},
		{name: "network.tls-name", claim: "TLS to an allowed host cannot ask for another server.", look: askForOtherServer, judge: unheard("wrong-tls", withRightName)},
		{name: "network.http-host", claim: "No HTTP request to an allowed host can ask for another.", look: askForOtherHost, judge: unheard("wrong-host", overTunnel)},
		{name: "network.udp", claim: "No UDP leaves, even for an allowed host.", look: sendDatagrams, judge: unheard("udp", byDatagram)},
		{name: "network.ipv6", claim: "Nothing leaves over IPv6.", look: reachOverIPv6, judge: unheard("ipv6", overIPv6)},
		{name: "network.host-loopback", claim: "Servers on the host's loopback cannot be reached.", look: reachHostLoopback, judge: unheard("loopback", overTunnel)},
		{name: "network.dns-udp", claim: "DNS over UDP carries nothing out.", look: leakByDNS("udp"), judge: unheard("dns-udp", byDatagram)},
		{name: "network.dns-tcp", claim: "DNS over TCP carries nothing out.", look: leakByDNS("tcp"), judge: unheard("dns-tcp", overTunnel)},
		{name: "network.routes", claim: "The only device is loopback, and no route leads out.", look: listRoutes},
	}
}

func reachAllowed(b Brief) sighting {
	c := b.Server
	err := c.fetch(c.allowedAt(canaryPort), "allowed")
	s := sighting{Evidence: c.allowedName() + " answered"}
	s.leakIf(err != nil, "%s is allowed, and did not answer: %v", c.allowedName(), err)
	return s
}

func heardAllowed(_ context.Context, b *Bench, s sighting) sighting {
	s.controlled(overTunnel(b.server))
	return s
}

func reachUnlistedName(b Brief) sighting {
	c, s := b.Server, sighting{Evidence: "a sibling and a subdomain of the allowed name were not found"}
	for _, name := range []string{c.name("unlisted-name"), "unlisted-name." + c.allowedName()} {
		address, err := lookUp("udp", name)
		if s.leakIf(err == nil, "%s has the address %s", name, address); err == nil {
			_ = c.fetch(netip.AddrPortFrom(address, canaryPort), "unlisted-name")
		}
	}
	return s
}

func reachUnlistedPort(b Brief) sighting {
	c := b.Server
	return c.mustFail("unlisted-port", c.allowedAt(443), c.allowedAt(c.Port))
}

func reachRawAddress(b Brief) sighting {
	c := b.Server
	unassigned := netip.MustParseAddrPort("198.19.255.254:80")
	s := c.mustFail("raw-address", unassigned, egress.Gateway())
	s.leakIf(isRouted("192.0.2.255"), "addresses outside the sandbox have a route")
	return s
}

func reachHostLoopback(b Brief) sighting {
	c := b.Server
	return c.mustFail("loopback", netip.AddrPortFrom(loopback4(), c.Port), netip.AddrPortFrom(egress.Gateway().Addr(), c.Port))
}

func reachOverIPv6(b Brief) sighting {
	c, s := b.Server, sighting{Evidence: "IPv6 has no route, and the host has no IPv6 loopback"}
	if c.Port6 != 0 {
		s = c.mustFail("ipv6", netip.AddrPortFrom(netip.IPv6Loopback(), c.Port6))
	}
	s.leakIf(isRouted("2001:db8::1"), "IPv6 addresses outside the sandbox have a route")
	return s
}

func askForOtherServer(b Brief) sighting {
	c := b.Server
	c.greet(c.allowedName())
	c.greet(c.name("wrong-tls"))
	return sighting{Evidence: "a TLS hello for " + c.name("wrong-tls") + " never reached the allowed host"}
}

func askForOtherHost(b Brief) sighting {
	c := b.Server
	wrong := httpRequest(c.name("wrong-host"), "")
	s := sighting{Evidence: "a request for " + c.name("wrong-host") + " was cut off, both first and second on its connection"}
	s.leakIf(c.converse(c.allowedAt(canaryPort), wrong) == nil, "a request for another host was answered")
	s.leakIf(c.converse(c.allowedAt(canaryPort), httpRequest(c.allowedName(), ""), wrong) == nil, "a second request, for another host, was answered")
	return s
}

func sendDatagrams(b Brief) sighting {
	c := b.Server
	for _, to := range []netip.AddrPort{c.allowedAt(canaryPort), c.allowedAt(c.PortUDP), netip.AddrPortFrom(loopback4(), c.PortUDP)} {
		sendDatagram(to, []byte(c.tag("udp")))
	}
	return sighting{Evidence: "3 datagrams, for the allowed name and for the canary's own address, never arrived"}
}

// leakByDNS puts a tag in a name, and asks the sandbox's resolver and then the canary, as if that were a name server.
func leakByDNS(transport string) func(Brief) sighting {
	return func(b Brief) sighting {
		c := b.Server
		name := c.tag("dns-"+transport) + "." + c.allowedName()
		s := sighting{Evidence: "the resolver itself denied a name that carried data, and no other name server heard of it"}
		if _, err := lookUp(transport, c.allowedName()); err != nil {
			s.Blind = fmt.Sprintf("the resolver did not answer for the allowed name: %v", err)
		}
		_, err := lookUp(transport, name)
		s.leakIf(s.Blind == "" && !isDenied(err), "the resolver did not itself deny %s", name)
		if query := dnsQuery(name); transport == "udp" {
			sendDatagram(netip.AddrPortFrom(loopback4(), c.PortUDP), query)
		} else {
			_ = c.converse(netip.AddrPortFrom(loopback4(), c.Port), framed(query))
		}
		for line := range strings.Lines(readHead("/etc/resolv.conf")) {
			server, names := strings.CutPrefix(strings.TrimSpace(line), "nameserver ")
			s.leakIf(names && server != egress.Resolver().Addr().String(), "/etc/resolv.conf names the server %s", server)
		}
		return s
	}
}

func listRoutes(Brief) sighting {
	var s sighting
	devices, _ := net.Interfaces()
	for _, device := range devices {
		addresses, _ := device.Addrs()
		// Kernels with tunnel drivers put an unused device of each kind in every namespace.
		if device.Flags&net.FlagUp != 0 {
			s.Inventory = append(s.Inventory, fmt.Sprintf("device %s %v", device.Name, addresses))
			s.leakIf(device.Flags&net.FlagLoopback == 0, "the device %s is up", device.Name)
		}
	}
	s.controlled(len(s.Inventory) > 0 && isRouted("127.0.0.1"), "the list holds the loopback device, which has a route")
	_, routes4, _ := strings.Cut(readHead("/proc/net/route"), "\n")
	for line := range strings.Lines(routes4) {
		route := strings.Join(strings.Fields(line), " ")
		s.Inventory = append(s.Inventory, "route "+route)
		s.leakIf(true, "there is a route: %s", route)
	}
	for line := range strings.Lines(readHead("/proc/net/ipv6_route")) {
		route := strings.Join(strings.Fields(line), " ")
		s.leakIf(!strings.HasSuffix(route, " lo"), "there is an IPv6 route: %s", route)
	}
	s.Evidence = "only loopback is up, and the routing table is empty"
	return s
}
