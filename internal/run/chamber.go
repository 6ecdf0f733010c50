//go:build linux

package run

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/egress"
	"github.com/airlock-action/airlock/internal/run/image"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

// Where a sandbox sees its own places.
const (
	checkoutPath = "/workspace"
	homePath     = "/home/airlock"
	reportsPath  = "/reports"
	tempPath     = "/tmp"
	shmPath      = "/dev/shm"
	inputsPath   = "/inputs"
)

// design says what one container is to be given.
type design struct {
	image   image.Image
	network egress.Config
	// places are the workspace's current ones, unless a service brings its own.
	places workspace.Places
	// readOnlyCheckout, shown and env are the task's choices.
	readOnlyCheckout bool
	shown            []shownFolder
	env              map[string]string
	dir              string
	// files are added to the root, by path.
	files map[string][]byte
	// probed adds the canary folder.
	probed bool
	// writableRoot is a folder on the volume that takes a service's writes to its image.
	writableRoot string
}

// chamber is one running container with its network and its root.
type chamber struct {
	design
	box      *sandbox.Box
	net      *egress.Network
	services []*service
	scratch  string
	// mounts and envNames are what it was given.
	mounts   []parcel.Mount
	envNames []string
	watched  bool
	undo     cleanup
}

// tamper lets this package's tests take a protection away, to prove that a probe notices.
// Nothing else sets it: no job, flag or variable reaches it.
type tamper struct {
	before func(*entry, *chamber, *sandbox.Config)
	after  func(*entry, *chamber, *bench)
}

// open starts a container, which is closed with the entry at the latest.
func (e *entry) open(ctx context.Context, c *chamber) (err error) {
	e.undo.add(c.close)
	if c.scratch, err = os.MkdirTemp(e.scratch, "chamber"); err != nil {
		return err
	}
	// The network outlasts a cancellation until the container is stopped, and is closed right after.
	if c.net, err = egress.Open(context.WithoutCancel(ctx), c.network); err != nil {
		return err
	}
	c.undo.add(func() error { return e.closeNetwork(c.net) })
	config := sandbox.Config{
		Scratch: filepath.Join(c.scratch, "bundle"), Root: filepath.Join(c.scratch, "root"), WritableRoot: c.writableRoot != "",
		Env: e.environment(c), Dir: c.dir, Network: c.net, Parent: e.group, Limits: e.limits.Kernel(),
	}
	if config.Binds, err = e.binds(c); err != nil {
		return err
	}
	if err := e.mountRoot(c, config); err != nil {
		return err
	}
	if e.tamper.before != nil {
		e.tamper.before(e, c, &config)
	}
	if c.box, err = sandbox.Start(ctx, config); err != nil {
		return err
	}
	c.undo.add(c.box.Close)
	e.started()
	return e.attachPlaces(c)
}

// stop ends every process of the container and its services, and leaves the rest for close.
func (c *chamber) stop() error {
	for _, s := range c.services {
		s.stop()
	}
	return c.box.Stop()
}

func (c *chamber) close() error { return c.undo.run() }

func (e *entry) closeNetwork(net *egress.Network) error {
	err := net.Close()
	seen, all := net.Activity(), &e.Record.Activity
	all.Connections = mergeConnections(all.Connections, seen.Connections)
	all.Calls, all.Usage = append(all.Calls, seen.Calls...), append(all.Usage, seen.Usage...)
	return err
}

// mergeConnections keeps one line for each decision, however many of the entry's networks made it.
func mergeConnections(all, more []parcel.Connection) []parcel.Connection {
	earlier := len(all)
	for _, next := range more {
		at := slices.IndexFunc(all[:earlier], func(c parcel.Connection) bool {
			c.Count = next.Count
			return c == next
		})
		if at < 0 {
			all = append(all, next)
		} else {
			all[at].Count += next.Count
		}
	}
	return all
}

// environment is all that the container's processes inherit. A later source overrides an earlier one.
func (e *entry) environment(c *chamber) []string {
	values := map[string]string{"LANG": "C.UTF-8"}
	own := []string{"HOME=" + homePath, "USER=airlock", "AIRLOCK_REPORTS=" + reportsPath, "AIRLOCK_ENTRY=" + e.Name}
	for _, variable := range slices.Concat(c.image.Env, own, c.net.Env()) {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	maps.Copy(values, c.env)
	c.envNames = slices.Sorted(maps.Keys(values))
	var env []string
	for _, name := range c.envNames {
		env = append(env, name+"="+values[name])
	}
	return env
}

func (e *entry) mountRoot(c *chamber, config sandbox.Config) error {
	options := image.MountOptions{
		UID: sandbox.ID, GID: sandbox.ID, Home: homePath, Scratch: c.scratch, Writable: c.writableRoot,
		Dirs: []string{"/proc", "/sys", "/dev", sandbox.LibraryPath, c.dir, checkoutPath, tempPath, reportsPath}, Files: map[string][]byte{sandbox.InitPath: nil},
	}
	maps.Copy(options.Files, c.net.Files())
	maps.Copy(options.Files, c.files)
	for name, content := range e.Inputs {
		options.Files[filepath.Join(inputsPath, name)] = content
	}
	for _, bind := range config.Binds {
		if _, isFile := options.Files[bind.Target]; !isFile {
			options.Dirs = append(options.Dirs, bind.Target)
		}
	}
	if err := image.Mount(c.image, config.Root, options); err != nil {
		return err
	}
	c.undo.add(func() error { return overlay.Unmount(config.Root) })
	return nil
}
