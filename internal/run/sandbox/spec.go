//go:build linux

package sandbox

import (
	"slices"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/airlock-action/airlock/internal/run/cgroup"
)

// harden closes what BuildKit's stock spec leaves open.
func harden(spec *specs.Spec, config Config, group cgroup.Group) error {
	spec.Process.NoNewPrivileges = true
	spec.Process.Capabilities = &specs.LinuxCapabilities{}
	spec.Process.Rlimits = []specs.POSIXRlimit{{Type: "RLIMIT_CORE"}}
	spec.Process.Env = config.Env

	// The profile depends on the capabilities, so it is made after they are gone.
	filter, err := seccomp.GetDefaultProfile(spec)
	if err != nil {
		return err
	}
	// With no list, only the machine's own architecture can make system calls.
	filter.Architectures = nil
	spec.Linux.Seccomp = filter

	for i, namespace := range spec.Linux.Namespaces {
		if namespace.Type == specs.NetworkNamespace {
			spec.Linux.Namespaces[i].Path = config.Network.Path()
		}
	}
	// The root brings its own resolver files. Shared memory counts as storage, so
	// runc only makes its mount point, and /dev holds nothing that a step may write.
	spec.Mounts = slices.DeleteFunc(spec.Mounts, func(m specs.Mount) bool {
		return slices.Contains([]string{"/etc/resolv.conf", "/etc/hosts", "/dev/shm", "/dev/mqueue"}, m.Destination)
	})
	spec.Mounts = append(spec.Mounts, specs.Mount{Destination: "/dev/shm", Type: "tmpfs", Source: "tmpfs", Options: []string{"ro", "nosuid", "nodev"}})
	limit(spec.Linux, config.Limits, group)
	if config.Amend != nil {
		config.Amend(spec)
	}
	return nil
}

// limit leaves out the CPU quota, which the parent enforces: once a period has begun, a probe's shorter one would wait for its end.
func limit(linux *specs.Linux, limits cgroup.Limits, group cgroup.Group) {
	linux.CgroupsPath = group.Path()
	linux.Resources.Memory = &specs.LinuxMemory{Limit: &limits.Memory}
	linux.Resources.Pids = &specs.LinuxPids{Limit: &limits.Processes}
}
