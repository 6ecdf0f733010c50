//go:build linux

package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	threadNamespace = "/proc/thread-self/ns/net"
	loopbackIndex   = 1
)

// namespace is a network namespace, alive for as long as its file or a process in it.
type namespace struct {
	file *os.File
	path string
}

func newNamespace() (*namespace, error) {
	// The mounted /proc may number this process differently from getpid.
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, err
	}
	ns := &namespace{}
	err = visit(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		ns.file, err = os.Open(threadNamespace)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	ns.path = fmt.Sprintf("/proc/%s/fd/%d", self, ns.file.Fd())
	return ns, nil
}

func (ns *namespace) do(work func() error) error {
	return visit(func() error { return unix.Setns(int(ns.file.Fd()), unix.CLONE_NEWNET) }, work)
}

// visit runs work on a thread that has moved to another namespace. The thread returns
// afterwards, because its death would signal any child that it had once started.
func visit(enter, work func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		home, err := os.Open(threadNamespace)
		if err != nil {
			runtime.UnlockOSThread()
			done <- err
			return
		}
		defer func() { _ = home.Close() }()
		if err = enter(); err == nil {
			err = work()
		}
		stranded := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET)
		if stranded == nil {
			runtime.UnlockOSThread()
		}
		done <- errors.Join(err, stranded)
	}()
	return <-done
}

// raiseLoopback makes the ranges local to the calling thread's namespace, and opens low ports to everyone in it.
func raiseLoopback(ranges []netip.Prefix) error {
	loopback := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopbackIndex, Name: "lo"}}
	if err := netlink.LinkSetUp(loopback); err != nil {
		return fmt.Errorf("raise the loopback device: %w", err)
	}
	for _, local := range ranges {
		address := &netlink.Addr{IPNet: &net.IPNet{IP: local.Addr().AsSlice(), Mask: net.CIDRMask(local.Bits(), 32)}, Broadcast: net.IPv4zero}
		if err := netlink.AddrReplace(loopback, address); err != nil {
			return fmt.Errorf("add %s to the loopback device: %w", local, err)
		}
	}
	return os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0o600)
}
