package release

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
)

// checkReports refuses, before anything is changed, a folder in which a report would replace something else.
func (c *Case) checkReports(dir string) error {
	if dir == "" {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fault.Misusef("cannot write reports: %w", err).WithFix("give --reports a folder")
	}
	defer root.Close()
	for _, report := range c.Parcel.Under(parcel.ReportsDir) {
		if _, err := isWritten(root, report); err != nil {
			return err
		}
	}
	return nil
}

// writeReports writes plain files, none of them executable, and none outside dir.
func (c *Case) writeReports(dir string) (written []string, err error) {
	if dir == "" {
		return nil, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, report := range c.Parcel.Under(parcel.ReportsDir) {
		if err := writeReport(root, report); err != nil {
			return nil, fmt.Errorf("the release is made, but a report is not written: %w", err)
		}
		written = append(written, filepath.Join(dir, reportName(report)))
	}
	return written, nil
}

func reportName(report parcel.Member) string {
	return filepath.FromSlash(strings.TrimPrefix(report.Name, parcel.ReportsDir))
}

// isWritten reports whether an earlier release wrote the report, and refuses anything else in its place.
func isWritten(root *os.Root, report parcel.Member) (bool, error) {
	name := reportName(report)
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil && info.Mode().IsRegular() && info.Size() == report.Size && digestOf(root, name) == report.Digest {
		return true, nil
	}
	return false, fault.Refusef("something else is in the place of the report %q in %s", name, root.Name()).WithFix("give --reports an empty folder; Airlock replaces nothing")
}

// digestOf gives nothing for a file that cannot be read.
func digestOf(root *os.Root, name string) string {
	file, err := root.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func writeReport(root *os.Root, report parcel.Member) error {
	if written, err := isWritten(root, report); written || err != nil {
		return err
	}
	name := reportName(report)
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	// The report gets its name only once all of it is there and checked.
	partial := ".airlock-" + rand.Text()
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if err := errors.Join(report.Copy(file), file.Close()); err != nil {
		return errors.Join(err, root.Remove(partial))
	}
	return root.Rename(partial, name)
}
