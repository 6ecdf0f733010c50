//go:build linux

package workspace

import (
	"cmp"
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
)

// loadBase sets w.base to the base commit's index. Entries that the host's
// index shares keep what it knows of their files, and nothing else of it stays.
func (w *Workspace) loadBase(ctx context.Context, reader plumbing) error {
	w.base = w.hostIndex()
	if hex.EncodeToString([]byte(w.base.cachedTrees()[""])) != w.Source.Tree {
		w.base.trees = ""
		if err := reader.writeIndex(w.base); err != nil {
			return err
		}
		if err := reader.Stream(ctx, nil, nil, "read-tree", "-m", "-i", w.Source.Tree); err != nil {
			return w.explainMissing(err)
		}
		var err error
		if w.base, _, err = readIndex(reader.indexPath(), w.base.hash); err != nil {
			return err
		}
	}
	for i := range w.base.entries {
		// So git in the sandbox knows the files without reading them.
		w.base.entries[i].uid, w.base.entries[i].gid = uint32(w.UID), uint32(w.GID)
	}
	return nil
}

// hostIndex returns the part of the host's index that can be relied on. It only saves work, so none is no error.
func (w *Workspace) hostIndex() *index {
	hash := objectHash(w.Source.Repo.ObjectFormat)
	host, written, err := readIndex(filepath.Join(w.Source.Repo.GitDir, "index"), hash)
	if err != nil {
		return &index{hash: hash}
	}
	count := len(host.entries)
	host.entries = slices.DeleteFunc(host.entries, func(e entry) bool {
		w.sparse = w.sparse || e.sparse
		return e.unmerged || e.assumed || e.sparse || e.intended
	})
	if len(host.entries) != count {
		host.trees = ""
	}
	for i := range host.entries {
		// A file as new as the index may have changed again within one tick of the clock.
		if e := &host.entries[i]; e.changed.unixNano() >= written.UnixNano() {
			e.changed, e.modified = timestamp{}, timestamp{}
		}
	}
	return host
}

// fill writes tracked files from git's objects, and then the sandbox's index.
func (w *Workspace) fill(ctx context.Context, paths []string) error {
	writer, err := w.unprivileged(w.files, w.history)
	if err != nil {
		return err
	}
	written, err := writer.update(ctx, w.base.part(setOf(paths)), paths, "checkout-index", "--index")
	if err != nil {
		return w.explainMissing(err)
	}
	w.laidOut = w.base.with(written, nil)
	w.laidOut.trees = w.base.trees
	file := filepath.Join(w.gitDir, "index")
	return cmp.Or(os.WriteFile(file, w.laidOut.encode(), 0o644), os.Chown(file, w.UID, w.GID))
}
