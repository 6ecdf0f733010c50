package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// InMountNamespace is a TestMain for tests that mount: it runs them in a mount
// namespace of their own, so that nothing stays mounted after a failure.
func InMountNamespace(m *testing.M) {
	const inside = "AIRLOCK_TEST_MOUNT_NAMESPACE"
	if os.Getenv(inside) != "" {
		os.Exit(m.Run())
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), inside+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, "these tests mount filesystems, so run them as root:", err)
		os.Exit(1)
	}
	os.Exit(cmd.ProcessState.ExitCode())
}
