//go:build linux

package run

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/cgroup"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/run/storage"
	"github.com/airlock-action/airlock/internal/run/supervisor"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

// prepare makes what all of an entry's containers share: limits, canaries, storage and the checkout.
func (e *entry) prepare(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	e.enter("preparing")
	machine, err := e.machine()
	if err != nil {
		return err
	}
	if e.limits, err = limit.Fit(e.Plan.Limits, machine); err != nil {
		return err
	}
	e.Record.Permitted.Limits = e.limits.Record()
	if err := e.makeFolders(); err != nil {
		return err
	}
	if err := e.plant(); err != nil {
		return err
	}
	e.undo.add(e.group.Remove)
	e.undo.add(e.uproot)
	e.layOut(ctx)
	return e.group.Create(e.limits.Kernel())
}

// layOut makes the storage and the checkout in the background, while the first container starts.
func (e *entry) layOut(ctx context.Context) {
	var made cleanup
	e.laidOut = sync.OnceValue(func() error { return e.openWorkspace(ctx, &made) })
	go func() { _ = e.laidOut() }()
	e.undo.add(func() error {
		if e.laidOut() == nil {
			e.Record.Notes = addNew(e.Record.Notes, e.workspace.Notes())
			e.Record.Limitations = addNew(e.Record.Limitations, e.workspace.Limitations())
		}
		return made.run()
	})
}

func (e *entry) makeFolders() error {
	e.undo.add(func() error { return os.RemoveAll(e.dir) })
	if err := supervisor.MountScratch(e.scratch); err != nil {
		return err
	}
	e.undo.add(func() error { return overlay.Unmount(e.scratch) })
	// The caller can read the logs from the start, in case the supervisor is killed.
	err := cmp.Or(os.Mkdir(e.out, 0o700), os.Mkdir(e.logs(), 0o755), os.Chown(e.out, e.Caller.UID, e.Caller.GID))
	e.events.send(event{Entry: e.Name, Dir: e.out})
	return err
}

func (e *entry) logs() string { return filepath.Join(e.out, "logs") }

// pledgeAndPlant comes before the checkout is laid out, which must leave the canaries out by its usual rules.
func (e *entry) pledgeAndPlant() error {
	pledge := supervisor.Pledge{Cgroup: "airlock-" + e.id}
	e.group = cgroup.Named(pledge.Cgroup)
	if e.Exec != nil {
		e.uproot = func() error { return nil }
		return e.state.Pledge(pledge)
	}
	repo := e.Source.Repo
	e.site = boundary.Site{
		Name: ".airlock-canary-" + e.id, Value: os.Getenv(boundary.CanaryVariable),
		Outside: e.unshown(e.Markers), Checkout: repo.Top, GitDir: repo.CommonDir,
	}
	pledge.Paths = e.site.Paths()
	if err := e.state.Pledge(pledge); err != nil {
		return err
	}
	e.uproot = sync.OnceValue(e.site.Uproot)
	e.canaries = e.site.Plant()
	return nil
}

// unshown drops the folders that the image shows on purpose, as /usr/src beside a checkout that lies there.
func (e *entry) unshown(dirs []string) []string {
	var outside []string
	for _, dir := range dirs {
		shown := false
		for _, folder := range e.Images[e.Plan.Image].Folders {
			below, err := filepath.Rel(folder.Source, dir)
			shown = shown || (err == nil && filepath.IsLocal(below) && len(folder.Only) == 0)
		}
		if shown {
			e.unmarked = append(e.unmarked, "The folder "+dir+" is part of the host's view, so no marker was sought in it.")
		} else {
			outside = append(outside, dir)
		}
	}
	return outside
}

func (e *entry) openWorkspace(ctx context.Context, undo *cleanup) (err error) {
	mountPoint := filepath.Join(e.scratch, "volume")
	if err := os.Mkdir(mountPoint, 0o711); err != nil {
		return err
	}
	if e.volume, err = storage.Create(e.dir, mountPoint, e.limits.Storage); err != nil {
		return err
	}
	undo.add(e.volume.Close)
	e.watch = limit.NewWatch(e.volume.Full)
	if e.workspace, err = e.checkOut(ctx); err != nil {
		return err
	}
	undo.add(e.workspace.Close)
	return nil
}

func (e *entry) checkOut(ctx context.Context) (*workspace.Workspace, error) {
	config := e.workspaceConfig(e.scratch, e.dir)
	config.Volume = e.volume.Dir
	if e.base == nil {
		return workspace.Open(ctx, config)
	}
	base, err := e.base()
	if err != nil {
		return nil, err
	}
	return base.Open(ctx, config)
}

func (e *entry) workspaceConfig(scratch, state string) workspace.Config {
	return workspace.Config{
		Source: e.Source, Mounts: e.Mounts, Scratch: scratch, State: state,
		UID: sandbox.ID, GID: sandbox.ID, Work: e.work(), Private: e.Local && e.works() && e.work() == workspace.LongWork, Histories: e.Histories, Caller: e.Caller,
	}
}

// handOver gives the entry's output to the caller.
func (e *entry) handOver() error {
	return filepath.WalkDir(e.out, func(path string, _ fs.DirEntry, err error) error {
		if path == e.out && os.IsNotExist(err) {
			return nil
		}
		return cmp.Or(err, os.Lchown(path, e.Caller.UID, e.Caller.GID))
	})
}
