//go:build linux

package egress

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/remote"
)

const npmrcPath = "/etc/airlock/npmrc"

// npmSettings maps npm's setting names to their values.
type npmSettings map[string]string

func npmPreset(ctx context.Context) (Preset, error) {
	settings, err := readNpmSettings(ctx)
	if err != nil {
		return Preset{}, err
	}
	if settings["registry"] == "" {
		return Preset{}, fault.Misusef("this machine has no npm registry configured").
			WithFix("Install npm, or set npm_config_registry to a registry's address, where Airlock runs.")
	}
	// As the global config, this file yields to the project's own, just as the machine's does outside.
	preset := Preset{Env: []string{"NPM_CONFIG_GLOBALCONFIG=" + npmrcPath}}
	npmrc := []byte("audit=false\nfund=false\nupdate-notifier=false\n") // an audit is a POST
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if name != "registry" && (!strings.HasPrefix(name, "@") || !strings.HasSuffix(name, ":registry")) {
			continue
		}
		registry, err := registryAt(settings[name])
		if err != nil {
			return Preset{}, err
		}
		if credential := settings.credentialFor(registry.URL); credential.Value != "" {
			registry.Credential = credential
		}
		// The rest of /-/ is about the token's account.
		registry.Closed = []string{"-/**"}
		registry.Open = []string{"-/ping", "-/v1/search", "-/npm/v1/keys", "-/npm/v1/attestations/**", "-/package/**/dist-tags"}
		preset.Registries = append(preset.Registries, registry)
		npmrc = fmt.Appendf(npmrc, "%s=%s/\n", name, registry.URL)
		if name == "registry" {
			preset.Env = append(preset.Env, "COREPACK_NPM_REGISTRY="+registry.URL, "YARN_NPM_REGISTRY_SERVER="+registry.URL)
		}
	}
	preset.Files = map[string][]byte{npmrcPath: npmrc}
	return preset, nil
}

// readNpmSettings asks npm for its defaults and its files, then reads those files, since npm prints no token or password.
func readNpmSettings(ctx context.Context) (npmSettings, error) {
	told := struct{ Registry, Globalconfig, Userconfig string }{Userconfig: inHome(".npmrc")}
	answer, err := ask(ctx, nil, "npm", "config", "list", "--json", "--global", "--update-notifier=false", "--logs-max=0")
	if err == nil && answer != nil {
		err = json.Unmarshal(answer, &told)
	}
	if err != nil {
		return nil, err
	}
	settings := npmSettings{"registry": told.Registry}
	for _, path := range []string{told.Globalconfig, told.Userconfig} {
		text, err := readOptional(path)
		if err != nil {
			return nil, err
		}
		settings.addFile(text)
	}
	for _, variable := range os.Environ() {
		const prefix = "npm_config_"
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToLower(name), prefix) && value != "" {
			if name = name[len(prefix):]; !strings.HasPrefix(name, "//") {
				name = strings.ToLower(name)
			}
			settings[name] = value
		}
	}
	return settings, nil
}

func (s npmSettings) addFile(text string) {
	variable := regexp.MustCompile(`\$\{[^${}]+\}`)
	expand := func(text string) string {
		return variable.ReplaceAllStringFunc(strings.TrimSpace(text), func(use string) string { return os.Getenv(strings.Trim(use, "${}?")) })
	}
	for line := range strings.Lines(text) {
		name, value, found := strings.Cut(line, "=")
		if value = strings.TrimSpace(value); len(value) > 1 && strings.ContainsAny(value[:1], `"'`) {
			value, _, _ = strings.Cut(value[1:], value[:1])
		} else if comment := strings.IndexAny(value, ";#"); comment >= 0 {
			value = value[:comment]
		}
		if found {
			s[expand(name)] = expand(value)
		}
	}
}

// credentialFor takes the login with the longest "//HOST/PATH" that covers the registry, as npm does.
func (s npmSettings) credentialFor(registry string) remote.Credential {
	_, scope, _ := strings.Cut(registry, ":")
	for ; len(scope) > len("//"); scope = scope[:strings.LastIndex(scope, "/")] {
		for _, key := range []string{scope + "/:", scope + ":"} {
			password, _ := base64.StdEncoding.DecodeString(s[key+"_password"])
			switch {
			case s[key+"_authToken"] != "":
				return remote.Credential{Header: "Authorization", Prefix: "Bearer ", Value: s[key+"_authToken"]}
			case s[key+"_auth"] != "":
				return remote.Credential{Header: "Authorization", Prefix: "Basic ", Value: s[key+"_auth"]}
			case len(password) > 0:
				return basicCredential(url.UserPassword(s[key+"username"], string(password)))
			}
		}
	}
	return remote.Credential{}
}
