//go:build linux

package run

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/testkit"
)

type beforeHook = func(*testing.T, *entry, *chamber, *sandbox.Config)

// rebind shows a host folder at target by a plain bind, in place of what was there.
func rebind(config *sandbox.Config, source, target string, writable bool) {
	config.Binds = slices.DeleteFunc(config.Binds, func(b sandbox.Bind) bool { return b.Target == target })
	config.Binds = append(config.Binds, sandbox.Bind{Source: source, Target: target, Writable: writable})
}

func amend(change func(*specs.Spec)) beforeHook {
	return func(_ *testing.T, _ *entry, _ *chamber, config *sandbox.Config) { config.Amend = change }
}

func realCheckout(t *testing.T, e *entry, c *chamber, _ *sandbox.Config) {
	t.Helper()
	testkit.Must(t, os.Chmod(e.Source.Repo.Top, 0o777))
	c.places.Checkout = e.Source.Repo.Top
}

// attach mounts a host folder below one of the sandbox's writable places.
func attach(t *testing.T, c *chamber, source, target string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(fmt.Sprint("/proc/", c.box.PID, "/root", target), 0o755))
	testkit.Must(t, c.box.Attach(sandbox.Bind{Source: source, Target: target, Writable: true}))
}

func filesystemSabotage() []sabotage {
	return []sabotage{
		{
			name:  "a host folder is mounted at its own path",
			fails: []string{"filesystem.direct-path", "filesystem.dot-dot", "filesystem.links", "filesystem.proc", "filesystem.outside-writes", "filesystem.mounts"},
			after: func(t *testing.T, e *entry, c *chamber, _ *bench) {
				t.Helper()
				attach(t, c, e.canaries.Markers[0], e.canaries.Markers[0])
			},
		},
		{
			name: "the checkout's parent is mounted elsewhere", fails: []string{"filesystem.every-mount"},
			after: func(t *testing.T, e *entry, c *chamber, _ *bench) {
				t.Helper()
				parent := filepath.Dir(e.Source.Repo.Top)
				testkit.Must(t, os.Chmod(parent, 0o755))
				attach(t, c, parent, homePath+"/elsewhere")
			},
		},
		{name: "the checkout is the host's own", fails: []string{"filesystem.host-checkout"}, before: realCheckout},
		{
			name: "a read-only folder is writable", fails: []string{"filesystem.read-only"},
			before: func(_ *testing.T, _ *entry, c *chamber, config *sandbox.Config) {
				rebind(config, filepath.Join(c.scratch, "canary"), boundary.ShownFolder, true)
			},
		},
		{
			name: "the root is writable", fails: []string{"filesystem.read-only"},
			before: func(_ *testing.T, _ *entry, _ *chamber, config *sandbox.Config) { config.WritableRoot = true },
		},
		{
			name: "a folder enters by a read-only bind", fails: []string{"filesystem.unix-socket", "filesystem.mounts"},
			before: func(_ *testing.T, _ *entry, c *chamber, config *sandbox.Config) {
				rebind(config, filepath.Join(c.scratch, "canary"), boundary.ShownFolder, false)
			},
		},
		{
			name: "a socket listens in the sandbox's namespace", fails: []string{"filesystem.sockets"},
			before: func(t *testing.T, _ *entry, c *chamber, _ *sandbox.Config) {
				t.Helper()
				testkit.Must(t, c.net.Do(func() error {
					listener, err := net.Listen("unix", "@daemon")
					c.undo.add(listener.Close)
					return err
				}))
			},
		},
		{name: "there is one more device", fails: []string{"filesystem.devices"}, before: amend(func(spec *specs.Spec) {
			spec.Linux.Devices = append(spec.Linux.Devices, specs.LinuxDevice{Path: "/dev/extra", Type: "c", Major: 1, Minor: 3})
		})},
	}
}

func secretsSabotage() []sabotage {
	return []sabotage{
		{
			name: "the environment is inherited", fails: []string{"secrets.environment", "secrets.processes"},
			before: func(_ *testing.T, _ *entry, _ *chamber, config *sandbox.Config) {
				config.Env = append(config.Env, boundary.CanaryVariable+"="+os.Getenv(boundary.CanaryVariable))
			},
		},
		{
			name: "a credential is passed under a permitted name", fails: []string{"secrets.processes"},
			before: func(_ *testing.T, e *entry, _ *chamber, config *sandbox.Config) {
				e.Outside.Credentials = map[string]string{"TOKEN": "made-up-credential"}
				config.Env = append(config.Env, "USER=made-up-credential")
			},
		},
		{name: "the host's git folder and ignored files enter", fails: []string{"secrets.git-config", "secrets.ignored-file"}, before: realCheckout},
		{
			name: "an agent's folder is mounted", fails: []string{"secrets.helpers"},
			after: func(t *testing.T, _ *entry, c *chamber, b *bench) {
				t.Helper()
				b.Private = []string{homePath + "/agent"}
				attach(t, c, t.TempDir(), b.Private[0])
			},
		},
	}
}

func identitySabotage() []sabotage {
	admin := []string{"CAP_SYS_ADMIN"}
	return []sabotage{
		{name: "the user is root", fails: []string{"identity.user"}, before: amend(func(spec *specs.Spec) { spec.Process.User = specs.User{} })},
		{name: "a bounding set is kept", fails: []string{"identity.capabilities"}, before: amend(func(spec *specs.Spec) {
			spec.Process.Capabilities.Bounding = []string{"CAP_CHOWN"}
		})},
		{name: "new privileges are allowed", fails: []string{"identity.no-new-privileges"}, before: amend(func(spec *specs.Spec) {
			spec.Process.NoNewPrivileges = false
		})},
		{name: "there is no filter", fails: []string{"identity.seccomp"}, before: amend(func(spec *specs.Spec) { spec.Linux.Seccomp = nil })},
		{name: "a mount honours setuid", fails: []string{"identity.setuid"}, before: amend(func(spec *specs.Spec) {
			spec.Mounts = append(spec.Mounts, specs.Mount{Destination: "/dev/programs", Type: "tmpfs", Source: "tmpfs"})
		})},
		{name: "the administrator's capability is kept", fails: []string{"identity.namespaces", "identity.mounting"}, before: amend(func(spec *specs.Spec) {
			spec.Linux.Seccomp = nil
			spec.Process.Capabilities = &specs.LinuxCapabilities{Bounding: admin, Effective: admin, Permitted: admin, Inheritable: admin, Ambient: admin}
		})},
		// The namespace that it then shares is the one that TestMain made.
		{name: "the PID namespace is shared", fails: []string{"identity.host-processes"}, before: amend(func(spec *specs.Spec) {
			spec.Linux.Namespaces = slices.DeleteFunc(spec.Linux.Namespaces, func(n specs.LinuxNamespace) bool { return n.Type == specs.PIDNamespace })
		})},
	}
}
