package testkit

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
)

// Offline runs a top-level test again in a network namespace that has nothing
// but loopback, and reports whether this is that second run. Start the test with
//
//	if !testkit.Offline(t) { return }
func Offline(t *testing.T) bool {
	t.Helper()
	const inside = "AIRLOCK_TEST_OFFLINE"
	if os.Getenv(inside) != "" {
		Must(t, netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo", Flags: net.FlagLoopback}}))
		return true
	}
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	cmd.Env = append(os.Environ(), inside+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	t.Log(Run(t, cmd).Expect(0, "--- PASS: "+t.Name()).Stdout)
	return false
}
