//go:build linux

// Package sandbox runs one restricted container on BuildKit's executor.
//
// The container's first process is Airlock itself. It holds a lifeline to the
// supervisor, starts commands when asked, and ends, with every other process
// in the container, when the lifeline closes.
package sandbox

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/cgroup"
)

// ID is the uid and the gid of every sandboxed process. No account has it, so it owns nothing.
const ID = 60999

const (
	startDeadline = time.Minute
	stopDeadline  = 4 * time.Second
)

// Namespace is the network namespace that a container joins.
type Namespace interface {
	Path() string
	// Do runs a function on a thread inside the namespace.
	Do(func() error) error
}

// Bind shows a path of the supervisor's inside the container.
type Bind struct {
	Source, Target string
	Writable       bool
}

// Config describes one container.
type Config struct {
	// Scratch is an empty folder for the executor's bundle.
	Scratch string
	// Root is the assembled root filesystem, with every mount point in place.
	Root string
	// WritableRoot is for a service whose root lies on the entry's storage.
	WritableRoot bool
	Binds        []Bind
	Env          []string
	// Dir is where commands start.
	Dir     string
	Network Namespace
	// Parent holds the entry's limits. The container repeats those on memory and processes, where toolchains look for them.
	Parent cgroup.Group
	Limits cgroup.Limits
	// Amend is nil outside tests, which use it to prove that each probe can fail.
	Amend func(*specs.Spec)
}

// Box is a running container.
type Box struct {
	// Group is the container's own cgroup.
	Group cgroup.Group
	// Spec is the configuration that runc was given.
	Spec json.RawMessage
	// PID is the first process, as the supervisor sees it.
	PID int

	lifeline *net.UnixConn
	process  *os.File
	dir      string
	stop     sync.Once
	stopErr  error
}

// Start returns once the container's first process has called back.
func Start(ctx context.Context, config Config) (*Box, error) {
	binary, err := ownBinary(config.Scratch)
	if err != nil {
		return nil, fmt.Errorf("give the sandbox Airlock's binary: %w", err)
	}
	id := strings.ToLower(rand.Text())
	address := &net.UnixAddr{Net: "unixpacket", Name: "@airlock-" + id}
	var listener *net.UnixListener
	err = config.Network.Do(func() (err error) {
		listener, err = net.ListenUnix(address.Net, address)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listen for the sandbox: %w", err)
	}
	defer listener.Close()

	// Only a stalled start is ended through the executor; a started container has its lifeline.
	running, abandon := context.WithCancel(context.WithoutCancel(ctx))
	c := newContainer(id, binary, config)
	go func() {
		defer abandon()
		c.run(running, append(binary.command, InitCommand, address.Name))
		_ = listener.Close()
	}()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	_ = listener.SetDeadline(time.Now().Add(startDeadline))

	box := &Box{Group: c.group, dir: config.Dir}
	if err := box.greet(listener, filepath.Join(config.Scratch, id, "config.json")); err != nil {
		_ = listener.Close()
		return nil, c.failedStart(ctx, abandon, err)
	}
	if err := config.Network.Do(func() error { return stopListening(listener) }); err != nil {
		return nil, errors.Join(err, box.Close())
	}
	return box, nil
}

// stopListening returns once the address takes no more calls. Closing is not enough:
// a child that this process has just forked keeps the socket until it starts its program.
func stopListening(listener *net.UnixListener) error {
	_ = listener.Close()
	for deadline := time.Now().Add(startDeadline); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		call, err := net.DialUnix("unixpacket", nil, &net.UnixAddr{Name: listener.Addr().String()})
		if errors.Is(err, unix.ECONNREFUSED) {
			return nil
		}
		if err == nil {
			_ = call.Close()
		}
	}
	return errors.New("the socket on which the sandbox called back is still open")
}

func (b *Box) greet(listener *net.UnixListener, specFile string) (err error) {
	if b.lifeline, err = listener.AcceptUnix(); err != nil {
		return err
	}
	if b.PID, err = peerPID(b.lifeline); err == nil {
		b.process, err = openProcess(b.PID)
	}
	if err == nil {
		b.Spec, err = os.ReadFile(specFile)
	}
	if err != nil {
		_ = b.lifeline.Close()
	}
	return err
}

func openProcess(pid int) (*os.File, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, fmt.Errorf("watch the sandbox's first process: %w", err)
	}
	return os.NewFile(uintptr(fd), "pidfd"), nil
}

// Stop kills every process in the container, and returns when none is left.
func (b *Box) Stop() error {
	b.stop.Do(func() {
		defer b.process.Close()
		fd := int(b.process.Fd())
		_ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0)
		_ = b.lifeline.Close()
		// The kernel lets a namespace's first process end only after all the others.
		ended, err := 0, error(unix.EINTR)
		for errors.Is(err, unix.EINTR) {
			ended, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(stopDeadline.Milliseconds()))
		}
		if ended != 1 {
			b.stopErr = fmt.Errorf("the sandbox's processes were killed, but had not ended after %s", stopDeadline)
		}
	})
	return b.stopErr
}

// Close stops the container and removes its cgroup. It does not wait for runc,
// whose notes on the container are in memory and go with the supervisor.
func (b *Box) Close() error {
	if err := b.Stop(); err != nil {
		return err
	}
	return b.Group.Remove()
}
