//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/containerd/containerd/v2/core/mount"
	"github.com/moby/buildkit/executor"
	"github.com/moby/buildkit/executor/resources"
	resourcestypes "github.com/moby/buildkit/executor/resources/types"
	"github.com/moby/buildkit/executor/runcexecutor"
	"github.com/moby/buildkit/solver/pb"
	"github.com/moby/buildkit/util/bklog"
	"github.com/moby/buildkit/util/network"
	"github.com/moby/sys/user"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/cgroup"
)

// Hostname is the name that every sandbox has.
const Hostname = "airlock"

// container is one call of BuildKit's executor. It is also that call's network
// provider, since a provider is the one caller that gets to see the spec.
type container struct {
	id     string
	binary binary
	config Config
	group  cgroup.Group
	// done closes when the executor has returned; err and printed are final from then on.
	done    chan struct{}
	err     error
	printed headBuffer
}

func newContainer(id string, binary binary, config Config) *container {
	return &container{id: id, binary: binary, config: config, group: config.Parent.Child(id), done: make(chan struct{})}
}

func (c *container) run(ctx context.Context, args []string) {
	defer close(c.done)
	monitor, err := resources.NewMonitor()
	if err != nil {
		c.err = err
		return
	}
	defer monitor.Close()
	options := runcexecutor.Opt{Root: c.config.Scratch, CommandCandidates: []string{"runc"}, ResourceMonitor: monitor}
	runner, err := runcexecutor.New(options, map[pb.NetMode]network.Provider{pb.NetMode_NONE: provider{c}})
	if err != nil {
		c.err = err
		return
	}
	process := executor.ProcessInfo{Stdout: &c.printed, Stderr: &c.printed, Meta: executor.Meta{
		Args: args, Env: c.config.Env, Cwd: "/", User: fmt.Sprintf("%d:%d", ID, ID),
		Hostname: Hostname, ReadonlyRootFS: !c.config.WritableRoot, NetMode: pb.NetMode_NONE,
	}}
	root := executor.Mount{Src: source{mount: mount.Mount{Type: "bind", Source: c.config.Root, Options: []string{"rbind"}}}}
	quiet := &logrus.Logger{Out: io.Discard, Level: logrus.PanicLevel}
	_, c.err = runner.Run(bklog.WithLogger(ctx, logrus.NewEntry(quiet)), c.id, root, c.mounts(), process, nil)
}

func (c *container) mounts() []executor.Mount {
	// The executor cannot unmount a root that has mounts below it, and would
	// then delete through it. It releases the other mounts first, so one of them detaches it.
	detachRoot := func() error { return unix.Unmount(filepath.Join(c.config.Scratch, c.id, "rootfs"), unix.MNT_DETACH) }
	var mounts []executor.Mount
	release := detachRoot
	for _, bind := range slices.Concat(c.binary.binds, c.config.Binds) {
		mounts = append(mounts, executor.Mount{Dest: bind.Target, Src: source{mount: bind.mount(), release: release}})
		release = func() error { return nil }
	}
	return mounts
}

func (b Bind) mount() mount.Mount {
	access := "ro"
	if b.Writable {
		access = "rw"
	}
	return mount.Mount{Type: "bind", Source: b.Source, Options: []string{"rbind", access, "nosuid", "nodev"}}
}

// failedStart ends a container that never called back, and explains why it did not.
func (c *container) failedStart(ctx context.Context, abandon func(), cause error) error {
	// With nobody listening the first process ends by itself, which is tidier than a kill.
	defer time.AfterFunc(time.Second, abandon).Stop()
	select {
	case <-c.done:
	case <-time.After(stopDeadline):
		return errors.Join(context.Cause(ctx), fmt.Errorf("the sandbox did not start: %w", cause))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	printed := strings.TrimSpace(c.printed.String())
	if printed == "" {
		log, _ := os.ReadFile(filepath.Join(c.config.Scratch, "runc-log.json"))
		printed = strings.TrimSpace(string(log))
	}
	return fault.Failf("the sandbox did not start: %s (%w)", printed, cmp.Or(c.err, cause)).WithFix("run `airlock doctor`")
}

type provider struct{ container *container }

func (provider) Close() error { return nil }
func (p provider) New(context.Context, string, network.NamespaceOptions) (network.Namespace, error) {
	return p.container, nil
}

func (c *container) Set(spec *specs.Spec) error { return harden(spec, c.config, c.group) }
func (c *container) Sample() (*resourcestypes.NetworkSample, error) {
	return &resourcestypes.NetworkSample{}, nil
}
func (c *container) Close() error { return nil }

// source hands a ready mount to the executor.
type source struct {
	mount   mount.Mount
	release func() error
}

func (s source) Mount(context.Context, bool) (executor.MountableRef, error) { return sourceRef(s), nil }

type sourceRef source

func (s sourceRef) IdentityMapping() *user.IdentityMapping { return nil }
func (s sourceRef) Mount() ([]mount.Mount, func() error, error) {
	return []mount.Mount{s.mount}, s.release, nil
}

// headBuffer keeps the start of what runc and the first process print.
type headBuffer struct {
	mu   sync.Mutex
	head []byte
}

func (h *headBuffer) Write(p []byte) (int, error) {
	const kept = 2048
	h.mu.Lock()
	defer h.mu.Unlock()
	h.head = append(h.head, p[:min(len(p), kept-len(h.head))]...)
	return len(p), nil
}

func (h *headBuffer) Close() error   { return nil }
func (h *headBuffer) String() string { return string(h.head) }
