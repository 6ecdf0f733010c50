//go:build linux

package workspace

import (
	"bytes"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

// A tree within these bounds is copied about as fast as it is masked.
const (
	smallTreeFiles = 500
	smallTreeBytes = 8 << 20
)

// buildBase makes the layers that hold exactly the base commit and the includes.
//
// The folder w.files gets files written from git's objects. For a
// large tree those are only the ones in its top folder and the few in which
// the host's checkout differs: that checkout lies below, behind a mask, and
// supplies the rest.
func (w *Workspace) buildBase(ctx context.Context) error {
	// This git runs as root, since it must read the host's objects. It is given no files to work on.
	reader, err := w.newPlumbing(overlay.Owner{}, w.scratch, w.state, w.hostObjects())
	if err != nil {
		return err
	}
	if err := w.loadBase(ctx, reader); err != nil {
		return err
	}
	var host survey
	var parts errgroup.Group
	parts.Go(func() error { return w.openHistory(ctx, reader) })
	parts.Go(func() (err error) { host, err = w.surveyHost(ctx); return err })
	if err := parts.Wait(); err != nil {
		return err
	}
	filtered, err := w.layOut(ctx, host)
	w.noteDifferences(host, filtered)
	return err
}

func (w *Workspace) surveyHost(ctx context.Context) (survey, error) {
	if !w.Private && (len(w.includes) > 0 || !w.base.entries.small()) {
		if layer, ok := w.mappedLayer(w.Source.Repo.Top); ok {
			w.live = layer
			return w.scan(ctx, layer, w.UID)
		}
	}
	return w.scan(ctx, w.Source.Repo.Top, w.Source.Owner.UID)
}

func (all entries) small() bool {
	var total int64
	for i := range all {
		total += int64(all[i].size)
	}
	return len(all) <= smallTreeFiles && total <= smallTreeBytes
}

// layOut fills w.files and sets w.lowers. It also reports whether any attributes name a filter.
func (w *Workspace) layOut(ctx context.Context, host survey) (filtered bool, err error) {
	filtered, attributesDiffer := w.readAttributes(host)
	// What a filter or a conversion wrote on the host is not the base's content.
	all := w.live == "" || filtered || attributesDiffer || w.Source.AutoCRLF == "true"
	var fill entries
	for i := range w.base.entries {
		if e := &w.base.entries[i]; all || !strings.Contains(e.path, "/") || host.isStale(e.path) {
			fill = append(fill, *e)
		}
	}
	copied := host.included
	if len(fill) == len(w.base.entries) && len(copied) == 0 {
		w.live = ""
	}
	if w.live != "" {
		copied = slices.DeleteFunc(slices.Clone(copied), func(name string) bool { return subtrees(host.folders).covers(name) })
	}
	if w.files, err = w.ownLayer(len(copied) == 0 && fill.small() && w.sizesKnown(fill)); err != nil {
		return filtered, err
	}
	if err = w.fill(ctx, fill.appendPaths(nil)); err == nil && w.live != "" {
		err = w.showHost(host)
	}
	if err != nil {
		return filtered, err
	}
	return filtered, copyTrees(ctx, w.Source.Repo.Top, copied, w.files, w.user())
}

// sizesKnown is false if the host's index did not have all of these files.
func (w *Workspace) sizesKnown(files entries) bool {
	empty := w.base.blobID(nil)
	return !slices.ContainsFunc(files, func(e entry) bool { return e.size == 0 && e.id != empty && e.mode != modeSubmodule })
}

// showHost puts the host's checkout under the layers so far.
func (w *Workspace) showHost(host survey) error {
	gate, err := w.gateLayer(host.folders)
	if err != nil {
		return err
	}
	mask, err := w.maskLayer(host.hidden, host.foreign)
	w.lowers, w.stamp = append(w.lowers, gate, mask, w.live), host.stamp
	return err
}

// readAttributes reports whether the host's attributes name a filter, and
// whether they may differ from the base's.
func (w *Workspace) readAttributes(host survey) (filtered, differ bool) {
	all := [][]byte{w.Source.UserAttributes, w.Source.InfoAttributes}
	for i := range w.base.entries {
		e := &w.base.entries[i]
		if !e.isAttributes() || e.mode == modeLink {
			continue
		}
		content, err := readSmall(filepath.Join(w.Source.Repo.Top, e.path))
		all, differ = append(all, content), differ || err != nil || host.isStale(e.path) && w.base.blobID(content) != e.id
	}
	for _, name := range host.hidden {
		differ = differ || path.Base(name) == ".gitattributes" && !w.base.entries.has(name)
	}
	return slices.ContainsFunc(all, func(content []byte) bool { return bytes.Contains(content, []byte("filter=")) }), differ
}

// checkHost fails if the host's checkout showed through and has changed since.
func (w *Workspace) checkHost(ctx context.Context) error {
	if w.live == "" {
		return nil
	}
	host, err := w.scan(ctx, w.live, w.UID)
	if err != nil || host.stamp == w.stamp {
		return err
	}
	return fault.Failf("the checkout at %s changed during the run, so the sandbox may have seen more than the base commit", w.Source.Repo.Top).
		WithFix("run again and leave the checkout alone meanwhile, or run in a `git worktree` of its own")
}
