package config

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/airlock-action/airlock/internal/netrule"
	"github.com/airlock-action/airlock/internal/strict"
)

func (r *resolver) remotes() []Remote {
	var remotes []Remote
	for _, name := range keys(r.file.Remotes) {
		path, block := "remotes."+name, r.file.Remotes[name]
		r.hostLabel(path, name)
		r.notEmpty(path+".allow", len(block.Allow), `list routes such as "GET /v1/items/*"`)
		remotes = append(remotes, Remote{
			Name:       name,
			Upstream:   r.upstream(path+".upstream", block.Upstream, block.Credential != nil),
			Credential: r.credential(path+".credential", block.Credential),
			Allow:      r.routes(path+".allow", block.Allow),
			MaxCalls:   block.MaxCalls,
		})
	}
	return remotes
}

func (r *resolver) routes(path string, written []string) []string {
	var routes []string
	for i, text := range written {
		method, pattern, _ := strings.Cut(strings.Join(strings.Fields(text), " "), " ")
		route := strings.ToUpper(method) + " " + pattern
		if _, err := netrule.ParseRoute(route); err != nil {
			r.Addf(strict.Index(path, i), "%v", err)
		} else if strings.Contains(pattern, "/{") || strings.Contains(pattern, "/:") {
			r.Addf(strict.Index(path, i), "%s has a named parameter, which would match only itself; write * in its place", strict.Quote(text))
		}
		routes = append(routes, route)
	}
	return routes
}

func (r *resolver) credential(path string, block *credentialBlock) *Credential {
	if block == nil {
		return nil
	}
	r.secretName(path+".env", block.Env)
	framing := []string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade"}
	if !httpguts.ValidHeaderFieldName(block.Header) || slices.Contains(framing, http.CanonicalHeaderKey(block.Header)) {
		r.Addf(path+".header", "%s cannot carry a credential; name a header such as Authorization", strict.Quote(block.Header))
	}
	if !httpguts.ValidHeaderFieldValue(block.Prefix) {
		r.Addf(path+".prefix", "%s cannot stand in a header; keep it to one line", strict.Quote(block.Prefix))
	}
	prefix := block.Prefix
	// YAML drops the space after a scheme that is not quoted.
	if slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(prefix)) {
		prefix += " "
	}
	return &Credential{Env: block.Env, Header: block.Header, Prefix: prefix}
}

// secretName checks the name of a variable that holds a secret. A bad one may be the secret itself, so it is not shown.
func (r *resolver) secretName(path, name string) {
	if !isEnvName(name) {
		r.Addf(path, "want the name of an environment variable, such as API_TOKEN: no $, and never the secret itself")
	}
}

// upstream checks the URL of a service whose calls Airlock checks, and returns it without a final slash.
func (r *resolver) upstream(path, text string, hasCredential bool) string {
	u, err := url.Parse(strings.TrimSpace(text))
	if strings.ContainsAny(text, "@?#") {
		r.Addf(path, "the URL may not hold a login, a query or a fragment; keep secrets in an environment variable")
		return ""
	}
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		r.Addf(path, "want a URL such as https://api.example.com, found %s", strict.Quote(text))
		return ""
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	target, err := parseTarget(net.JoinHostPort(u.Hostname(), port))
	if err != nil {
		r.Addf(path, "%v", err)
		return ""
	}
	host, _, _ := net.SplitHostPort(target)
	if hasCredential && u.Scheme == "http" && !isInternal(host) {
		r.Addf(path, "http would send the credential to %s unencrypted; use https", host)
	}
	r.refuseTunnels(path, host, target)
	u.Host = strings.TrimSuffix(target, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return strings.TrimRight(u.String(), "/")
}

// refuseTunnels finds the allow rules by which a step could reach an upstream past its route checks.
func (r *resolver) refuseTunnels(path, host, target string) {
	if r.guarded[target] {
		return
	}
	r.guarded[target] = true
	_, notAddress := netip.ParseAddr(host)
	_, port, _ := net.SplitHostPort(target)
	for _, t := range r.tunnels {
		toHost, toPort, _ := net.SplitHostPort(t.To)
		if netrule.Matches(t.Name, host) || t.To == target || isLoopback(host) && isLoopback(toHost) && toPort == port || toHost == host && notAddress != nil && host != "localhost" {
			r.Addf(t.path, "this opens a tunnel to %s, which would bypass the checks on %s; remove or narrow the rule", host, path)
		}
	}
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// isInternal reports whether a host is, by its form, not on the public internet.
func isInternal(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return netrule.Classify(address) == netrule.Private
	}
	last := host[strings.LastIndex(host, ".")+1:]
	return last == host || slices.Contains([]string{"localhost", "internal", "local", "svc", "test"}, last)
}
