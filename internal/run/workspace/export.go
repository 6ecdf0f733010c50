//go:build linux

package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/docker/go-units"
	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

// Export is what the steps left.
type Export struct {
	// Tree is the checkout as `git add -A` would take it.
	Tree    string
	Ignored parcel.Ignored
	// Bytes is the size of the files with new content, reports included.
	Bytes int64
}

// TooLargeError means that the changed files and the reports exceed the output limit.
type TooLargeError struct {
	Limit int64
	// Largest names the file that weighs most.
	Largest string
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the changed files and reports exceed limits.output (%s); the largest is %.200q", units.BytesSize(float64(e.Limit)), e.Largest)
}

// Export writes the new git objects to into/objects, which needs the
// repository's objects as an alternate, and the reports to into/reports.
//
// What git cannot carry is refused by name. The reports are written even then,
// unless they are at fault themselves.
func (w *Workspace) Export(ctx context.Context, into string, maxBytes int64) (Export, error) {
	if err := os.MkdirAll(into, 0o700); err != nil {
		return Export{}, err
	}
	var e Export
	var unchanged errgroup.Group
	unchanged.Go(func() error { return w.checkHost(ctx) })
	reportBytes, err := w.exportReports(ctx, filepath.Join(into, "reports"), maxBytes)
	if err == nil {
		e, err = w.exportTree(ctx, filepath.Join(into, "objects"), maxBytes-reportBytes)
	}
	if large, ok := errors.AsType[*TooLargeError](err); ok {
		large.Limit = maxBytes
	}
	if hostErr := unchanged.Wait(); hostErr != nil {
		// Even a report may hold what should not have entered.
		return Export{}, errors.Join(hostErr, os.RemoveAll(filepath.Join(into, "reports")))
	}
	if err != nil {
		return Export{}, err
	}
	e.Bytes += reportBytes
	w.noteWorkLeftInGit(ctx)
	return e, nil
}

func (w *Workspace) exportTree(ctx context.Context, dir string, maxBytes int64) (Export, error) {
	objects, err := w.ownedFolder(dir)
	if err != nil {
		return Export{}, err
	}
	e, _, err := w.writeTree(ctx, objects, maxBytes)
	return e, errors.Join(err, overlay.Unmount(objects))
}

func (w *Workspace) exportReports(ctx context.Context, dir string, maxBytes int64) (int64, error) {
	out, err := openFolder(dir, overlay.Owner{})
	if err != nil {
		return 0, err
	}
	defer out.Close()
	reports, err := w.listReports(ctx)
	if err != nil {
		return 0, err
	}
	total, err := totalWithin(reports, 0, maxBytes)
	if err != nil {
		return 0, err
	}
	for _, report := range reports {
		file, _, err := regular(os.OpenFile(filepath.Join(w.current.Reports, report.path), readFlags, 0))
		if err != nil {
			return 0, err
		}
		if err := errors.Join(out.write(report.path, 0o644, file), file.Close(), context.Cause(ctx)); err != nil {
			return 0, err
		}
	}
	return total, nil
}

func (w *Workspace) listReports(ctx context.Context) ([]found, error) {
	all, err := walkAll(ctx, w.current.Reports)
	all = slices.DeleteFunc(all, func(f found) bool { return f.mode.IsDir() })
	for _, f := range all {
		if !f.mode.IsRegular() {
			return nil, fault.Refusef("the report %q is a link or a special file", f.path).WithFix("write reports as plain files")
		}
	}
	return all, err
}

// totalWithin adds up the files' sizes, which may pass maxBytes by no more than credit.
func totalWithin(files []found, credit, maxBytes int64) (int64, error) {
	var total int64
	for _, f := range files {
		if total += f.size; total < 0 || total-credit > maxBytes {
			largest := slices.MaxFunc(files, func(a, b found) int { return cmp.Compare(a.size, b.size) })
			return 0, &TooLargeError{Limit: maxBytes, Largest: largest.path}
		}
	}
	return total, nil
}
