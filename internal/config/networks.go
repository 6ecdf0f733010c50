package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock-action/airlock/internal/netrule"
	"github.com/airlock-action/airlock/internal/strict"
)

// MaxRules caps the allow rules of all of a task's networks together.
const MaxRules = 2000

// remoteDomain is where steps reach remotes.
const remoteDomain = "airlock.internal"

// Presets returns the names of the download-only registries.
func Presets() []string { return []string{"go", "npm", "pypi", "cargo", "maven"} }

// tunnel is a plain allow host, and the key that allows it.
type tunnel struct {
	Host
	path string
}

func (r *resolver) networks() map[string]Network {
	networks := map[string]Network{NoNetwork: {Name: NoNetwork}}
	for _, name := range keys(r.file.Networks) {
		path := "networks." + name
		r.axisName(path, name, NoNetwork)
		network := Network{Name: name}
		for i, rule := range r.file.Networks[name].Allow {
			if len(r.tunnels) >= MaxRules {
				r.Addf("networks", "more hosts than the cap of %d; use wildcards", MaxRules)
				break
			}
			r.allow(strict.Index(path+".allow", i), rule, &network)
		}
		networks[name] = network
	}
	return networks
}

func (r *resolver) allow(path string, rule allowRule, network *Network) {
	if r.Broken(path + ".host") {
		return
	}
	rule.Host = strings.TrimSpace(rule.Host)
	if preset := strings.ToLower(rule.Host); !r.Has(path+".host") && slices.Contains(Presets(), preset) {
		if !slices.Contains(network.Presets, preset) {
			network.Presets = append(network.Presets, preset)
		}
		return
	}
	host, err := parseHost(rule)
	if err != nil {
		r.Addf(path, "%v", err)
		return
	}
	if rule.To != "" || r.Has(path+".to") {
		if host.To, err = parseTarget(rule.To); err != nil {
			r.Addf(path+".to", "%v", err)
		}
	}
	switch i := slices.IndexFunc(network.Hosts, func(h Host) bool { return h.Name == host.Name && h.Port == host.Port }); {
	case i < 0:
		network.Hosts = append(network.Hosts, host)
		r.tunnels = append(r.tunnels, tunnel{host, path})
	case network.Hosts[i].To != host.To:
		r.Addf(path, "%s:%d is already listed with another `to`; keep one", host.Name, host.Port)
	}
}

func parseHost(rule allowRule) (Host, error) {
	name, port, typed := rule.Host, rule.Port, strict.Quote(rule.Host)
	if strings.Contains(name, "/") {
		return Host{}, fmt.Errorf("%s is not a host; write only the name, such as example.com or example.com:80 (a remote can limit paths)", typed)
	}
	if before, after, err := net.SplitHostPort(name); err == nil {
		if name = before; port != 0 {
			return Host{}, fmt.Errorf("%s has a port and so does its `port` key; keep one", typed)
		}
		if port, err = parsePort(after); err != nil {
			return Host{}, err
		}
	}
	port = cmp.Or(port, 443)
	if address, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
		return Host{}, cmp.Or(checkReachable(name), fmt.Errorf(
			`%s is an address, and steps reach only names; write {host: NAME, port: %d, to: "%s"}`, typed, port, netip.AddrPortFrom(address, port)))
	}
	bare, wild := strings.CutPrefix(name, "*.")
	normal, err := netrule.Normalize(bare)
	switch dotted := strings.Contains(normal, "."); {
	case strings.Contains(bare, "*") || wild && err == nil && !dotted && rule.To == "":
		return Host{}, fmt.Errorf(`%s is not a usable wildcard; write one such as "*.example.com" (`+"`airlock run --learn`"+` lists the hosts that a task needs)`, typed)
	case err != nil:
		return Host{}, fmt.Errorf("%s is not a host name: %w", typed, err)
	case strings.HasSuffix("."+normal, ".localhost"):
		return Host{}, fmt.Errorf(`%s is the sandbox itself; for the host's own loopback write {host: NAME, port: %d, to: "127.0.0.1:%[2]d"}`, typed, port)
	case strings.HasSuffix("."+normal, "."+remoteDomain):
		return Host{}, fmt.Errorf("%s is kept for remotes, which need no allow rule; remove it", typed)
	case !dotted && rule.To == "":
		return Host{}, fmt.Errorf("%s is neither a preset nor a full host name (a private name needs `to`); %s", typed, strict.Suggest(name, Presets()))
	case wild:
		normal = "*." + normal
	}
	return Host{Name: normal, Port: port}, nil
}

// parseTarget returns a `to` in the form that it is dialled and compared in.
func parseTarget(to string) (string, error) {
	host, portText, err := net.SplitHostPort(strings.TrimSpace(to))
	if err != nil {
		return "", fmt.Errorf(`want HOST:PORT such as "127.0.0.1:8080", found %s`, strict.Quote(to))
	}
	port, err := parsePort(portText)
	if err != nil {
		return "", err
	}
	host, err = dialledHost(host)
	return net.JoinHostPort(host, strconv.Itoa(int(port))), err
}

// dialledHost normalises a name or an address that the supervisor connects to.
func dialledHost(host string) (string, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String(), checkReachable(host)
	}
	name, err := netrule.Normalize(host)
	if err != nil {
		return "", fmt.Errorf("%s is not a host name: %w", strict.Quote(host), err)
	}
	return name, nil
}

func checkReachable(host string) error {
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil && netrule.Classify(address) == netrule.Forbidden {
		return errors.New(host + " is a link-local, metadata or special address, which can never be allowed")
	}
	return nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("want a port from 1 to 65535, found %s", strict.Quote(text))
	}
	return uint16(port), nil
}
