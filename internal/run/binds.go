//go:build linux

package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

// shownFolder is a folder of the host's that a container may read: all of it, or only one file.
type shownFolder struct{ from, to, only string }

// attachPlaces gives a started container its checkout and its writable folders, once they are laid out.
func (e *entry) attachPlaces(c *chamber) error {
	if err := e.laidOut(); err != nil {
		return err
	}
	if c.places.Checkout == "" {
		c.places = e.workspace.Places()
	}
	binds := []sandbox.Bind{{Source: c.places.Checkout, Target: checkoutPath, Writable: !c.readOnlyCheckout}}
	c.mounts = append(c.mounts, parcel.Mount{Path: checkoutPath, Source: "a disposable checkout of the base commit", Writable: !c.readOnlyCheckout})
	for _, place := range [][2]string{{c.places.Home, homePath}, {c.places.Tmp, tempPath}, {c.places.Shm, shmPath}, {c.places.Reports, reportsPath}} {
		binds = append(binds, sandbox.Bind{Source: place[0], Target: place[1], Writable: true})
		c.mounts = append(c.mounts, parcel.Mount{Path: place[1], Source: "private storage", Writable: true})
	}
	return c.box.Attach(binds...)
}

// binds lists the read-only folders that the container sees beyond its image, for the sandbox and for the record.
func (e *entry) binds(c *chamber) ([]sandbox.Bind, error) {
	var binds []sandbox.Bind
	c.mounts = append(c.image.Shown(), parcel.Mount{Path: sandbox.OwnPath, Source: "Airlock's own binary"})
	add := func(source, target, description string) {
		binds = append(binds, sandbox.Bind{Source: source, Target: target})
		c.mounts = append(c.mounts, parcel.Mount{Path: target, Source: description})
	}
	for _, folder := range c.shown {
		view, err := e.show(c, folder.from)
		if err != nil {
			return nil, fmt.Errorf("show %s at %s: %w", folder.from, folder.to, err)
		}
		add(filepath.Join(view, folder.only), filepath.Join(folder.to, folder.only), filepath.Join(folder.from, folder.only))
	}
	if c.probed {
		view, err := e.showCanaryFolder(c)
		if err != nil {
			return nil, err
		}
		add(view, boundary.ShownFolder, "Airlock's canary folder")
	}
	return binds, nil
}

// show presents a host folder through an overlay. What the caller owns in it, the sandbox may read.
func (e *entry) show(c *chamber, folder string) (view string, err error) {
	if view, err = os.MkdirTemp(c.scratch, "shown"); err != nil {
		return "", err
	}
	ids, err := overlay.NewIDMap(e.Caller, overlay.Owner{UID: sandbox.ID, GID: sandbox.ID})
	if err == nil {
		err = errors.Join(overlay.Show(folder, view, overlay.Options{Map: ids}), ids.Close())
	}
	if errors.Is(err, overlay.ErrNoIDMap) {
		err = overlay.Show(folder, view, overlay.Options{})
	}
	return view, err
}

func (e *entry) showCanaryFolder(c *chamber) (string, error) {
	folder, view := filepath.Join(c.scratch, "canary"), filepath.Join(c.scratch, "canary-view")
	listener, err := boundary.ServeFolder(folder)
	if err != nil {
		return "", err
	}
	c.undo.add(listener.Close)
	if err := os.Mkdir(view, 0o755); err != nil {
		return "", err
	}
	return view, overlay.Show(folder, view, overlay.Options{})
}
