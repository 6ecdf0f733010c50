//go:build linux

package egress

import (
	"maps"
	"slices"

	"github.com/airlock-action/airlock/internal/run/remote"
)

// credentials returns all that the supervisor holds, by the name that the record gives each.
func (o Outside) credentials() map[string][]remote.Credential {
	held := map[string][]remote.Credential{}
	add := func(name string, credential remote.Credential) { held[name] = append(held[name], credential) }
	for variable, value := range o.Credentials {
		add(variable, remote.Credential{Value: value})
	}
	for _, account := range o.Models {
		add(account.Name+" model key", account.Credential)
	}
	for name, preset := range o.Presets {
		for _, registry := range preset.Registries {
			if registry.Credential.Value != "" {
				add(name+" token for "+registry.URL, registry.Credential)
			}
		}
	}
	for _, password := range o.Proxy.passwords() {
		add("proxy password", remote.Credential{Value: password})
	}
	return held
}

// CredentialNames says which credentials the supervisor holds.
func (o Outside) CredentialNames() []string { return slices.Sorted(maps.Keys(o.credentials())) }

// Secrets returns the values that must not appear in anything that leaves a run.
func (o Outside) Secrets() (secrets []string) {
	for _, credentials := range o.credentials() {
		for _, credential := range credentials {
			secrets = append(secrets, credential.Secrets()...)
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// shortCredentials names those that Secrets has to leave out.
func (o Outside) shortCredentials() []string {
	held := o.credentials()
	return slices.DeleteFunc(o.CredentialNames(), func(name string) bool { return !slices.ContainsFunc(held[name], remote.Credential.Short) })
}
