//go:build linux

package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

// buildBase makes the layers that hold exactly the base commit and the includes, and then calls show.
//
// The folder w.files gets files written from git's objects. For a
// large tree those are only the ones in its top folder and the few in which
// the host's checkout differs: that checkout lies below, behind a mask, and
// supplies the rest.
func (w *Workspace) buildBase(ctx context.Context, show func(context.Context) error) error {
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
	fill, filtered, err := w.chooseFill(ctx, reader, host)
	if err != nil {
		return w.explainMissing(err)
	}
	if w.plain = w.fitsPlainly(); !w.plain {
		err = w.layOut(ctx, host, fill)
	}
	if err == nil {
		err = show(ctx)
	}
	w.noteDifferences(host, filtered)
	return err
}

func (w *Workspace) surveyHost(ctx context.Context) (survey, error) {
	if !w.Private && (len(w.includes) > 0 || !w.base.entries.within(w.Work.copies())) && !w.includesAMount() {
		if layer, ok := w.mappedLayer(w.Source.Repo.Top); ok {
			w.live = layer
			return w.scan(ctx, layer, w.UID, false)
		}
	}
	return w.scan(ctx, w.Source.Repo.Top, w.Source.Owner.UID, false)
}

// includesAMount reports whether an include lies in or holds another filesystem, which a layer would not show.
func (w *Workspace) includesAMount() bool {
	if len(w.includes) == 0 {
		return false
	}
	mounts, err := mountinfo.GetMounts(nil)
	return err != nil || slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool {
		name, inside := strings.CutPrefix(m.Mountpoint, w.Source.Repo.Top+"/")
		return inside && (w.includes.covers(name) || w.includes.below(name))
	})
}

// chooseFill returns the files that the host's checkout cannot supply, and those under a filter.
func (w *Workspace) chooseFill(ctx context.Context, reader plumbing, host survey) (fill entries, filtered map[string]bool, err error) {
	namesFilter, attributesDiffer := w.readAttributes(host)
	if namesFilter {
		if filtered, err = w.filteredFiles(ctx, reader); err != nil {
			return nil, nil, err
		}
	}
	// What a filter or a conversion wrote on the host is not the base's content.
	if w.live == "" || attributesDiffer || w.Source.AutoCRLF == "true" {
		return w.base.entries, filtered, nil
	}
	resized, err := w.resizedFiles(ctx, reader)
	for i := range w.base.entries {
		if e := &w.base.entries[i]; !strings.Contains(e.path, "/") || host.isStale(e.path) || filtered[e.path] || resized[e.path] {
			fill = append(fill, *e)
		}
	}
	return fill, filtered, err
}

// layOut fills w.files and sets w.lowers.
func (w *Workspace) layOut(ctx context.Context, host survey, fill entries) (err error) {
	copied := host.included
	if len(fill) == len(w.base.entries) && len(copied) == 0 {
		w.live = ""
	}
	if w.live != "" {
		copied = slices.DeleteFunc(slices.Clone(copied), func(name string) bool { return subtrees(host.folders).covers(name) })
	}
	if w.files, err = w.ownLayer(len(copied) == 0 && fill.within(smallTree()) && w.sizesKnown(fill)); err != nil {
		return err
	}
	if err = w.fill(ctx, fill.appendPaths(nil)); err == nil && w.live != "" {
		err = w.showHost(ctx, host)
	}
	if err != nil {
		return err
	}
	all, err := walk(ctx, w.Source.Repo.Top, copied)
	if err != nil {
		return err
	}
	return copyFiles(ctx, w.Source.Repo.Top, slices.DeleteFunc(all, func(f found) bool { return inGitDir(f.path) }), w.files, w.user())
}

// sizesKnown is false if the host's index did not have all of these files.
func (w *Workspace) sizesKnown(files entries) bool {
	empty := w.base.blobID(nil)
	return !slices.ContainsFunc(files, func(e entry) bool { return e.size == 0 && e.id != empty && e.mode != modeSubmodule })
}

// showHost puts the host's checkout under the layers so far.
func (w *Workspace) showHost(ctx context.Context, host survey) error {
	gate, err := w.gateLayer(host.folders)
	if err != nil {
		return err
	}
	clones, err := gitDirsUnder(ctx, w.live, host.included)
	if err != nil {
		return err
	}
	mask, err := w.maskLayer(slices.Concat(host.hidden, clones), host.foreign)
	w.lowers, w.stamp = append(w.lowers, gate, mask, w.live), host.stamp
	return err
}

// gitDirsUnder finds each .git at any depth under the roots. Its config may hold a token.
func gitDirsUnder(ctx context.Context, top string, roots []string) (gitDirs []string, err error) {
	visit := func(full string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == ".git" {
			if gitDirs = append(gitDirs, full[len(top)+1:]); d.IsDir() {
				return fs.SkipDir
			}
		}
		return cmp.Or(err, context.Cause(ctx))
	}
	for _, root := range roots {
		err = cmp.Or(err, filepath.WalkDir(filepath.Join(top, root), visit))
	}
	return gitDirs, err
}

// GuardHost returns as soon as it finds that the host's checkout has changed under a
// running sandbox, or with nil when ctx ends. It takes at most a fiftieth of one core.
func (w *Workspace) GuardHost(ctx context.Context) error {
	for pause := time.Second; w.live != ""; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		started := time.Now()
		if err := w.checkHost(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		pause = max(time.Second, 50*time.Duration(runtime.NumCPU())*time.Since(started))
	}
	return nil
}

// checkHost fails if the host's checkout showed through and has changed since.
func (w *Workspace) checkHost(ctx context.Context) error {
	if w.live == "" {
		return nil
	}
	// The untracked parents of an include are part of the stamp, and only a listing finds them.
	host, err := w.scan(ctx, w.live, w.UID, len(w.includes) == 0)
	if err != nil || host.stamp == w.stamp {
		return err
	}
	return fault.Failf("the checkout at %s changed during the run, so the sandbox may have seen more than the base commit", w.Source.Repo.Top).
		WithFix("run again and leave the checkout alone meanwhile, or run in a `git worktree` of its own")
}
