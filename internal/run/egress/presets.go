//go:build linux

package egress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jdx/go-netrc"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/remote"
)

const toolchainTimeout = 30 * time.Second

// Preset is where one ecosystem's packages come from on this machine, and how its clients are told.
type Preset struct {
	Registries []remote.Registry `json:"registries"`
	Env        []string          `json:"env,omitempty"`
	Files      map[string][]byte `json:"files,omitempty"`
}

func (o *Outside) surveyPresets(ctx context.Context, networks []config.Network, dummies bool) error {
	surveys := map[string]func(context.Context) (Preset, error){
		"go": goPreset, "npm": npmPreset, "pypi": pypiPreset, "cargo": cargoPreset, "maven": mavenPreset,
	}
	for _, network := range networks {
		for _, name := range network.Presets {
			if _, done := o.Presets[name]; done {
				continue
			}
			if surveys[name] == nil {
				return fault.Misusef("there is no preset %q", name)
			}
			preset, err := surveys[name](ctx)
			if err != nil {
				return fmt.Errorf("the %s preset: %w", name, err)
			}
			for i := range preset.Registries {
				registry := &preset.Registries[i]
				if registry.Preset = name; dummies && registry.Credential.Value != "" {
					registry.Credential.Value = dummy()
				}
			}
			o.Presets[name] = preset
		}
	}
	return nil
}

// ask runs a toolchain's query in an empty folder, where no repository's config can redirect a token.
// It returns nil if the machine lacks the program.
func ask(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, nil // each caller has its own fallback
	}
	ctx, cancel := context.WithTimeout(ctx, toolchainTimeout)
	defer cancel()
	var complaint bytes.Buffer
	query := exec.CommandContext(ctx, path, args...)
	query.Dir, query.Stderr, query.WaitDelay = "/", &complaint, time.Second
	query.Env = append(query.Environ(), env...)
	answer, err := query.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %.300s", program, strings.Join(args, " "), err, bytes.TrimSpace(complaint.Bytes()))
	}
	return answer, nil
}

// registryAt moves a password out of an address, which the sandbox will see, into the credential.
func registryAt(address string) (remote.Registry, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		// The address is not quoted, since it may hold a password.
		return remote.Registry{}, fault.Misusef("a configured registry is not an http or https address")
	}
	if strings.Contains(parsed.Hostname(), ":") {
		return remote.Registry{}, fault.Misusef("the registry %s has an IPv6 address, and a sandbox has only IPv4", parsed.Host).
			WithFix("Configure the registry by name.")
	}
	var registry remote.Registry
	if parsed.User != nil {
		registry.Credential = basicCredential(parsed.User)
	}
	parsed.User, parsed.RawQuery, parsed.Fragment = nil, "", ""
	registry.URL = strings.TrimRight(parsed.String(), "/")
	return registry, nil
}

func basicCredential(user *url.Userinfo) remote.Credential {
	return remote.Credential{Header: "Authorization", Prefix: "Basic ", Value: basic(user)}
}

// netrcRegistryAt also looks in the netrc file, as go and pip do.
func netrcRegistryAt(address string) (remote.Registry, error) {
	registry, err := registryAt(address)
	if err != nil || registry.Credential.Value != "" {
		return registry, err
	}
	text, err := readOptional(settingOr("NETRC", inHome(".netrc")))
	if err != nil {
		return registry, err
	}
	logins, err := netrc.ParseString(text)
	if err != nil {
		return registry, fault.Misusef("the netrc file cannot be parsed")
	}
	parsed, _ := url.Parse(registry.URL) // registryAt has written it
	for _, name := range []string{parsed.Hostname(), parsed.Host} {
		if machine := logins.Machine(name); machine != nil {
			registry.Credential = basicCredential(url.UserPassword(machine.Get("login"), machine.Get("password")))
		}
	}
	return registry, nil
}

func readOptional(path string) (string, error) {
	text, err := readText(path)
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}

func settingOr(variable, fallback string) string {
	if value := os.Getenv(variable); value != "" {
		return value
	}
	return fallback
}

// inHome never yields a relative path, which would be read from the repository.
func inHome(path string) string { return filepath.Join("/", os.Getenv("HOME"), path) }

// presetServing names the preset, if any, that has a public host built in.
func presetServing(name string) string {
	for preset, addresses := range map[string][]string{"pypi": {publicIndex, publicFiles}, "cargo": {cratesIndex, cratesFiles}, "maven": {central, centralAlias}} {
		for _, address := range addresses {
			if strings.HasPrefix(address+"/", "https://"+name+"/") {
				return preset
			}
		}
	}
	return ""
}
