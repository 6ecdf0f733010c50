//go:build linux

package egress

import (
	"cmp"
	"context"
	"strings"

	"github.com/airlock-action/airlock/internal/run/remote"
)

const (
	publicIndex = "https://pypi.org/simple"
	publicFiles = "https://files.pythonhosted.org"
)

func pypiPreset(ctx context.Context) (Preset, error) {
	// A version manager's shim may stand on PATH with no pip behind it; the variables then decide.
	listing, _ := ask(ctx, []string{"PIP_DISABLE_PIP_VERSION_CHECK=1"}, "pip3", "config", "list")
	configured := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		configured[name] = strings.ReplaceAll(strings.Trim(value, `'"`), `\n`, " ")
	}
	setting := func(variable, name string) string {
		return settingOr(variable, cmp.Or(configured["install."+name], configured["global."+name]))
	}
	indexes := append([]string{cmp.Or(setting("PIP_INDEX_URL", "index-url"), publicIndex)}, strings.Fields(setting("PIP_EXTRA_INDEX_URL", "extra-index-url"))...)
	var preset Preset
	for i, index := range indexes {
		registry, err := netrcRegistryAt(index)
		if err != nil {
			return Preset{}, err
		}
		indexes[i] = registry.URL
		if registry.URL == publicIndex {
			// A login for the public index is for uploads, and downloads need none.
			registry.Credential = remote.Credential{}
			preset.Registries = append(preset.Registries, remote.Registry{URL: publicFiles})
		}
		// An index keeps its files beside its listing.
		registry.URL = strings.TrimSuffix(strings.TrimSuffix(registry.URL, "/simple"), "/+simple")
		preset.Registries = append(preset.Registries, registry)
	}
	preset.Env = []string{"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_INDEX_URL=" + indexes[0], "UV_DEFAULT_INDEX=" + indexes[0]}
	if extra := strings.Join(indexes[1:], " "); extra != "" {
		preset.Env = append(preset.Env, "PIP_EXTRA_INDEX_URL="+extra, "UV_EXTRA_INDEX_URL="+extra)
	}
	if hosts := setting("PIP_TRUSTED_HOST", "trusted-host"); hosts != "" {
		preset.Env = append(preset.Env, "PIP_TRUSTED_HOST="+hosts)
	}
	return preset, nil
}
