//go:build linux

// Package egress gives a sandbox a network namespace with no route out, and
// carries the connections that its allowlist permits.
package egress

import (
	"context"
	"math"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/netrule"
	"github.com/airlock-action/airlock/internal/run/remote"
)

// endpoint is a normalised name and a port.
type endpoint struct {
	name string
	port uint16
}

func (e endpoint) String() string { return net.JoinHostPort(e.name, strconv.Itoa(int(e.port))) }

// action is what is done with a connection. The zero value refuses it.
type action struct {
	// tunnel relays to the name itself, or to `to` where that is set.
	tunnel bool
	to     string
	// learned marks a tunnel that only learning allows.
	learned bool
	service func(context.Context) (net.Conn, error)
	// handler is given each request, after TLS is ended here if secure is set.
	handler http.Handler
	secure  bool
}

// policy decides on names and ports. The zero value allows nothing.
type policy struct {
	hosts []config.Host
	// served holds what Airlock answers itself: services, remotes and registries.
	served map[endpoint]action
	learn  bool
	// guarded names are reached only through a remote, even when learning.
	guarded []string
}

// covers is netrule.Matches, except that no wildcard takes in Airlock's own names.
func covers(pattern, name string) bool {
	return pattern == name || netrule.Matches(pattern, name) && !isOwn(name)
}

func isOwn(name string) bool { return strings.HasSuffix("."+name, "."+remote.Domain) }

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

func (p *policy) learns(name string) bool {
	return p.learn && strings.Contains(name, ".") && !isOwn(name) && !strings.HasSuffix(name, ".arpa") && !slices.Contains(p.guarded, name)
}

// knows reports whether a name is allowed on any port, and so gets an address.
func (p *policy) knows(name string) bool { return p.learns(name) || len(p.ports(name)) > 0 }

// ports returns those that the rules list for a name.
func (p *policy) ports(name string) (listed []uint16) {
	for at := range p.served {
		if at.name == name {
			listed = append(listed, at.port)
		}
	}
	for _, host := range p.hosts {
		if covers(host.Name, name) {
			listed = append(listed, host.Port)
		}
	}
	return listed
}

// decide prefers what Airlock serves to a tunnel, and a longer rule to a wider one.
func (p *policy) decide(at endpoint) action {
	if served, found := p.served[at]; found {
		return served
	}
	var chosen action
	closest := 0
	for _, host := range p.hosts {
		closeness := len(host.Name)
		if host.Name == at.name {
			closeness = math.MaxInt
		}
		if host.Port == at.port && covers(host.Name, at.name) && closeness > closest {
			chosen, closest = action{tunnel: true, to: host.To}, closeness
		}
	}
	if !chosen.tunnel && p.learns(at.name) {
		return action{tunnel: true, learned: true}
	}
	return chosen
}
