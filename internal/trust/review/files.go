package review

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/inspect"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
	"github.com/airlock-action/airlock/internal/trust/release"
)

// files lists every change, and cuts the diffs to what a view can show.
func files(ctx context.Context, c *release.Case) (list []report.File, err error) {
	budget := report.MaxTotalDiff
	err = eachFile(ctx, c, func(file report.File) error {
		if room := min(budget, report.MaxFileDiff); len(file.Diff) > room {
			file.Diff, file.Cut = strings.Clone(file.Diff[:room]), true
		}
		budget -= len(file.Diff)
		list = append(list, file)
		return nil
	})
	return list, err
}

// WholeDiff writes every change uncut, as text that is inert in a terminal.
func WholeDiff(ctx context.Context, c *release.Case, w io.Writer) error {
	return eachFile(ctx, c, func(f report.File) error {
		heading := fmt.Sprintf("file %q, mode %q to %q", f.Path, f.OldMode, f.NewMode)
		if f.OldPath != "" {
			heading += fmt.Sprintf(", moved from %q", f.OldPath)
		}
		if f.Digest != "" {
			heading += fmt.Sprintf(", not shown: %d bytes, sha256:%s", f.Size, f.Digest)
		}
		_, err := io.WriteString(w, report.Text(heading+"\n"+f.Diff))
		return err
	})
}

func eachFile(ctx context.Context, c *release.Case, visit func(report.File) error) error {
	if len(c.Changes) == 0 {
		return nil
	}
	objects, err := c.Store.Objects(ctx)
	if err != nil {
		return err
	}
	defer objects.Close()
	byPath := make(map[string]quarantine.Change, len(c.Changes))
	for _, change := range c.Changes {
		byPath[change.Path] = change
	}
	m := c.Parcel.Manifest
	return c.Store.Diff(ctx, m.Origin.Base, m.Tree, c.Changes, func(diff quarantine.FileDiff) error {
		change := quarantine.Change{Path: diff.To, Old: byPath[diff.From].Old, New: byPath[diff.To].New}
		file := report.File{Path: diff.To, OldMode: change.Old.Mode, NewMode: change.New.Mode, Binary: diff.Binary, Diff: diff.Hunks}
		if file.Test = inspect.IsTest(diff.From) || inspect.IsTest(diff.To); diff.From != diff.To {
			file.OldPath = diff.From
		}
		if diff.Binary && change.New.IsBlob() {
			if err := unmask(ctx, c.Store, objects, change, &file); err != nil {
				return err
			}
		}
		file.Added, file.Deleted = strings.Count(file.Diff, "\n+"), strings.Count(file.Diff, "\n-")
		return visit(file)
	})
}

// unmask describes a file that git calls binary, and shows its text if it is text with a NUL put in.
func unmask(ctx context.Context, store *quarantine.Store, objects *quarantine.Objects, change quarantine.Change, file *report.File) error {
	hash, after := sha256.New(), &inspect.Head{Limit: parcel.LargeBlob}
	if err := objects.Copy(io.MultiWriter(hash, after), change.New.Object); err != nil {
		return err
	}
	if change.New.Size > parcel.LargeBlob || !inspect.IsReadable(after.Bytes) {
		file.Size, file.Digest = change.New.Size, hex.EncodeToString(hash.Sum(nil))
		return nil
	}
	file.Binary = false
	if change.Old.IsBlob() && !change.IsLarge() && change.Old.Object != change.New.Object {
		before, err := objects.Bytes(change.Old.Object)
		if err != nil {
			return err
		}
		if inspect.IsReadable(before) {
			file.Diff, err = store.DiffAsText(ctx, change.Old.Object, change.New.Object)
			return err
		}
	}
	text := strings.TrimSuffix(string(after.Bytes), "\n")
	file.Diff = fmt.Sprintf("@@ -0,0 +1,%d @@\n+%s\n", strings.Count(text, "\n")+1, strings.ReplaceAll(text, "\n", "\n+"))
	return nil
}
