//go:build linux

package workspace

import (
	"context"
	"errors"
	"slices"
)

// Base is the read-only layers of a checkout, laid out once for many entries that are only tested.
type Base struct{ laidOut *Workspace }

// OpenBase lays out the base commit as Open does, and makes nothing writable.
func OpenBase(ctx context.Context, c Config) (*Base, error) {
	c.Volume, c.Work = c.Scratch, NoWork
	w, err := assemble(c, func(w *Workspace) error {
		return w.buildBase(ctx, func(context.Context) error { return nil })
	})
	return &Base{w}, err
}

// Open gives an entry places of its own over the base. Such a workspace can run no setup and export nothing.
func (b *Base) Open(ctx context.Context, c Config) (*Workspace, error) {
	if !slices.Equal(c.Mounts.Include, b.laidOut.Mounts.Include) {
		return nil, errors.New("the base was laid out with other includes")
	}
	return assemble(c, func(w *Workspace) error {
		w.lowers, w.live, w.notes = b.laidOut.lowers, b.laidOut.live, b.laidOut.Notes()
		return w.advance(ctx)
	})
}

// Close comes after that of every workspace over the base.
func (b *Base) Close() error { return b.laidOut.Close() }
