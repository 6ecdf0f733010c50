//go:build linux

package egress

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/netrule"
	"github.com/airlock-action/airlock/internal/run/agent"
	"github.com/airlock-action/airlock/internal/run/remote"
)

// Hostname is the name by which a sandbox finds itself.
const Hostname = "airlock"

func (n *Network) addRemotes() error {
	for _, declared := range n.config.Remotes {
		spec := remote.Spec{Name: declared.Name, Upstream: declared.Upstream, Allow: declared.Allow, MaxCalls: declared.MaxCalls}
		if wanted := declared.Credential; wanted != nil {
			spec.Credential = remote.Credential{Header: wanted.Header, Prefix: wanted.Prefix, Value: n.config.Outside.Credentials[wanted.Env]}
		}
		if err := n.addRemote(declared.Name+"."+remote.Domain, spec); err != nil {
			return err
		}
	}
	return nil
}

func (n *Network) addModels() error {
	if len(n.config.Agents) > len(n.config.Outside.Models) {
		return fmt.Errorf("%d agents have only %d model accounts", len(n.config.Agents), len(n.config.Outside.Models))
	}
	for i, step := range n.config.Agents {
		account := n.config.Outside.Models[i]
		spec, guard, err := agent.Remote(step, account)
		if err != nil {
			return err
		}
		n.guards = append(n.guards, guard)
		if err := n.addRemote(account.Host(), spec); err != nil {
			return err
		}
	}
	return nil
}

func (n *Network) addRemote(name string, spec remote.Spec) error {
	handler, err := remote.New(spec, n.transports[netrule.Private], n.journal)
	if err != nil {
		return fault.Misusef("%w", err)
	}
	handler.Charge(n.config.Earlier)
	upstream, _, err := endpointOf(spec.Upstream)
	rules := &n.lasting.policy
	rules.served[endpoint{strings.ToLower(name), 80}] = action{handler: handler}
	rules.guarded = append(rules.guarded, upstream.name)
	n.remotes = append(n.remotes, handler)
	return err
}

// endpointOf returns where an http or https URL leads.
func endpointOf(address string) (at endpoint, secure bool, err error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return endpoint{}, false, err
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme]), 10, 16)
	if err != nil {
		return endpoint{}, false, fmt.Errorf("%s is not an http or https address", parsed.Redacted())
	}
	return endpoint{strings.TrimSuffix(strings.ToLower(parsed.Hostname()), "."), uint16(port)}, parsed.Scheme == "https", nil
}

func (n *Network) addPresets() error {
	for _, name := range n.config.Network.Presets {
		preset, surveyed := n.config.Outside.Presets[name]
		if !surveyed {
			return fmt.Errorf("the preset %s was not surveyed", name)
		}
		n.env = append(n.env, preset.Env...)
		maps.Copy(n.files, preset.Files)
		for _, registry := range preset.Registries {
			if err := n.addRegistry(registry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *Network) addRegistry(registry remote.Registry) error {
	at, secure, err := endpointOf(registry.URL)
	if err != nil {
		return err
	}
	served := n.lasting.policy.served
	downloads, shared := served[at].handler.(*remote.Downloads)
	if !shared {
		downloads = &remote.Downloads{Transport: n.downloadTransport, Journal: n.journal}
		served[at] = action{handler: downloads, secure: secure}
	}
	downloads.Registries = append(downloads.Registries, registry)
	n.book.pin(at)
	if secure && n.authority == nil {
		n.authority, err = newAuthority()
	}
	return err
}

// downloadTransport lets a redirect lead to a private address only from a registry that has one itself.
func (n *Network) downloadTransport(registry, target *url.URL) http.RoundTripper {
	if target.Host == registry.Host || n.dialer.isPrivate(n.lasting.ctx, registry.Hostname()) {
		return n.transports[netrule.Private]
	}
	return n.transports[netrule.Public]
}

// addNames serves the services, and writes the files through which programs find names.
func (n *Network) addNames() error {
	for _, service := range n.config.Services {
		n.lasting.policy.served[endpoint{strings.ToLower(service.Name), service.Port}] = action{service: service.Dial}
	}
	n.files["/etc/resolv.conf"] = fmt.Appendf(nil, "nameserver %s\n", Resolver().Addr())
	n.files["/etc/hosts"] = fmt.Appendf(nil, "127.0.0.1 localhost %s\n::1 localhost ip6-localhost ip6-loopback\n", Hostname)
	slices.Sort(n.env)
	return nil
}
