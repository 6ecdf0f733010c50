//go:build linux

package egress

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/run/remote"
)

const (
	cratesIndex = "https://index.crates.io"
	cratesFiles = "https://static.crates.io"
)

// cargoPreset serves the public registry, and each sparse one that a CARGO_REGISTRIES_NAME_INDEX names.
func cargoPreset(context.Context) (Preset, error) {
	preset := Preset{Registries: []remote.Registry{{URL: cratesIndex}, {URL: cratesFiles}}}
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(variable, "=")
		stem, isIndex := strings.CutSuffix(name, "_INDEX")
		index, sparse := strings.CutPrefix(value, "sparse+")
		if !isIndex || !sparse || !strings.HasPrefix(name, "CARGO_REGISTRIES_") {
			continue
		}
		registry, err := registryAt(index)
		if err != nil {
			return Preset{}, err
		}
		preset.Env = append(preset.Env, name+"=sparse+"+registry.URL+"/")
		token, err := readCredential(stem + "_TOKEN")
		if err != nil {
			return Preset{}, err
		}
		if token != "" {
			registry.Credential = remote.Credential{Header: "Authorization", Value: token}
			// Cargo does not try a registry that demands a token unless it holds one.
			preset.Env = append(preset.Env, stem+"_TOKEN=placeholder", stem+"_CREDENTIAL_PROVIDER=cargo:token")
		}
		// A registry keeps its crates beside its index.
		registry.URL = strings.TrimSuffix(registry.URL, "/index")
		preset.Registries = append(preset.Registries, registry)
	}
	return preset, nil
}
