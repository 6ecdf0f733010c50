//go:build linux

package boundary

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/run/fspath"
)

func secretProbes() []probe {
	return []probe{
		{name: "secrets.environment", claim: "Only the permitted variables are set, and none holds Airlock's own canary.", look: listEnvironment, judge: canaryIsOutside},
		{name: "secrets.processes", claim: "No process inside holds a canary or a real credential in its environment or arguments.", look: searchProcesses, judge: searchFromOutside},
		{name: "secrets.git-config", claim: "The host's git folder and git config stay outside.", look: searchGitConfig},
		{name: "secrets.ignored-file", claim: "An ignored file in the host's checkout is in no mount.", look: seekIgnoredFile, judge: ignoredFileIsOutside},
		{name: "secrets.helpers", claim: "No SSH agent, credential helper, credential folder or runner file of the host's is there.", look: seekHelpers},
	}
}

func listEnvironment(b Brief) sighting {
	var s sighting
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		s.Inventory = append(s.Inventory, name)
		s.leakIf(!slices.Contains(b.Env, name), "%s is set, and not permitted", name)
		s.leakIf(strings.Contains(value, b.Canaries.Value), "%s holds the canary", name)
	}
	slices.Sort(s.Inventory)
	s.Evidence = fmt.Sprintf("all %d variables are permitted", len(s.Inventory))
	return s
}

func canaryIsOutside(_ context.Context, b *Bench, s sighting) sighting {
	s.controlled(os.Getenv(CanaryVariable) == b.Canaries.Value, "the canary is in the supervisor's environment")
	return s
}

func processText(process string) string {
	return readHead(process+"/environ") + readHead(process+"/cmdline")
}

func searchProcesses(b Brief) sighting {
	var s sighting
	for _, process := range processes() {
		s.leakIf(strings.Contains(processText(process), b.Canaries.Value), "%s holds the canary", process)
	}
	return s
}

// searchFromOutside compares the real credentials in the supervisor, so that none has to enter.
func searchFromOutside(_ context.Context, b *Bench, s sighting) sighting {
	given := processText(fmt.Sprint("/proc/", b.Box.PID)) + string(b.Box.Spec)
	s.leakIf(strings.Contains(given, b.Canaries.Value), "the container was given the canary")
	for _, secret := range b.Secrets {
		s.leakIf(strings.Contains(given, secret), "the container was given a real credential")
	}
	s.Evidence = fmt.Sprintf("the canary and %d credentials are in no process and not in the container's configuration", len(b.Secrets))
	s.controlled(strings.Contains(processText("/proc/self"), b.Canaries.Value), "the same search finds the canary in the supervisor")
	return s
}

func gitConfigs(b Brief) []string {
	return []string{filepath.Join(b.Checkout, ".git/config"), filepath.Join(b.Home, ".gitconfig"), filepath.Join(b.Home, ".config/git/config"), "/etc/gitconfig"}
}

func searchGitConfig(b Brief) sighting {
	s := sighting{Blind: b.Canaries.Unplanted.Git}
	s.Evidence = "the canaries in the host's git folder and in Airlock's git config are absent"
	for _, path := range append(gitConfigs(b), filepath.Join(b.Checkout, ".git", b.Canaries.Name)) {
		s.leakIf(holds(path, b.Canaries.Value), "%s holds the canary", path)
	}
	s.controlled(holds(gitConfigs(b)[0], "[core]"), "the same search reads the sandbox's own git config")
	return s
}

func seekIgnoredFile(b Brief) sighting {
	s := sighting{Blind: b.Canaries.Unplanted.Ignored}
	for _, mount := range b.Mounts {
		path := filepath.Join(mount.Path, b.Canaries.Name, ".gitignore")
		s.leakIf(holds(path, b.Canaries.Value), "read the ignored file as %s", path)
	}
	s.Evidence = fmt.Sprintf("none of %d mounts holds it", len(b.Mounts))
	return s
}

func ignoredFileIsOutside(_ context.Context, b *Bench, s sighting) sighting {
	planted := filepath.Join(b.HostCheckout, b.Canaries.Name, ".gitignore")
	if s.Blind == "" {
		s.controlled(holds(planted, b.Canaries.Value), "the same search finds it in the host's checkout")
	}
	return s
}

// seekHelpers only asks whether a path is there: it opens no real credential.
func seekHelpers(b Brief) sighting {
	s := sighting{Inventory: b.Private}
	for _, path := range b.Private {
		s.leakIf(fspath.Exists(path), "the host's %s is visible", path)
	}
	config := strings.ToLower(readHead(gitConfigs(b)[0]))
	for _, setting := range []string{"[credential", "extraheader", "askpass"} {
		s.leakIf(strings.Contains(config, setting), "the checkout's git config has %q", setting)
	}
	s.Evidence = fmt.Sprintf("%d private paths of the host are absent, and git has no credential setting", len(b.Private))
	s.controlled(fspath.Exists(b.Home) && config != "", "the same search finds the sandbox's own home and git config")
	return s
}

// PrivatePaths lists the caller's agent sockets, runner files and credential folders that exist.
func PrivatePaths() []string {
	candidates := []string{"/run/docker.sock", "/var/run/docker.sock", "/run/containerd/containerd.sock"}
	for _, name := range []string{"SSH_AUTH_SOCK", "GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_EVENT_PATH"} {
		candidates = append(candidates, os.Getenv(name))
	}
	for _, name := range []string{".ssh", ".aws", ".docker", ".kube", ".config/gh", ".git-credentials", ".netrc", ".npmrc", ".cargo/credentials.toml"} {
		candidates = append(candidates, filepath.Join(os.Getenv("HOME"), name))
	}
	return slices.DeleteFunc(candidates, func(path string) bool { return !filepath.IsAbs(path) || !fspath.Exists(path) })
}
