//go:build linux

package egress

import (
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
)

type goSettings struct{ GOPROXY, GOSUMDB, GONOSUMDB, GONOPROXY string }

func goPreset(ctx context.Context) (Preset, error) {
	settings := goSettings{os.Getenv("GOPROXY"), os.Getenv("GOSUMDB"), os.Getenv("GONOSUMDB"), os.Getenv("GONOPROXY")}
	answer, err := ask(ctx, []string{"GOTOOLCHAIN=local", "GOWORK=off"}, "go", "env", "-json", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY")
	if err == nil && answer != nil {
		err = json.Unmarshal(answer, &settings)
	}
	if err != nil {
		return Preset{}, err
	}
	var preset Preset
	proxies, err := preset.addGoProxies(settings.GOPROXY)
	if err != nil {
		return Preset{}, err
	}
	if len(preset.Registries) == 0 {
		return Preset{}, fault.Misusef("this machine has no Go module proxy configured").
			WithFix("Install Go, or set GOPROXY to a proxy's address, where Airlock runs.")
	}
	sumdb, err := preset.addChecksumDatabase(settings.GOSUMDB)
	for name, value := range map[string]string{"GOPROXY": proxies, "GOSUMDB": sumdb, "GONOSUMDB": settings.GONOSUMDB, "GONOPROXY": settings.GONOPROXY} {
		if value != "" {
			preset.Env = append(preset.Env, name+"="+value)
		}
	}
	return preset, err
}

// addGoProxies returns the list as the sandbox should see it: in order, with its separators and without passwords.
func (p *Preset) addGoProxies(list string) (string, error) {
	var inside strings.Builder
	for rest := list + ","; rest != ""; {
		end := strings.IndexAny(rest, ",|")
		proxy, separator := strings.TrimSpace(rest[:end]), rest[end:end+1]
		rest = rest[end+1:]
		switch {
		case proxy == "off":
			rest = ""
		case proxy == "direct": // it works for hosts that the network also allows
			inside.WriteString(proxy + separator)
		case proxy != "" && !strings.HasPrefix(proxy, "file:"):
			registry, err := netrcRegistryAt(withScheme(proxy))
			if err != nil {
				return "", err
			}
			registry.Closed, registry.Open = []string{"**"}, []string{"**/@v/*", "**/@latest", "sumdb/**"}
			p.Registries = append(p.Registries, registry)
			inside.WriteString(registry.URL + separator)
		}
	}
	return strings.TrimRight(inside.String(), ",|"), nil
}

// addChecksumDatabase takes GOSUMDB's "NAME[+KEY] [URL]". Go asks it directly unless a proxy offers it.
func (p *Preset) addChecksumDatabase(setting string) (string, error) {
	fields := strings.Fields(setting)
	if len(fields) == 0 || fields[0] == "off" {
		return setting, nil
	}
	address, _, _ := strings.Cut(fields[0], "+")
	if len(fields) > 1 {
		address = fields[1]
	}
	registry, err := netrcRegistryAt(withScheme(address))
	registry.Closed, registry.Open = []string{"**"}, []string{"latest", "lookup/**", "tile/**"}
	p.Registries = append(p.Registries, registry)
	if len(fields) > 1 {
		return fields[0] + " " + registry.URL, err
	}
	return fields[0], err
}

func withScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return "https://" + address
}
