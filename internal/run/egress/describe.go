//go:build linux

package egress

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
)

// Files returns what the sandbox needs in its root, by absolute path. None holds a secret.
func (n *Network) Files() map[string][]byte { return maps.Clone(n.files) }

// Env returns the NAME=VALUE settings that the sandbox's clients need.
func (n *Network) Env() []string { return slices.Clone(n.env) }

// Pinned returns the allowed addresses that clients reach without DNS.
func (n *Network) Pinned() []netip.AddrPort { return slices.Collect(maps.Keys(n.book.pinned)) }

// Permitted returns the record's lines for the network's rules and for its remotes' routes.
func (n *Network) Permitted() (network, remotes []string) {
	network = []string{}
	for _, name := range n.config.Network.Presets {
		network = append(network, name)
		for _, registry := range n.config.Outside.Presets[name].Registries {
			remotes = append(remotes, fmt.Sprintf("%s: GET %s/**", name, strings.TrimRight(cmp.Or(registry.Mirror, registry.URL), "/")))
		}
	}
	for _, host := range n.config.Network.Hosts {
		line := endpoint{host.Name, host.Port}.String()
		if host.To != "" {
			line += " -> " + host.To
		}
		network = append(network, line)
	}
	if n.config.Learn {
		network = append(network, "every public host (--learn)")
	}
	for _, served := range n.remotes {
		remotes = append(remotes, served.Permitted()...)
	}
	for _, guard := range n.guards {
		remotes = append(remotes, guard.Permitted()...)
	}
	return network, slices.Compact(remotes)
}

// Limitations says what this network does not stop.
func (n *Network) Limitations() []string {
	var tunnels, lines []string
	for _, host := range n.config.Network.Hosts {
		tunnels = append(tunnels, endpoint{host.Name, host.Port}.String())
	}
	add := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(n.config.Learn, "This run was learning: every public host was reachable, and anything in the sandbox could be sent there.")
	add(len(tunnels) > 0, "Airlock cannot see inside the tunnels to %s. Anything in the sandbox can be sent there, and a server that hosts other sites may pass a request on to them.",
		strings.Join(tunnels, ", "))
	add(len(n.config.Network.Presets) > 0, "Downloads (%s) are not vetted, and the paths that are asked for can carry data to the registry and to hosts that it fetches from.",
		strings.Join(n.config.Network.Presets, ", "))
	add(len(n.config.Remotes) > 0, "Remotes check the method and the path, not the query or the body. A credential that an upstream sends back in an unusual encoding is not recognised.")
	add(len(n.config.Agents) > 0, "Everything that the agent reads can be sent to its model's provider.")
	for _, guard := range n.guards {
		lines = append(lines, guard.Limitations()...)
	}
	proxy := n.config.Outside.Proxy
	add(len(lines) > 0 && proxy.HTTP+proxy.HTTPS != "", "Connections go through the machine's proxy, which resolves names itself. Airlock cannot check the address that it picks.")
	short := n.config.Outside.shortCredentials()
	add(len(short) > 0, "Too short to tell from ordinary text, and so not sought in the parcel or blanked in a model's or a registry's good answers: %s.", strings.Join(short, ", "))
	return lines
}

// Activity returns what has crossed the edge so far, and what was stopped there.
func (n *Network) Activity() parcel.Activity {
	n.noteUnrouted()
	n.noteRefusedPorts()
	activity := parcel.Activity{Connections: n.lasting.decisions.list(), Calls: n.journal.Calls()}
	for _, guard := range n.guards {
		if usage := guard.Usage(); usage.InputTokens+usage.OutputTokens > 0 {
			activity.Usage = append(activity.Usage, usage)
		}
	}
	return activity
}
